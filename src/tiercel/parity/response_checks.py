"""Compares what the provider answered with what the client got."""

from collections.abc import Iterator
from typing import get_args

from msgspec import structs

from tiercel.config.llm import Stop
from tiercel.llm.exchange import DROPPED
from tiercel.llm.faults import Fault
from tiercel.llm.form import Answer, Other, Reasoning, Text, ToolCall, Usage
from tiercel.llm.invariants import faults_of
from tiercel.llm.protocol import DONE
from tiercel.llm.protocols import CHAT
from tiercel.llm.reading import Reading
from tiercel.llm.sse import events_in
from tiercel.llm.wire import brief, contrast, dumps, quoted
from tiercel.parity.request_checks import loss_of
from tiercel.parity.snapshot import Repair
from tiercel.parity.tool_calls import call_faults, outline

_CLEAN_ENDS = ("end", "tool_calls", "stop_sequence")
_REPAIRED_PATHS = ("tool_calls", "text", "stop")
_ALARMS = (None, "error", "failed", "content_filter")


def _own_faults(reading: Reading) -> list[Fault]:
    return [fault for fault in faults_of(reading, alone=False) if not fault.in_request]


def _unended(reading: Reading) -> str:
    """The last event, if it lacks the blank line without which clients discard it."""
    text = reading.exchange.response_text
    if not reading.streamed or text.endswith("\n\n"):
        return ""
    return next((data for _, data, ended in events_in(text) if not ended and data != DONE), "")


def _has(faults: list[Fault], *causes: str) -> bool:
    return any(fault.cause in causes for fault in faults)


def response_faults(provider: Reading, client: Reading) -> list[Fault]:
    """What the gateway lost or changed in the provider's answer."""
    own = _own_faults(client)
    if provider.answer.error or _has(_own_faults(provider), "cut-stream", "malformed"):
        return _failure(provider, client, own)
    # Recorders trim a stream's end, so only here, beside the provider's own stream, is that a fault.
    if (last := _unended(client)) and not _unended(provider):
        own.append(
            Fault("cut-stream", f"No blank line ends the last event, so clients drop it: {quoted(last)}")
        )
    return _merged(_losses(provider, provider.answer, client, own), own)


def _merged(losses: list[Fault], own: list[Fault]) -> list[Fault]:
    """Where both speak of one thing, the loss says more."""
    told = {(fault.cause, fault.path.partition(".")[0]) for fault in losses}
    return losses + [fault for fault in own if (fault.cause, fault.path.partition(".")[0]) not in told]


def _failure(provider: Reading, client: Reading, own: list[Fault]) -> list[Fault]:
    """The provider failed, and the client must be able to tell."""
    answer, error = client.answer, provider.answer.error
    said, given = provider.exchange.status, client.exchange.status
    broke_off = _has(own, "cut-stream") and client.exchange.broken in ("", DROPPED)  # and did not hang
    # What breaks off cannot be in good order; but it must not pass for a whole answer.
    excused = ["stream-delta", "stream-balance", "stream-id"]
    excused += ["cut-stream"] if broke_off and (given or not error) else []
    excused += [] if error else ["malformed"]
    own = [fault for fault in own if fault.cause not in excused]
    # An answer that broke off may end as one that ran out of tokens. One that never began may not.
    passes = answer.stop in _CLEAN_ENDS or (said >= 400 and answer.stop not in _ALARMS)
    if passes and not (answer.error or broke_off or given >= 400):
        ending = f"the client got a normal end, {brief(answer.wire_stop)}"
        if error:
            message = f"The provider failed with {brief(error.message)}, but {ending}."
            return [Fault("hidden-error", message, "", "an error", answer.wire_stop)]
        message = f"The provider's answer was cut after {brief(provider.answer.text)}, but {ending}."
        return [Fault("cut-stream", message, "", "an error", answer.wire_stop)]
    if said >= 400 and given >= 400 and said != given and min(said, given) < 500:
        message = f"The provider's status was {said}, but the client got {given}."
        return [Fault("error-status", message, "status", said, given), *own]
    return own


def refusal(client: Reading, context: str) -> Fault:
    """The fault for a request that got an error or no answer."""
    error, status = client.answer.error, client.exchange.status
    said = brief(error.message if error else client.exchange.response_text, 300)
    got = f"status {status} and the error {said}" if status else f"no answer: {client.exchange.broken}"
    return Fault("refused", f"{context} the client got {got}.", found=status)


def _losses(provider: Reading, said: Answer, client: Reading, own: list[Fault]) -> list[Fault]:
    given = client.answer
    if given.error:
        return [refusal(client, "The provider answered, but")]
    if _has(own, "malformed", "cut-stream") and not given.parts:
        return []
    faults = list(call_faults(said.tool_calls, given.tool_calls, "provider", "client"))
    if said.text != given.text:
        one, other = contrast(said.text, given.text)
        message = f"The provider said {one}, but the client got {other}."
        faults.append(Fault("text", message, "text", said.text, given.text))
    if _has(own, "malformed", "cut-stream"):
        return faults
    faults += _reasoning(provider, client)
    return [*faults, *_stop(provider, said, client), *_usage(said.usage, given.usage)]


def _reasoning(provider: Reading, client: Reading) -> Iterator[Fault]:
    said, given = provider.answer, client.answer
    if said.reasoning != given.reasoning:
        cause = "reasoning" if given.reasoning else loss_of("reasoning", "reasoning", provider, client)
        one, other = contrast(said.reasoning, given.reasoning)
        message = f"The provider's reasoning was {one}, but the client got {other}."
        yield Fault(cause, message, "reasoning", said.reasoning, given.reasoning)
    if provider.family == client.family:  # otherwise only a round trip can tell
        # A gateway may wrap it, or move it to a key of its own.
        if said.opaque_reasoning and not (
            given.opaque_reasoning or said.opaque_reasoning[0] in dumps(client.body)
        ):
            message = f"The opaque reasoning {brief(said.opaque_reasoning)} did not reach the client."
            yield Fault("opaque-reasoning", message, "opaque_reasoning", said.opaque_reasoning, [])
        kinds = [part.extra.get("type") for part in given.parts if type(part) is Other]
        for part in said.parts:
            if type(part) is Other and part.extra.get("type") not in kinds:
                yield Fault("content", f"{brief(part.extra)} did not reach the client.", "blocks", part.extra)


def _stop(provider: Reading, said: Answer, client: Reading) -> Iterator[Fault]:
    given = client.answer
    alike = provider.family == client.family
    # Chat has no such word, but it is the common form's own, and so it decodes well.
    leaked = not alike and given.wire_stop == "stop_sequence" and client.family == CHAT.name
    if leaked or (said.stop != given.stop and (alike or {said.stop, given.stop} != {"end", "stop_sequence"})):
        foreign = leaked or (given.stop and given.stop not in get_args(Stop))
        got = brief(given.wire_stop) + (f", a word that {client.family} does not have" if foreign else "")
        message = f"The provider stopped for {brief(said.stop)}, but the client got {got}."
        yield Fault("stop-reason", message, "stop", said.stop, given.stop)


def _usage(said: Usage | None, given: Usage | None) -> Iterator[Fault]:
    def counts(usage: Usage | None) -> dict[str, int]:
        names = ("input_tokens", "output_tokens", "cached_tokens")
        return {name: getattr(usage or Usage(), name) for name in names}

    if counts(said) != counts(given):
        told = f"reported {brief(counts(said))}" if said else "was not asked for its usage"
        message = f"The provider {told}, but the client got {brief(given and counts(given))}."
        yield Fault("usage", message, "usage", said and counts(said), given and counts(given))


def processing_faults(step: str, repair: Repair, provider: Reading, client: Reading) -> list[Fault]:
    """The faults for an answer that needs repair.

    Whatever the gateway does, it must not lose data silently.
    """
    given, own = client.answer, _own_faults(client)
    if given.error and (step == "governance" or (step == "normalising" and not repair.required)):
        return own
    text = given.text if repair.text is None or given.text.strip() == repair.text else repair.text
    thoughts = [part for part in provider.answer.parts if type(part) is Reasoning]
    calls = [ToolCall(call.id or "", call.name, call.arguments) for call in repair.calls]
    stop = "tool_calls" if calls else given.stop
    wanted = structs.replace(provider.answer, parts=(*thoughts, Text(text), *calls), stop=stop)
    unrepaired = _merged(_losses(provider, wanted, client, own), own)
    inherited = {fault.cause for fault in _own_faults(provider)}
    faithful = _merged(
        _losses(provider, provider.answer, client, own), [f for f in own if f.cause not in inherited]
    )
    of_the_step = [fault for fault in unrepaired if fault.path.startswith(_REPAIRED_PATHS)]
    if not of_the_step:
        return unrepaired
    if not repair.required and any(fault.path.startswith(_REPAIRED_PATHS) for fault in faithful):
        return min(faithful, unrepaired, key=len)
    made = ", ".join(f'"{call.name}" with {brief(call.arguments)}' for call in calls) or "no call"
    if all(fault.path == "stop" for fault in of_the_step):
        made += ", and a stop reason that agrees"
    got = outline(given) | {"stop": given.wire_stop}
    message = f"{step.capitalize()} should give {made}, but the client got {brief(got, 300)}."
    if repair.required:
        rest = [fault for fault in unrepaired if fault not in of_the_step]
        return [Fault(step, message, "tool_calls", outline(wanted)["tool_calls"], got), *rest]
    return (
        faithful if step == "harvesting" else [*faithful, Fault("unmended", message, "tool_calls", found=got)]
    )
