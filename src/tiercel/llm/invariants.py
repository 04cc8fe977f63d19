"""What must hold of any one exchange, whoever made it. Users add to it with `@rule`."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tiercel.core.errors import UsageError, suggest
from tiercel.core.secrets import mask
from tiercel.llm.faults import CAUSES, SEVERITIES, Cause, Fault, Severity
from tiercel.llm.form import UNPARSED, Reasoning, Tool, Usage
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.reading import Reading
from tiercel.llm.wire import brief, dumps, is_unparsed, quoted

_Rule = Callable[[Reading], str | Iterable[str] | None]
UserRule = TypeVar("UserRule", bound=_Rule)

_BROKEN_OFF = ("length", "content_filter", "incomplete")
_user_rules: dict[tuple[str, str], _Rule] = {}
"""By name and file: a plugin may be loaded twice, and two plugins may choose one name."""


def rule(severity: Severity = "major", suggestion: str = "") -> Callable[[UserRule], UserRule]:
    """Add a rule: a function of a `Reading` that returns or yields what is wrong, and is named for it."""
    if severity not in SEVERITIES:
        raise UsageError(f'@rule("{severity}"): that is not a severity. {suggest(str(severity), SEVERITIES)}')

    def add(function: UserRule) -> UserRule:
        name = f"rule:{function.__name__}"
        worst = min(severity, CAUSES[name].severity if name in CAUSES else severity, key=SEVERITIES.index)
        CAUSES[name] = Cause(worst, suggestion or (function.__doc__ or "").strip())
        _user_rules[name, function.__code__.co_filename] = function
        return function

    return add


def faults_of(reading: Reading, *, alone: bool = True) -> list[Fault]:
    """Everything that is wrong with an exchange.

    `alone` means that the provider's own answer is unknown, so signs of lost data count too.
    """
    status = reading.exchange.status
    is_refused = 400 <= status < 500  # refusing a faulty request is correct
    faults = [fault for fault in reading.faults if not (is_refused and fault.in_request)]
    whole = not faults or all(fault.path or fault.in_request for fault in faults)
    if whole and status < 400:
        faults += _delivery(reading)
        if not reading.answer.error:
            faults += _calls(reading)
            faults += _stop(reading)
            faults += _usage(reading.answer.usage) if reading.answer.usage else ()
            faults += _signs_of_loss(reading) if alone else ()
    for (name, _), function in _user_rules.items():
        try:
            said = function(reading) or ()
            faults += [
                Fault(name, str(message), "rule") for message in ([said] if type(said) is str else said)
            ]
        except (Exception, SystemExit) as error:
            raise UsageError(f"The {name} raised {type(error).__name__}: {error}") from None
    return faults


def _delivery(reading: Reading) -> Iterator[Fault]:
    exchange, answer = reading.exchange, reading.answer
    if not 200 <= exchange.status < 300:
        yield Fault("malformed", f"The status is {exchange.status}, which is neither an answer nor an error.")
    elif answer.error:
        # OpenRouter, which has sent its 200 before it knows, gives the real status as the error's code.
        if not (reading.streamed or answer.wire_stop or type(answer.error.extra.get("code")) is int):
            said = f"The error {brief(answer.error.message)} comes with status {exchange.status}."
            yield Fault("hidden-error", said)
    elif reading.streamed != reading.request.stream:
        asked = "a stream, and gets none" if reading.request.stream else "no stream, and gets one"
        yield Fault(
            "streaming", f"The request asks for {asked}.", "streamed", not reading.streamed, reading.streamed
        )


def _calls(reading: Reading) -> Iterator[Fault]:
    calls = reading.answer.tool_calls
    seen = set()
    for number, call in enumerate(calls):
        path = f"tool_calls[{number}]"
        if not call.name:
            yield Fault("tool-call", f'The call "{call.id}" has no name.', f"{path}.name", found="")
        if not call.id:
            yield Fault("call-id", f'The call of "{call.name}" has no id.', f"{path}.call_id", found="")
        elif call.id in seen:
            yield Fault("call-id", f'Two calls have the id "{call.id}".', f"{path}.call_id", found=call.id)
        seen.add(call.id)
        if call.freeform or (reading.answer.stop in _BROKEN_OFF and number == len(calls) - 1):
            continue
        found = call.arguments[UNPARSED] if is_unparsed(call.arguments) else call.arguments
        if is_unparsed(call.arguments) and found not in (None, ""):
            wanted = "are not JSON" if type(found) is str else "are not a JSON string"
        elif type(call.arguments) is not dict:
            wanted = "are not an object"
        else:
            continue
        said = f'The arguments of "{call.name}" {wanted}: {quoted(found)}'
        yield Fault("tool-arguments", said, f"{path}.arguments", found=found)


def _stop(reading: Reading) -> Iterator[Fault]:
    answer, choice = reading.answer, reading.request.tool_choice or ""
    word, calls = answer.wire_stop, answer.tool_calls
    said = ""
    if not word:
        said = "The answer has no stop reason."
    elif word in PROTOCOLS.get(reading.family, reading.protocol).foreign_stops:
        said = f'The stop reason "{word}" belongs to another protocol.'
    elif answer.stop == "tool_calls" and not calls:
        said = f'The stop reason is "{word}", but there is no tool call.'
    elif calls and answer.stop in ("end", "stop_sequence"):
        # OpenAI itself says "stop" when the request left the model no choice.
        if word != "stop" or not choice.startswith(("tool:", "required")):
            said = f'The stop reason is "{word}", but the answer calls "{calls[0].name}".'
    elif word == "completed" and answer.stop not in ("end", "tool_calls"):
        said = f'The status is "completed", but the answer is incomplete for "{answer.stop}".'
    elif word in ("in_progress", "queued") and not reading.request.extra.get("background"):
        said = f'The status is "{word}", although the request is not for the background.'
    elif word == "failed":
        said = 'The status is "failed", but there is no error.'
    if said:
        yield Fault("stop-reason", said, "stop", found=word)


def _usage(usage: Usage) -> Iterator[Fault]:
    read, cached, total = usage.input_tokens, usage.cached_tokens, usage.total_tokens
    excess = total - read - usage.output_tokens if total else 0
    # xAI counts reasoning beside the output, and Gemini's total includes thoughts that it lists nowhere.
    thoughts = excess == usage.reasoning_tokens or (usage.reasoning_tokens is None and 0 < excess != cached)
    said = ""
    if min(read, cached, usage.output_tokens) < 0:
        said = f"A count of tokens is negative: {read} in, {cached} cached, {usage.output_tokens} out."
    elif cached > read:
        said = f"{cached} tokens are cached, but the input, which includes them, has only {read}."
    elif excess and not thoughts:
        twice = f": the {cached} cached ones are counted twice" if abs(excess) == cached else ""
        said = f"The total of {total} tokens is not {read} in and {usage.output_tokens} out{twice}."
    if said:
        yield Fault("usage", said, "usage")


def _signs_of_loss(reading: Reading) -> Iterator[Fault]:
    answer = reading.answer
    if answer.stop in _BROKEN_OFF:
        return
    for number, call in enumerate(answer.tool_calls):
        if call.arguments in ({}, {UNPARSED: None}, {UNPARSED: ""}):
            tools = (tool for tool in reading.request.tools if type(tool) is Tool and tool.name == call.name)
            if required := next(((tool.schema or {}).get("required") for tool in tools), None):
                said = f'The call of "{call.name}" has no arguments, although it requires {brief(required)}.'
                yield Fault("tool-arguments", said, f"tool_calls[{number}].arguments", found={})
    at = answer.text.find("\ufffd") if reading.streamed else -1
    if at >= 0 and "\ufffd" not in dumps(reading.exchange.request):
        around = brief(mask(answer.text)[max(0, at - 20) : at + 20])
        yield Fault("text", f"The text has U+FFFD, the mark of a character split in two: {around}.", "text")
    if reading.family == "anthropic-messages" and answer.model.startswith("claude"):
        for part in answer.parts:
            if type(part) is Reasoning and not part.opaque:
                said = f"The thinking {brief(part.text)} has no signature, so Claude will not take it back."
                yield Fault("opaque-reasoning", said, "opaque_reasoning")
