"""Chooses the moments of a failed test that its trace shows, and rebuilds each window as it was then."""

import re
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import cast

from msgspec import Struct

from tiercel.core.text import shorten
from tiercel.core.waiting import Deadline
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.recording import copy_now, records, window_key
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.trace.page_assets import Assets, absolute
from tiercel.ui.trace.page_flashes import Flash, all_text, flashes, recently
from tiercel.ui.trace.page_format import Captured, Glimpse, Pages, View
from tiercel.ui.trace.page_history import DOCUMENT, History, Mark
from tiercel.ui.trace.page_nodes import MOST_BYTES, Hider, Nodes

_MOST_STEPS, _MOST_FLASHES, _MOST_DEPARTURES = 200, 8, 20
_LONGEST_REBUILD = 10.0
_SAME_CLOCK_MS = 50
_PASSIVE = re.compile(r"(context \d+: )?(expect|wait|screenshot|read|ask) ?")


class Moment(Struct, eq=False):
    """A window at a time, with the targets of a step marked. `view` is set once it has been rebuilt."""

    time: float
    window: str
    step: int = 0
    has_point: bool = False
    view: int | None = None


class Views:
    """The work of one `capture`."""

    def __init__(self, contexts: Sequence[tuple[CurrentTest, Sequence[Page]]]) -> None:
        self._tests = [test for test, _ in contexts]
        numbered = {step.number: step for test in self._tests for step in test.steps}
        self._all_steps = [numbered[number] for number in sorted(numbered)]
        self._latest = next((window_key(page) for _, pages in contexts for page in pages), "")
        self._notes: list[str] = []
        self._documents: dict[Frame, list[History]] = defaultdict(list)
        self._labels: dict[Frame, str] = {}
        self._began = (time.time() - self._tests[0].elapsed) * 1000
        answering = self._collect(contexts)
        self._mains = {_window(frame): frame for frame in self._documents if not frame.parent}
        self._marks = {
            history: {mark.step: mark for mark in history.marks if mark.at >= self._began}
            for histories in self._documents.values()
            for history in histories
        }
        passwords = set().union(*(test.passwords for test in self._tests))
        hider = Hider(passwords.union(*(history.secrets for history in self._marks)))
        self._hide = hider.text
        saved = {url: body for test in self._tests for url, body in records(test).resources.items()}
        self._assets = Assets(answering, saved, hider.known)
        self._nodes = Nodes(self._assets, hider)
        self._views: dict[View, int] = {}

    def _collect(self, contexts: Sequence[tuple[CurrentTest, Sequence[Page]]]) -> list[Page]:
        """Read all copies of documents. Returns the windows that still answer."""
        pages, sent = [page for _, of_test in contexts for page in of_test], time.time() * 1000
        live = [History(copy, is_live=True) for copy in copy_now(pages)]
        answering = [page for page in pages if any(one.frame is page.main for one in live)]
        for page in [page for page in pages if page not in answering and not page.closed]:
            why = "was blocked by a dialog" if page.test.modals.blocking else "did not respond"
            why = "had crashed" if page.crashed else why
            self._notes.append(f"The page at {page.main.url} {why}, so it could not be captured.")
        if live and not sent - _SAME_CLOCK_MS < live[0].now < time.time() * 1000 + _SAME_CLOCK_MS:
            self._began += live[0].now - sent  # the app is on another machine
        self._labels |= {
            one: test.label for test, of_test in contexts for page in of_test for one in page.frames()
        }
        known = {(one.frame, one.copy.ordinal) for one in live}
        for test in self._tests:
            for copy in test.left_pages.copy():
                if (copy.frame, copy.ordinal) not in known:
                    live.append(History(copy))
                    self._labels[copy.frame] = test.label
        for history in sorted(live, key=lambda one: one.copy.ordinal):
            self._documents[history.frame].append(history)
        return answering

    def _document(self, frame: Frame, at: float) -> History | None:
        """The one that the frame had then, unless its copy is lost."""
        histories = self._documents[frame]
        for history, successor in zip(histories, [*histories[1:], None], strict=True):
            if history.born <= at and not (successor and successor.born <= at):
                following = successor.copy.ordinal if successor else frame.documents + 1
                is_known = at <= history.now + 1 or following == history.copy.ordinal + 1
                return history if is_known and at >= history.cut else None
        return None

    def _steps(self) -> Iterator[tuple[int, Moment, Moment]]:
        """A step's page afterwards is the page as the next step found it."""
        steps = self._all_steps[-_MOST_STEPS:]
        used = {number: window for test in self._tests for number, window in records(test).windows.items()}
        marks: dict[int, list[Mark]] = defaultdict(list)
        for mark in (mark for of_document in self._marks.values() for mark in of_document.values()):
            marks[mark.step].append(mark)
        starts = [
            min((one.at for one in marks[step.number]), default=self._began + step.at * 1000)
            for step in steps
        ]
        times = [step.at for step in steps]
        window = self._latest
        for position, step in enumerate(steps):
            window = used.get(step.number) or (step is steps[-1] and self._latest) or window
            acted = max((one.acted for one in marks[step.number] if one.acted), default=starts[position])
            following = bisect_left(times, step.at + step.seconds - 0.0002, position + 1)
            after = max(starts[following], acted) if following < len(steps) else inf
            if (main := self._mains.get(window)) and not self._document(main, after):  # it was closed since
                ended = self._document(main, self._began + (step.at + step.seconds) * 1000)
                after = ended.now if ended else after
            yield step.number, Moment(acted, window, step.number, True), Moment(after, window, step.number)

    def _actions(self, befores: Sequence[Moment]) -> list[float]:
        """When the test did something, rather than look or wait. The list ends with infinity."""
        marks = [mark for of_document in self._marks.values() for mark in of_document.values()]
        looked = {one.step for one in marks} | {
            one.number for one in self._all_steps if _PASSIVE.match(one.title)
        }
        others = (one.time for one in befores if one.step not in looked)
        return sorted({self._began, *(one.acted for one in marks if one.acted), *others, inf})

    def _glimpses(self, actions: Sequence[float]) -> Iterator[tuple[Moment, History, Flash | None]]:
        found = [(history, flash) for history in self._marks for flash in flashes(history, actions)]
        last = "\n".join(all_text(one) for one in self._marks if one.why == "failure")
        found = [(history, flash) for history, flash in found if flash.is_notice or flash.text not in last]
        found.sort(key=lambda one: (one[1].until > recently(actions), one[1].is_notice, one[1].until))
        for history, flash in found[-_MOST_FLASHES:]:
            at = max((flash.since + flash.until) / 2, flash.until - 1 if flash.switch is None else 0)
            yield Moment(at, _window(history.frame)), history, flash
        left = [one for main in self._mains.values() for one in self._documents[main] if self._was_left(one)]
        for history in sorted(left, key=lambda one: one.now)[-_MOST_DEPARTURES:]:
            yield Moment(history.now, _window(history.frame)), history, None

    def _was_left(self, history: History) -> bool:
        """Whether it navigated, other than to be reset."""
        frame = history.frame
        is_reset = frame.is_blank and history is self._documents[frame][-1]
        return history.copy.ordinal < frame.documents and not is_reset

    def _inner(self, outer: History, at: float) -> Iterator[tuple[int, History | None]]:
        """Each iframe's document. Only its address and its place among the frames tell which that is."""
        frames = [one for one in self._documents if one.parent is outer.frame]
        free = [one for frame in frames if (one := self._document(frame, at)) and one.now >= outer.born]
        pairs = []
        present = [id for id in outer.frames if DOCUMENT in outer.lineage(id)]
        for id in present:
            node = outer.nodes[id]
            url = (
                "about:srcdoc"
                if "srcdoc" in node.attributes
                else absolute(outer.base, node.attributes.get("src", "")) or "about:blank"
            )
            for one in free:
                is_there = any(each.url == url for each in self._documents[one.frame])
                is_placed = one.index == node.state.get("index")
                if is_there or is_placed:
                    pairs.append(((is_there, is_placed), id, one))
        chosen: dict[int, History] = {}
        for _, id, one in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if id not in chosen and one not in chosen.values():
                chosen[id] = one
        return ((id, chosen.get(id)) for id in present)

    def _root(self, history: History, moment: Moment) -> int:
        history.wind_back(moment.time)
        for id, inner in self._inner(history, moment.time):
            root, state = inner and self._root(inner, moment), history.nodes[id].state
            if state.get("frame") != root:
                state["frame"] = root
                history.touch(id)
        mark = self._marks[history].get(moment.step)
        targets = [id for id in mark.targets if history.nodes[id]] if mark else []
        for id in targets:
            history.nodes[id].state["target"] = (moment.has_point and mark and mark.point) or True
            history.touch(id)
        root = self._nodes.document(history)
        for id in targets:
            history.nodes[id].state.pop("target", None)
            history.touch(id)
        return root

    def _rebuild(self, moments: list[Moment]) -> None:
        """The latest first, since documents can only be wound back, and since those matter most."""
        deadline = Deadline(_LONGEST_REBUILD)
        for moment in sorted(moments, key=lambda one: -one.time):
            main = self._mains.get(moment.window)
            if not (history := main and self._document(main, moment.time)):
                continue
            count, root = len(self._nodes.all), self._root(history, moment)
            if self._nodes.size > MOST_BYTES or (deadline.expired and self._views):
                del self._nodes.all[count:]
                limit = (
                    f"{MOST_BYTES >> 20} MiB" if self._nodes.size > MOST_BYTES else f"{deadline} to rebuild"
                )
                which = "Earlier pages" if self._views else "The pages"
                self._notes.append(f"{which} were left out: they would take more than {limit}.")
                return
            state = history.nodes[DOCUMENT].state
            url = shorten(self._hide(state.get("url", history.url)), 2000)
            view = View(url, state.get("width") or 1280, state.get("height") or 720, root)
            moment.view = self._views.setdefault(view, len(self._views))

    def _losses(self) -> Iterator[str]:
        if len(self._all_steps) > _MOST_STEPS:
            yield f"Only the last {_MOST_STEPS} steps have their pages."
        for history in self._marks:
            if history.cut > self._began:
                yield f"The page at {history.url} changed so much that only its latest states were kept."
            if history.is_partial:
                yield f"The page at {history.url} has too many nodes, so its deepest ones were left out."
        if count := self._assets.too_large:
            yield f"Images and fonts left out for their size: {count}."
        if lost := sorted(filter(None, self._assets.lost_sheets)):
            yield f"Style sheets that the browser did not have: {', '.join(lost[:5])}."

    def captured(self) -> Captured:
        """All views, and what each is of."""
        steps = list(self._steps())
        moments = [moment for _, *pair in steps for moment in pair]
        glimpsed = list(self._glimpses(self._actions([before for _, before, _ in steps])))
        self._rebuild([*moments, *(moment for moment, _, _ in glimpsed)])
        glimpses = [
            Glimpse(
                round(max((flash.since if flash else moment.time) - self._began, 0) / 1000, 4),
                moment.view,
                self._labels.get(history.frame, "").removesuffix(": "),
                self._hide(flash.text) if flash else "",
                round((flash.until - flash.since) / 1000, 3) if flash else 0,
            )
            for moment, history, flash in glimpsed
            if moment.view is not None
        ]
        return Captured(
            Pages(list(self._views), self._nodes.all, self._assets.all),
            {number: before.view for number, before, _ in steps if before.view is not None},
            {number: after.view for number, _, after in steps if after.view is not None},
            sorted(glimpses, key=lambda one: one.at),
            [shorten(self._hide(one), 600) for one in dict.fromkeys([*self._notes, *self._losses()])][:20],
        )


def _window(frame: Frame) -> str:
    return window_key(cast(Page, frame.page))
