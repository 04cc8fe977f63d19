"""Compares one request or answer of the old version with that of the new."""

from typing import Any

from msgspec import UNSET, Struct

from tiercel.llm.form import Answer, Json, Request
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.wire import Malformed
from tiercel.parity.canonical import canonical_answer, canonical_request, cause_of, cause_of_unmodelled
from tiercel.parity.diff import EXTRA, Change, Diff, Place, Rules, shown_place
from tiercel.parity.tool_calls import outline

_MOST_COSMETIC = 3


class Body(Struct, frozen=True, gc=False):
    """One request or response, as it was on the wire and in the common form."""

    dimension: str
    protocol: str
    wire: Any
    form: Request | Answer | None
    """None if it is in no protocol."""
    status: int = 0
    streamed: bool | None = None


class Difference(Struct, frozen=True, gc=False):
    """A value that differs between the versions, with its cause."""

    cause: str
    path: str
    old: Any
    new: Any
    exact: bool = False


def _difference(cause: str, change: Change) -> Difference:
    return Difference(cause, shown_place(change.place), change.old, change.new, change.exact)


def align(name: str, old: Body, new: Body, rules: Rules, ignored: list[Place]) -> list[Difference]:
    """What differs in meaning; failing that, what differs in spelling. `ignored` is added to."""
    if old.wire is new.wire and old.form is new.form:
        return []
    in_request = new.dimension == "provider_request"
    wire = Diff(old.wire, new.wire, rules, (name,), linked=in_request)
    ignored += wire.ignored
    ignored += wire.tolerated
    sent_alike = old.status == new.status and old.streamed == new.streamed and old.protocol == new.protocol
    if sent_alike and not wire.changes:
        return []
    if old.form is None or new.form is None or type(old.form) is not type(new.form):
        found = [_difference(cause_of_unmodelled(one, in_request=in_request), one) for one in wire.changes]
        return found or [Difference("error-status", f"{name}.status", old.status, new.status)]
    match old.form, new.form:
        case Answer() as before, Answer() as after if bool(before.error) != bool(after.error):
            cause = "hidden-error" if before.error else "refused"
            return [Difference(cause, name, _gist(before), _gist(after))]
    new_form = _form_without_noise(old, new, wire.ignored) or new.form
    meaning = Diff(_canonical(old, old.form), _canonical(new, new_form), rules, (name,), linked=True)
    ignored += meaning.ignored
    changes = meaning.changes
    if old.protocol != new.protocol:  # what only one of them has a key for cannot be compared
        changes = [one for one in changes if EXTRA not in one.place or UNSET not in (one.old, one.new)]
    elif not changes and not meaning.ignored:
        return [_difference("cosmetic", change) for change in wire.changes[:_MOST_COSMETIC]]
    return [_difference(cause_of(change, in_request=in_request), change) for change in changes]


def _gist(answer: Answer) -> Json:
    return {"error": answer.error.message} if answer.error else outline(answer)


def _canonical(body: Body, form: Request | Answer) -> Json:
    if isinstance(form, Request):
        return {"protocol": body.protocol, **canonical_request(form)}
    return {"status": body.status, "streamed": body.streamed, **canonical_answer(form)}


def _form_without_noise(old: Body, new: Body, ignored: list[Place]) -> Request | Answer | None:
    """The new body with the old one's values at the ignored keys, which the common form may have renamed."""
    if not ignored or old.protocol != new.protocol or new.status >= 400:
        return None
    protocol, wire = PROTOCOLS[new.protocol], new.wire
    decode = protocol.decode_request if isinstance(new.form, Request) else protocol.decode_answer
    try:
        for place in ignored:
            wire = _with_value_of(old.wire, wire, place[1:])
        return decode(wire)
    except (Malformed, LookupError):
        return None


def _with_value_of(old: Any, new: Any, place: Place) -> Any:
    step, patched = place[0], new.copy()
    if type(old) is list and len(old) != len(new):
        raise LookupError
    if place[1:]:
        patched[step] = _with_value_of(old[step], new[step], place[1:])
    elif step in old:
        patched[step] = old[step]
    else:
        del patched[step]
    return patched
