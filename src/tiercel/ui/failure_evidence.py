"""The evidence that is saved when a test fails."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from time import monotonic

import msgspec
from msgspec.structs import replace

from tiercel.core.files import shown
from tiercel.core.secrets import mask_data
from tiercel.core.text import printable, shorten
from tiercel.project.running import RunningTest
from tiercel.ui.aria.excerpts import excerpt
from tiercel.ui.state.current_test import KEPT_STEPS, CurrentTest, StepRecord
from tiercel.ui.state.network import Request
from tiercel.ui.trace import causes, pages, scene, steps
from tiercel.ui.trace.events import Events
from tiercel.ui.trace.format import FORMAT, NAME, Event, Trace
from tiercel.ui.trace.masking import Masker, cookie_credentials, credentials_in, without_json_credentials
from tiercel.ui.trace.page_format import Glimpse

_LONGEST_LINE = 1000
_MOST_CONTEXTS = 10
_MOST_ROUTE_ERRORS = 3


def keep(running: RunningTest) -> str:
    """Write the files, and return the lines that go under the failure."""
    tests: list[CurrentTest] = list(running.contexts)
    tests = sorted(tests, key=lambda one: -one.history.used_at)[:_MOST_CONTEXTS]
    running.error = scene.with_origin(running.error, tests)
    scenes = {test: scene.of(test, running.error) for test in tests}
    tests.sort(key=lambda one: (not scenes[one].windows, -scenes[one].used_at))
    passwords = {one for test in running.contexts for one in test.passwords}
    passwords.update(vars(one).get("password", "") for test in tests for one in test.steps if one.error)
    sent = (one for test in tests for one in test.traffic.everything())
    calls = (one.data for test in tests for one in test.history.entries.get("ipc", deque()).copy())
    invoked = (Request("POST", "", {}, " ".join(one._texts()).encode(errors="replace")) for one in calls)
    passwords.update(credentials_in([*running.requests, *sent, *invoked]))
    passwords.update(one for test in tests for one in cookie_credentials(scene.open_pages(test)))
    began = max(running.began, min(one._began for one in [*running.contexts, *running.requests]))
    labels = {test: (test.label, test._began, test.steps) for test in running.contexts}
    try:
        for number, test in enumerate(running.contexts, 1):
            test.label, test._began = f"context {number}: " if number > 1 else "", began
            test.passwords |= passwords
        return _Failure(running, scenes, began, Masker(passwords)).write(tests)
    finally:
        for test, before in labels.items():  # it may outlive the test
            test.label, test._began, test.steps = before
        running.began = monotonic()  # a later subtest's trace starts here


class _Failure:
    def __init__(
        self, running: RunningTest, scenes: dict[CurrentTest, scene.Scene], began: float, mask: Masker
    ) -> None:
        self._running, self._scenes, self._began, self._mask = running, scenes, began, mask
        self._evidence = running.evidence
        self._time = min((one.time for one in scenes.values()), default=monotonic())

    def write(self, tests: Sequence[CurrentTest]) -> str:
        """The context in which the test failed comes first. A test of an API may have none."""
        lines = [line for test in tests for line in self._windows(test, tests[0])]
        for test in tests:
            self._logs(test)
        records = self._steps(self._scenes[tests[0]] if tests else None)
        self._json("steps.json", msgspec.to_builtins(records))
        trace = self._trace(tests, records)
        path = self._evidence.write_bytes(NAME, msgspec.json.encode(trace))
        lines += causes.lines(trace.events, self._time - self._began)
        raised = [f"Raised in a route handler: {one!r}" for test in tests for one in test.routes.errors]
        lines += [*map(self._mask, dict.fromkeys(raised))][-_MOST_ROUTE_ERRORS:]
        lines += self._tree(self._scenes[tests[0]]) if tests else []
        lines.append(f"Trace, console and requests: {shown(path.parent)}")
        return "\n".join(shorten(printable(one), _LONGEST_LINE) for one in lines)

    def _windows(self, test: CurrentTest, failed: CurrentTest) -> Iterator[str]:
        label, seen = test.label.capitalize(), self._scenes[test]
        yield from (f"{label}Still open: {self._mask(one)}" for one in seen.modals)
        for url, picture in seen.windows:
            yield f"{label}Page: {self._mask.cut(url, _LONGEST_LINE)}"
            if picture:
                prefix = "" if test is failed else _prefix(test) or "context-1-"
                yield f"{label}Screenshot: {shown(self._evidence.write_bytes(f'{prefix}page.png', picture))}"

    def _logs(self, test: CurrentTest) -> None:
        messages = "".join(f"{one}\n" for one in test.console.messages.copy())
        self._evidence.write_text(f"{_prefix(test)}console.txt", self._mask(messages))
        self._json(f"{_prefix(test)}requests.json", [*map(self._summary, test.traffic.requests.copy())])
        if events := test.events.all.copy():
            self._json(f"{_prefix(test)}events.json", msgspec.to_builtins(list(events)))

    def _summary(self, request: Request) -> dict[str, object]:
        sent = {"method": request.method, "url": self._mask.cut(request.url, 2000), "type": request._type}
        return {**sent, "status": request.status, "failure": request.failure}

    def _json(self, name: str, data: object) -> None:
        text = json.dumps(mask_data(data, self._mask), indent=2, ensure_ascii=False)
        self._evidence.write_text(name, without_json_credentials(text))

    def _steps(self, seen: scene.Scene | None) -> list[StepRecord]:
        error, number, found = (seen and seen.error) or self._running.error, seen.number if seen else 1, []
        for step in {one.number: one for test in self._running.contexts for one in test.steps}.values():
            if vars(step)["clock"] >= self._began and (test := vars(step)["context"]()):
                title = test.label + re.sub(r"^context \d+: ", "", step.title)
                found.append(copy := replace(step, title=title))
                vars(copy).update(vars(step))
        if error and not any(steps.is_failure(one, error) for one in found):
            found.append(steps.step_for(error, self._running.file, number, self._time))
        for step in found:
            step.at = round(vars(step)["clock"] - self._began, 4)
        return sorted(found, key=lambda one: vars(one)["clock"])[-KEPT_STEPS:]

    def _trace(self, tests: Sequence[CurrentTest], records: Sequence[StepRecord]) -> Trace:
        for test in tests:
            test.steps = deque(records)
        copying = monotonic() - self._began
        views = pages.capture([(test, scene.open_pages(test)) for test in tests])
        gathered = Events(self._began, self._mask)
        events = [event for test in tests for event in gathered.of(test)]
        # Copying a page makes the browser ask for its style sheets again.
        events = [one for one in events if one.kind != "request" or one.at < copying]
        events += [gathered.requested(one) for one in self._running.requests if one._began >= self._began]
        for one in views.glimpses:
            at, context = one.at, one.context.removesuffix(": ")
            if one.text:
                text = self._mask(one.text)
                events.append(Event("flash", at, text, context=context, seconds=one.seconds, view=one.view))
            else:
                _attach_view(events, one)
        notes = [*dict.fromkeys(gathered.notes), *map(self._mask, views.notes)]
        if len(records) == KEPT_STEPS:
            notes.append(f"Only the latest {KEPT_STEPS} steps are kept.")
        if len(self._running.contexts) > len(tests):
            notes.append(f"Only the latest {len(tests)} contexts have their pages and events.")
        views.pages.views[:] = [replace(one, url=self._mask(one.url)) for one in views.pages.views]
        traced = steps.traced(records, self._running.error, self._running.file, views, self._mask)
        return Trace(FORMAT, traced, sorted(events, key=lambda one: one.at), views.pages, notes)

    def _tree(self, seen: scene.Scene) -> list[str]:
        last = re.sub(r"^\w+[= ]", "", seen.query.steps[-1].shown) if seen.query.steps else ""
        wanted = " ".join(re.findall(r"\w+", last))
        lines = excerpt(seen.tree, seen.target, wanted, self._mask)
        return ["Accessibility tree:", *(f"  {one}" for one in lines)] if lines else []


def _prefix(test: CurrentTest) -> str:
    return test.label.replace(": ", "-").replace(" ", "-")


def _attach_view(events: list[Event], glimpse: Glimpse) -> None:
    """The page just before it navigated belongs to the nearest navigation."""
    context = glimpse.context.removesuffix(": ")
    free = [one for one in events if one.kind == "navigation" and one.context == context and one.view is None]
    if nearest := min(free, key=lambda one: abs(one.at - glimpse.at), default=None):
        events[events.index(nearest)] = replace(nearest, view=glimpse.view)
