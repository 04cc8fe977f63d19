"""Turns a context's logs into the events of a trace."""

import json
from collections.abc import Iterator, Sequence
from typing import TypeVar

from tiercel.ui.state import history
from tiercel.ui.state.console import ConsoleMessage, source_of
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.network import Request
from tiercel.ui.trace import answers
from tiercel.ui.trace.format import Event
from tiercel.ui.trace.masking import Masker

T = TypeVar("T")

_LONGEST_TEXT, _LONGEST_BODY = 2000, 10_000
_MOST_PROBLEMS = 100
"""Of each kind, beyond the latest events."""
_ERRORS = ("error", "assert", "pageerror")


class Events:
    """Gathers masked events, and `notes` of what it leaves out. `began` is of the monotonic clock."""

    def __init__(self, began: float, masker: Masker) -> None:
        self._began, self._mask = began, masker
        self.notes: list[str] = []

    def of(self, test: CurrentTest) -> Iterator[Event]:
        """Those of one context, since the test began."""
        context = test.label.removesuffix(": ")
        messages = [one for one in test.console.messages.copy() if source_of(one).clock >= self._began]
        problems = [one.type in _ERRORS for one in messages]
        for message in self._latest(messages, problems, "console messages"):
            yield self._logged(message, context)
        requests = [one for one in test.traffic.everything() if one._began >= self._began]
        problems = [answers.has_failed(one, None) for one in requests]
        for request in self._latest(requests, problems, "requests"):
            yield self.requested(request, context)
        for kind, log in test.history.entries.copy().items():
            entries = [one for one in log.copy() if one.time >= self._began]
            if test.history.counts[kind] > len(entries) == history.KEPT:
                self.notes.append(f"Only the latest {history.KEPT} {kind} events are kept.")
            convert = self._invoked if kind == "ipc" else self._noted
            yield from (convert(one, context) for one in entries)

    def _latest(self, entries: Sequence[T], are_problems: Sequence[bool], what: str) -> list[T]:
        """A chatty page must not push out the error that started it all."""
        older = entries[: -history.KEPT]
        spared = [one for one, is_bad in zip(older, are_problems, strict=False) if is_bad][-_MOST_PROBLEMS:]
        if len(older) > len(spared):
            self.notes.append(f"Only the latest {history.KEPT} {what} are kept, and earlier errors.")
        return [*spared, *entries[-history.KEPT :]]

    def _at(self, clock: float) -> float:
        return round(clock - self._began, 4)

    def _logged(self, message: ConsoleMessage, context: str) -> Event:
        source, is_uncaught = source_of(message), message.type == "pageerror"
        url = self._mask.cut(message.url, _LONGEST_TEXT)
        return Event(
            "pageerror" if is_uncaught else "console",
            self._at(source.clock),
            self._mask.cut(message.text, _LONGEST_TEXT),
            "" if is_uncaught else message.type,
            message.type in _ERRORS and not message.url.endswith("/favicon.ico"),
            context,
            f"{url}:{source.line + 1}" if url and source.line else url,
        )

    def requested(self, request: Request, context: str = "") -> Event:
        """The event of one request."""
        is_problem = answers.has_failed(request, body := answers.failed_body(request))
        blocked = request._blocked and f"blocked {request._blocked}"
        failure = ", ".join(filter(None, (request.failure, blocked))) or None
        sent = answers.sent_body(request) if is_problem else None
        return Event(
            "request",
            self._at(request._began),
            self._mask.cut(request.url, _LONGEST_TEXT),
            request.method,
            is_problem,
            context,
            status=request.status,
            failure=failure and self._mask(failure),
            seconds=request._ended and round(request._ended - request._began, 4),
            body=body and self._mask.cut(body, _LONGEST_BODY),
            sent=sent and self._mask.cut(sent, _LONGEST_TEXT),
        )

    def _invoked(self, entry: history.Entry, context: str) -> Event:
        """Its text is the error of a Tauri command that failed, or else its arguments."""
        call, at, name = entry.data, self._at(entry.time), self._mask.cut(entry.label, _LONGEST_TEXT)
        args, answer = (self._mask.cut(one, _LONGEST_TEXT) for one in call._texts())
        name += " (stubbed)" * call.stubbed
        seconds = round(call._seconds, 4) if call.done else None
        if call._failed:
            return Event("ipc", at, answer, name, True, context, seconds=seconds, sent=args)
        return Event("ipc", at, args, name, False, context, seconds=seconds, body=answer or None)

    def _noted(self, entry: history.Entry, context: str) -> Event:
        text = entry.data
        if not isinstance(text, str):
            text = "" if text is None else json.dumps(text, ensure_ascii=False, default=repr, skipkeys=True)
        text, label, url = (self._mask.cut(one, _LONGEST_TEXT) for one in (text, entry.label, entry.url))
        is_problem = entry.kind == "socket" and label == "error"
        return Event(entry.kind, self._at(entry.time), text, label, is_problem, context, url)
