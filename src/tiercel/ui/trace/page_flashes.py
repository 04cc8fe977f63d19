"""Finds the text that a document showed and then took away by itself, such as an error toast.

What goes away after the test's next action, as a menu does, counts only if it is marked as a notice.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tiercel.ui.trace.page_history import DOCUMENT, Change, History
from tiercel.ui.trace.page_markup import Element

_NOTICE = re.compile(r"alert|toast|snack|notif|notice|flash|error|danger|warn|invalid|fail", re.IGNORECASE)
_PROGRESS = re.compile(
    r"\W*(please wait|(load|sav|runn|connect|send|process|submitt|search)ing\b).{0,20}", re.IGNORECASE
)
_HIDING_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")
_HIDING_CLASSES = {"hidden", "hide", "d-none", "is-hidden", "invisible"}
_SWITCHES = ("class", "style", "hidden", "open")
_LONGEST, _SHORTEST_MS, _MOST_REPEATS = 500, 30, 3
_RECENT_ACTIONS = 4


class Flash(Struct):
    """`text` was there from `since` to just before `until`."""

    text: str
    until: float
    is_notice: bool
    holder: int
    since: float = 0
    switch: tuple[str, str | None] | None = None
    """The attribute that may have hidden it, with its value afterwards."""


def _is_hidden(node: Element) -> bool:
    given = node.attributes
    return (
        "hidden" in given
        or (node.tag == "dialog" and "open" not in given)
        or node.tag in ("select", "datalist", "textarea")
        or bool(_HIDING_STYLE.search(given.get("style", "")))
        or not _HIDING_CLASSES.isdisjoint(given.get("class", "").split())
    )


def _is_notice(node: object) -> bool:
    if not isinstance(node, Element) or node.tag in ("html", "body"):
        return False
    said = " ".join(node.attributes.get(name, "") for name in ("role", "class", "id", "data-testid"))
    return (
        "aria-live" in node.attributes
        or node.attributes.get("role") == "status"
        or bool(_NOTICE.search(said))
    )


def _shown(history: History, id: int, until: float) -> Flash | None:
    parts, length = [], 0
    for one in history.texts(id, _is_hidden):
        parts.append(one)
        if (length := length + len(history.nodes[one].strip())) > _LONGEST:
            return None
    text = " ".join("".join(history.nodes[one] for one in parts).split())
    if not re.search(r"[^\W\d_]{2}", text) or _PROGRESS.fullmatch(text):
        return None
    around = list(history.lineage(id))
    nodes = [history.nodes[one] for one in around[1:]]
    if around[-1] != DOCUMENT or any(_is_hidden(one) or one.tag in ("head", "style") for one in nodes):
        return None
    near = {one for part in parts for one in list(history.lineage(part))[:5]}
    return Flash(
        text, until, any(_is_notice(history.nodes[one]) for one in near), history.parents.get(id, id)
    )


def all_text(history: History) -> str:
    """What the document shows, as far as its markup tells."""
    return " ".join("".join(history.nodes[one] for one in history.texts(DOCUMENT, _is_hidden)).split())


def _began_with(change: Change) -> list[int]:
    kind, _, id, *rest = change
    return rest[0] if kind == "children" else [id] if kind == "text" else []


def recently(actions: Sequence[float]) -> float:
    """When the last few actions began."""
    return actions[max(len(actions) - 1 - _RECENT_ACTIONS, 0)]


def _outlives_an_action(flash: Flash, actions: Sequence[float]) -> bool:
    return bisect_left(actions, flash.since) != bisect_left(actions, flash.until)


def _left_behind(history: History, actions: Sequence[float]) -> Iterator[tuple[int, Flash]]:
    """What went away with its document."""
    earliest = min(recently(actions), actions[max(bisect_left(actions, history.now) - 1, 0)])
    for change in history.changes:
        for id in _began_with(change) if change[1] >= earliest else ():
            flash = _shown(history, id, history.now + 0.01)
            if flash and (flash.is_notice or history.why == "page"):
                yield id, flash


def _brief(history: History, actions: Sequence[float]) -> Iterator[Flash]:
    """Going backwards, a flash opens where its text is taken away, and closes where that came."""
    opened = {} if history.why == "failure" else dict(_left_behind(history, actions))
    switched: dict[tuple[int, str], Flash] = {}
    while history.changes and history.changes[-1][1] >= actions[0]:
        kind, at, id, *rest = change = history.changes[-1]
        node = history.nodes[id]
        is_switch = kind == "attribute" and rest[0] in _SWITCHES
        after = node.attributes.get(rest[0]) if is_switch else None
        history.undo()
        ended = [opened.pop(one) for one in _began_with(change) if one in opened]
        if kind == "children" and opened:  # it came inside something larger
            ended += [
                opened.pop(one)
                for one in list(opened)[-50:]
                if not set(rest[0]).isdisjoint(history.lineage(one))
            ]
        if is_switch and (flash := switched.get((id, rest[0]))):
            if flash.switch and (flash.switch[1] or "").strip() == (rest[1] or "").strip():
                ended.append(switched.pop((id, rest[0])))
        elif is_switch and _is_notice(node) and (flash := _shown(history, id, at)):
            flash.switch, switched[id, rest[0]] = (rest[0], after), flash
        for flash in ended:
            flash.since = at
            if not _outlives_an_action(flash, actions) or (flash.is_notice and at >= recently(actions)):
                yield flash
        for one in rest[1] if kind == "children" else [id] if kind == "text" else ():
            if flash := _shown(history, one, at):
                opened[one] = flash


def flashes(history: History, actions: Sequence[float]) -> list[Flash]:
    """Without tickers, spinners, whole views, and text that was only redrawn. `actions` are sorted times."""
    last, before = (History(history.copy, is_live=history.is_live) for _ in range(2))
    found = [one for one in _brief(last, actions) if one.is_notice or one.until - one.since >= _SHORTEST_MS]
    together = Counter(until for until, _ in {(one.until, one.text) for one in found})
    found = [one for one in found if one.is_notice or together[one.until] <= _MOST_REPEATS]
    shapes = Counter(re.sub(r"\d+", "", text) for text in {one.text for one in found})
    holders = Counter(holder for holder, _ in {(one.holder, one.text) for one in found})
    kept: dict[str, Flash] = {}
    texts: dict[float, str] = {}
    for flash in sorted(found, key=lambda one: -one.until):
        is_ticker = holders[flash.holder] > _MOST_REPEATS and not flash.is_notice
        if is_ticker or shapes[re.sub(r"\d+", "", flash.text)] >= _MOST_REPEATS or flash.text in kept:
            continue
        position = bisect_left(actions, flash.until)
        first = position if _outlives_an_action(flash, actions) else max(position - 1, 0)
        neighbours = [
            one
            for one in actions[first : position + 1]
            if history.born <= one and (one <= history.now or history.is_live)
        ]
        for moment in reversed(neighbours):
            if moment not in texts:
                before.wind_back(moment)
                texts[moment] = all_text(before)
        if flash.switch or not any(flash.text in texts[one] for one in neighbours):
            kept[flash.text] = flash
    return [
        one
        for one in kept.values()
        if not any(
            one is not other and one.text in other.text and other.since <= one.since < other.until
            for other in kept.values()
        )
    ]
