"""Compares what the client sent with what the provider got."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tiercel.llm.faults import Fault
from tiercel.llm.form import Image, Other, Reasoning, Request, Text, Tool, ToolCall, ToolResult
from tiercel.llm.protocol import Feature
from tiercel.llm.reading import Reading
from tiercel.llm.wire import brief, dumps
from tiercel.parity.diff import same
from tiercel.parity.tool_calls import call_faults

_MOST_RESULTS = 20
_THE_GATEWAYS_OWN = ("stream_options", "store", "include")


def _fault(cause: str, message: str, sent: Any = None, got: Any = None, *, path: str = "messages") -> Fault:
    return Fault(cause, message, path, sent, got, in_request=True)


def loss_of(feature: Feature, cause: str, source: Reading, target: Reading) -> str:
    """The cause to give for a loss: a lesser one if the target's protocol has no place for the thing."""
    has_a_place = source.family == target.family or feature in target.protocol.carries
    return cause if has_a_place else "not-carried"


def request_faults(client: Reading, provider: Reading, returns: str = "") -> list[Fault]:
    """What the gateway lost or changed in the client's request."""
    own = [fault for fault in provider.faults if fault.in_request]
    if own and own[0].cause == "malformed":
        return own
    sent, got = client.request, provider.request
    calls, arrived = list(sent.parts(ToolCall)), list(got.parts(ToolCall))
    in_calls = call_faults(calls, arrived, "client", "provider")
    return [
        *_system(sent, got),
        *islice(_texts(sent, got), 1),
        *(_fault(one.cause, one.message, one.expected, one.found) for one in in_calls),
        *own,
        *(islice(_results(client, provider), _MOST_RESULTS) if len(calls) == len(arrived) else ()),
        *_attachments(client, provider, returns),
        *_tools(sent, got),
        *_parameters(client, provider),
        *_objections(client, provider),
    ]


def _objections(client: Reading, provider: Reading) -> Iterator[Fault]:
    """A request that was invalid already is not the gateway's doing."""
    if not any(client.protocol.objections(client.request)):
        name = provider.protocol.name
        if reasons := "; ".join(provider.protocol.objections(provider.request)):
            yield _fault(
                "invalid-request", f"A real provider of {name} would refuse this: {reasons}.", path="form"
            )


def _system(sent: Request, got: Request) -> Iterator[Fault]:
    for number, text in enumerate(sent.said_by("system")):
        if text.strip() in got.system:
            continue
        if not any(text.strip() in other for other in got.said_by("user")):
            message = (
                f"The system text {brief(text)} did not reach the provider, whose is {brief(got.system)}."
            )
            yield _fault("system-text", message, text, got.system, path="system")
        elif number == 0:  # a later one has no other place in some protocols
            message = f"The system text {brief(text)} became the user's."
            yield _fault("parameter", message, text, got.system, path="system")


def _spoken(request: Request) -> list[tuple[str, str]]:
    parts = ((one.role, part) for one in request.messages if one.role != "system" for part in one.parts)
    return [(role, part.text) for role, part in parts if type(part) is Text and part.text.strip()]


def _texts(sent: Request, got: Request) -> Iterator[Fault]:
    """Each text arrives once, in order and from the same speaker. A gateway may join texts, or add some."""
    said, arrived = _spoken(sent), _spoken(got)
    surplus = Counter(arrived) - Counter(said)
    by_role = {role: [text for speaker, text in arrived if speaker == role] for role in dict(said)}
    at, offset = 0, 0
    for role, whole in said:
        text = whole.strip()
        places = (
            (number, start)
            for number in range(at, len(arrived))
            if arrived[number][0] == role
            and (start := arrived[number][1].find(text, offset if number == at else 0)) >= 0
        )
        if (place := next(places, None)) is None:
            instead = by_role[role]
            message = (
                f"The {role}'s text {brief(whole)} did not reach the provider in its place: {brief(instead)}."
            )
            yield _fault("text", message, whole, instead)
            continue
        at, offset = place[0], place[1] + len(text)
        if surplus[role, whole]:
            yield _fault("text", f"The provider got the text {brief(whole)} more than once.", whole)


def _answered(request: Request) -> dict[int, ToolResult]:
    """Each result by the position of its call, since a gateway may rename the ids."""
    positions: dict[str, int] = {}
    results, calls = {}, 0
    for part in (part for message in request.messages for part in message.parts):
        if type(part) is ToolCall:
            positions[part.id], calls = calls, calls + 1
        elif type(part) is ToolResult and part.call_id in positions:
            results[positions[part.call_id]] = part
    return results


def _results(client: Reading, provider: Reading) -> Iterator[Fault]:
    arrived = _answered(provider.request)
    for position, result in _answered(client.request).items():
        texts = [part.text.strip() for part in result.parts if type(part) is Text]
        got = arrived.get(position)
        what = f'The result {brief(result.text)} of the call "{result.call_id}"'
        if got is None or not all(text in got.text for text in texts):
            holders = [one for one in arrived.values() if all(text in one.text for text in texts)]
            found = got and got.text
            if holders and texts:
                yield _fault("call-id", f'{what} is tied to "{holders[0].call_id}".', result.text, found)
            else:
                yield _fault(
                    "tool-result", f"{what} reached the provider as {brief(found)}.", result.text, found
                )
        elif result.is_error != got.is_error:
            cause = loss_of("error-flag", "parameter", client, provider)
            if cause == "parameter" or got.text == result.text:
                message = f"{what} has is_error {dumps(result.is_error)}, and the provider is not told so."
                yield _fault(cause, message, result.is_error, got.is_error)


def _attachments(client: Reading, provider: Reading, returns: str) -> Iterator[Fault]:
    sent, got = client.request, provider.request
    images = [image.url for image in got.parts(Image)]
    for image in sent.parts(Image):
        if image.url in images:
            images.remove(image.url)
        else:
            message = f"The image {brief(image.url, 80)} did not reach the provider as an image."
            yield _fault("image", message, image.url)
    alike = client.family == provider.family
    tokens = {part.opaque for part in sent.parts(Reasoning) if part.opaque and alike}
    if returns and "opaque-reasoning" in provider.protocol.carries:
        tokens.add(returns)
    for token in sorted(tokens - {part.opaque for part in got.parts(Reasoning)}):
        message = f"The opaque reasoning {brief(token)} did not come back to the provider."
        yield _fault(loss_of("opaque-reasoning", "opaque-reasoning", provider, client), message, token)
    kinds = [part.extra.get("type") for part in got.parts(Other)]
    for part in sent.parts(Other):
        if alike and part.extra.get("type") not in kinds:
            yield _fault("content", f"{brief(part.extra)} did not reach the provider.", part.extra)


def _missing(wanted: Any, found: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """What `found` lacks of `wanted`, or has otherwise. It may have more."""
    if type(wanted) is dict and type(found) is dict:
        for key, value in wanted.items():
            yield from _missing(value, found.get(key), f"{path}.{key}")
    elif not same(wanted, found):
        yield path, wanted, found


def _tools(sent: Request, got: Request) -> Iterator[Fault]:
    arrived = {tool.name: tool for tool in got.tools if type(tool) is Tool}
    for tool in sent.tools:
        if type(tool) is not Tool or (sent.tool_choice == "none" and not arrived):
            continue
        if (other := arrived.get(tool.name)) is None:
            message = f'The tool "{tool.name}" did not reach the provider, which got {brief(list(arrived))}.'
            yield _fault("tool-definition", message, tool.name, list(arrived), path="tools")
            continue
        losses = list(_missing(tool.schema or {}, other.schema or {}, "schema"))
        if tool.description not in other.description:
            losses.append(("description", tool.description, other.description))
        for path, wanted, found in losses[:1]:
            message = f'The {path} of "{tool.name}" was {brief(wanted)}, but the provider got {brief(found)}.'
            yield _fault("tool-definition", message, wanted, found, path="tools")


def _parameters(client: Reading, provider: Reading) -> Iterator[Fault]:
    sent, got = client.request, provider.request
    choice = got.tool_choice or ("auto" if got.tools else "none")
    pairs: dict[str, tuple[Any, Any]] = {
        "stop": (sorted(sent.stop, key=str) or None, sorted(got.stop, key=str)),
        "tool_choice": (sent.tool_choice if sent.tools else None, choice),
        "parallel_tool_calls": (sent.parallel_tool_calls, got.parallel_tool_calls is not False),
    }
    for name in ("max_tokens", "temperature", "top_p"):
        pairs[name] = getattr(sent, name), getattr(got, name)
    modelled = set(pairs)
    if client.family == provider.family:
        passed_on = (key for key in sent.extra if key not in _THE_GATEWAYS_OWN)
        pairs |= {key: (sent.extra[key], got.extra.get(key)) for key in passed_on}
    for name, (wanted, found) in pairs.items():
        if wanted is not None and any(_missing(wanted, found, name)):
            cause = (
                loss_of("stop-sequences", "parameter", client, provider) if name == "stop" else "parameter"
            )
            absent = getattr(got, name, found) in (None, ()) if name in modelled else found is None
            given = "was not told" if absent else f"got {brief(found)}"
            message = f"The client's {name} was {brief(wanted)}, but the provider {given}."
            yield _fault(cause, message, wanted, found, path=name)
