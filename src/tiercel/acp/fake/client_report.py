"""Reports the client's protocol violations, on stderr and in a JSON Lines file."""

import json

from tiercel.acp.fake.link import Json, OpenRequest, log, masked


class ClientReport:
    """Validates what the client sends, and counts its faults."""

    def __init__(self, report: str | None) -> None:
        self._report = report
        self.faults = 0
        if report:
            open(report, "ab").close()  # an empty report shows that the agent ran and found nothing

    def add(self, kind: str, text: str) -> None:
        """Report one fault, with secrets masked."""
        self.faults += 1
        text = masked(text)[:1000]
        log(f"client fault: {kind}: {text}")
        if self._report:
            with open(self._report, "ab") as file:
                file.write(json.dumps({"format": 1, "fault": kind, "message": text}).encode() + b"\n")

    def check_params(self, message: Json) -> str | None:
        """Validate the params of a request or a notification, and return the error, if any."""
        from tiercel.acp import schema

        method, params = message["method"], message.get("params")
        expected = schema.type_of("agent", method, "Request" if "id" in message else "Notification")
        if expected is None:
            return None
        if error := schema.error_in(expected, params, "params"):
            self.add("schema", f"In {method}, {error}.")
        elif extra := expected.unknown_keys(params):
            self.add("extra-key", f"In {method}, the spec has no params{extra[0]}. Put it in _meta.")
        return error

    def check_answer(self, request: OpenRequest | None, reply: Json) -> None:
        """Validate the client's reply to a request."""
        from tiercel.acp import schema

        if request is None:
            self.add("stray-reply", f"It replied to the id {reply.get('id')!r}, which no open request has.")
        elif ("result" in reply) == ("error" in reply):
            self.add("reply-form", f"The reply to {request.method} needs either a result or an error.")
        elif "error" in reply:
            if error := schema.error_in(schema.ERROR, reply["error"], "error"):
                self.add("reply-form", f"In the reply to {request.method}, {error}.")
        elif expected := schema.type_of("client", request.method, "Response"):
            if error := schema.error_in(expected, reply["result"], "result"):
                self.add("schema", f"In the reply to {request.method}, {error}.")
            elif request.method == "session/request_permission":
                self._check_choice(request, reply["result"]["outcome"])

    def _check_choice(self, request: OpenRequest, outcome: Json) -> None:
        if outcome["outcome"] == "cancelled":
            return
        if request.cancelled:
            self.add(
                "permission", 'After session/cancel, a permission request was not answered with "cancelled".'
            )
        elif outcome["optionId"] not in [option["optionId"] for option in request.params["options"]]:
            self.add("permission", f'It chose the option "{outcome["optionId"]}", which was not offered.')
