"""Sends cases through a gateway whose provider is the mock LLM server."""

import os
import re
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import msgspec

from tiercel.config import Config
from tiercel.config.llm import Reply
from tiercel.config.parity import Parity
from tiercel.core import http, secrets
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.llm.client import send
from tiercel.llm.exchange import DROPPED, Exchange
from tiercel.llm.form import Json, Message, Request, Text, ToolResult
from tiercel.llm.model import ScriptedModel
from tiercel.llm.protocol import Protocol
from tiercel.llm.reading import read
from tiercel.llm.server import Received
from tiercel.llm.wire import brief
from tiercel.parity.cases import Case
from tiercel.parity.snapshot import Snapshot
from tiercel.project.evidence import Evidence
from tiercel.services.group import ServiceGroup
from tiercel.shell.placeholders import fill

if TYPE_CHECKING:
    import httpx2

_SHORTEST_KEY = 8
_KEY_HEADER = re.compile(r"(?i)(?:^|[-_])(?:authorization|(?:api)?key|token|secret|password)s?(?:$|[-_])")
_PAID = "It may be calling a paid provider, so nothing more was sent."


class Harness(ExitStack):
    """The mock LLM server, and the services in front of it. They start on first use, and stop at the end."""

    def __init__(self, config: Config, table: Parity, evidence: Evidence) -> None:
        super().__init__()
        self.config, self.table = config, table
        with ExitStack() as stack:
            self.model = stack.enter_context(ScriptedModel(port=table.upstream_port or 0))
            # Never the enclosing layer's services: those have another model behind them.
            values = {"mock_llm.url": self.model.url}
            self.services = stack.enter_context(ServiceGroup(config, evidence, values=values))
            self.push(stack.pop_all())


def _connect(harness: Harness, target: str) -> "httpx2.Client":
    import httpx2

    if target in harness.config.services:
        return harness.services[target].client()
    url = fill(target, harness.services.values).rstrip("/").removesuffix("/v1")
    if url.startswith(("http://", "https://")):
        with suppress(ValueError, httpx2.InvalidURL):
            return http.client(url)
    raise UsageError(f'"{target}" is not a service or a URL. {suggest(target, harness.config.services)}')


def _key(harness: Harness, target: str) -> str:
    if variable := harness.table.api_key_env:
        if not (key := os.environ.get(variable, "").strip()):
            raise Unproven(f"{variable}, which should hold the gateway's key, is not set.")
        secrets.add(key)
        return key
    return (target in harness.config.services and harness.services[target].secret) or "tiercel"


class Gateway:
    """A connection to the old or the new gateway."""

    def __init__(self, harness: Harness, role: str, target: str) -> None:
        self.name = f"The {role} gateway ({target})"
        self._model, self._table = harness.model, harness.table
        self._timeout = parse_duration(harness.table.timeout)
        self._http = harness.enter_context(_connect(harness, target))
        self._key = _key(harness, target)
        service = harness.config.services.get(target)
        self._restarts = service.restart if service and service.run else None
        self._last_case = ""
        headers = {
            name: fill(value, harness.services.values) for name, value in harness.table.headers.items()
        }
        if not re.fullmatch(r"[ -~]*", "".join((self._key, *headers, *headers.values()))):
            raise UsageError("The gateway's key and the headers in [parity] must be one line of ASCII each.")
        _keep_keys_secret(headers)
        self._http.headers.update(headers)

    def _reach(self, protocol: Protocol, body: Json) -> Exchange:
        """A gateway that has crashed is waited for, if it is to be restarted."""
        for _ in Deadline(self._timeout).attempts():
            try:
                return send(self._http, protocol, body, key=self._key, timeout=self._timeout)
            except Unproven as error:
                why = str(error)
            if not self._restarts:
                break
        if self._last_case:
            why += f" The last case that it took was {self._last_case}."
        if self._last_case and self._restarts is False:
            why += " To go on after a crash, give its service restart = true."
        raise Unproven(f"{self.name} is not answering. {why}")

    def _send(self, protocol: Protocol, body: Json, reply: Reply) -> tuple[Exchange, list[Received]]:
        """The reply answers retries too."""
        self._model.reset()
        self._model.respond(lambda _: reply)
        exchange = self._reach(protocol, body)
        self._model.release()
        upstream = list(self._model.requests)
        for _ in Deadline(self._timeout).attempts():
            if all(one.finished for one in upstream):
                break
        for received in upstream:
            _keep_keys_secret(received.headers)
        return exchange, upstream

    def probe(self, protocol: Protocol) -> None:
        """Raise `Unproven` unless the gateway's provider is the mock LLM server."""
        word = os.urandom(8).hex()
        said = Request(self._table.model or "", (Message("user", (Text(f"Say {word}."),)),), max_tokens=16)
        exchange, upstream = self._send(protocol, protocol.encode_request(said), Reply(word))
        if any(word.encode() in one.raw and not one.problem for one in upstream):
            return
        if problems := [one.problem for one in upstream if one.problem]:
            raise Unproven(
                f"{self.name} sends its provider a request that Tiercel does not know. {problems[0]}"
            )
        got = exchange.broken or f"status {exchange.status} and {brief(exchange.response_text, 300)}"
        where = "{mock_llm.url}, or to upstream_port if it is already running"
        where = self._model.url if self._table.upstream_port else where
        raise Unproven(
            f"{self.name} did not pass the probe on to the mock LLM server. {_PAID}\n"
            f"POST {protocol.path} got: {got}\n"
            f'Route the model "{self._table.model}" to {where}. '
            f"If the gateway has no {protocol.name}, name what it has with protocols in [parity]."
        )

    def run(self, case: Case) -> Snapshot:
        """Run one case. The snapshot is unmasked, since masking could change its verdict."""
        protocol, first, repair, returns = case.protocol, case.first_reply, case.repair, ""
        exchange, upstream = self._answered(case, case.body, first or case.reply)
        reading = read(exchange)
        calls = reading.answer.tool_calls
        # If the first turn of a round trip has already gone wrong, that is what there is to show.
        if first and not reading.faults and len(calls) == len(first.tool_calls):
            results = tuple(ToolResult(call.id, (Text(f"{call.name} is done."),)) for call in calls)
            more = protocol.encode_request(Request(messages=(Message("user", results),)))
            exchange, upstream = self._answered(
                case, protocol.continued(case.body, reading.body, more), case.reply
            )
            returns = first.signature
        return Snapshot(
            **msgspec.structs.asdict(exchange),
            category=case.category,
            upstream=tuple(one.exchange for one in upstream if one.protocol),
            strays=tuple(one.problem for one in upstream if not one.protocol),
            repair=repair,
            returns=returns,
        )

    def _answered(self, case: Case, body: Json, reply: Reply) -> tuple[Exchange, list[Received]]:
        exchange, upstream = self._send(case.protocol, body, reply)
        if self._restarts and exchange.broken == DROPPED and not (exchange.status or upstream):
            exchange, upstream = self._send(case.protocol, body, reply)  # it was dying of the case before
        self._last_case = case.name
        if not upstream and 200 <= exchange.status < 300 and read(exchange).answer.parts:
            raise Unproven(
                f"{self.name} answered {case.name} without calling the mock LLM server. {_PAID} "
                "If it has a cache, turn that off."
            )
        return exchange, upstream


def _keep_keys_secret(headers: dict[str, str]) -> None:
    """A gateway may quote its own key, or its provider's, in an error."""
    for name, value in headers.items():
        key = value.rpartition(" ")[2]
        # JavaScript sends "Bearer undefined" when it has no key, and its errors are full of that word.
        is_key = len(key) >= _SHORTEST_KEY and key != "undefined" and "idempotency" not in name.lower()
        if is_key and _KEY_HEADER.search(name):
            secrets.add(key)
