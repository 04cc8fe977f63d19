"""Events, and the values that they carry."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiercel.playwright.errors import Error
from tiercel.playwright.proxy import WRAPPERS, Callback, Proxy, missing, unwrap, wrap
from tiercel.ui.api.events import CONTEXT_CLOSE, EVENTS, Events
from tiercel.ui.api.windows import Windows
from tiercel.ui.backend.page import Page as Tab
from tiercel.ui.state import console, downloads, modals
from tiercel.ui.state.current_test import CurrentTest

if TYPE_CHECKING:
    from tiercel.ui.api.facade import Ui

__tracebackhide__ = True

PAGE_MAKERS: dict[CurrentTest, Callable[[Tab], Any]] = {}
"""For each open context, what gives the one `Page` of a tab."""
_OF_A_CONTEXT = {"weberror": "pageerror", "pageload": "load", "pageclose": "close", "close": CONTEXT_CLOSE}


def page_of(tab: Tab | None) -> Any:
    """The `Page` of a back end's page, or None if its context has closed."""
    make = PAGE_MAKERS.get(tab.test) if tab else None
    return make(tab) if make and tab else None


WRAPPERS[Tab] = page_of


class Emitter(Proxy):
    """A page or a context. Its `_inner` is a `Ui`."""

    _inner: "Ui"
    _scope: Tab | None = None
    """The tab, or None for a context."""

    def _events(self, event: str) -> tuple[Events, str]:
        name = event if self._scope else _OF_A_CONTEXT.get(event, event)
        if name == event and event not in EVENTS:
            raise missing(f'{type(self).__name__}.on("{event}")')
        present = WebError if event == "weberror" else lambda value: value
        return Events(self._inner._subject, self._scope, present), name

    def on(self, event: str, f: Callable[..., object]) -> None:
        """Call `f` for each later event."""
        events, name = self._events(event)
        events.off(name, Callback(f))
        events.on(name, Callback(f))

    def once(self, event: str, f: Callable[..., object]) -> None:
        """Call `f` for the next event."""
        events, name = self._events(event)
        events.on(name, Callback(f), once=True)

    def remove_listener(self, event: str, f: Callable[..., object]) -> None:
        """Stop calling `f`."""
        events, name = self._events(event)
        events.off(name, Callback(f))

    def _expect(self, event: str, where: Any, timeout: Any) -> Any:
        events, name = self._events(event)
        return events.expect(name, where, timeout)

    def expect_event(self, event: str, predicate: Any = None, *, timeout: Any = None) -> Any:
        """Wait for the first matching event after the `with` block starts."""
        return self._expect(event, unwrap(predicate), timeout)

    def wait_for_event(self, event: str, predicate: Any = None, *, timeout: Any = None) -> Any:
        """Wait for the next matching event."""
        with self._expect(event, unwrap(predicate), timeout) as awaited:
            return awaited.value


def expecting(event: str) -> Callable[..., Any]:
    """An `expect_...` method for this event."""

    def expect(self: Emitter, predicate: Any = None, *, timeout: Any = None) -> Any:
        return self._expect(event, unwrap(predicate), timeout)

    return expect


class _Value(Proxy):
    """Two proxies of one value are equal."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Value) and other._inner is self._inner

    def __hash__(self) -> int:
        return id(self._inner)


class _Logged(_Value):
    def __init__(self, inner: console.ConsoleMessage | console.PageError) -> None:
        super().__init__(inner)
        source = self._source = console.source_of(inner)
        self.page, self.timestamp, self.worker = page_of(source.page), source.time, None
        place = {"line": source.line, "column": source.column}
        self.location = {"url": source.url, **place, **{f"{key}Number": one for key, one in place.items()}}


class _LoggedArgument(Proxy):
    def __repr__(self) -> str:
        return str(self._inner())

    def json_value(self) -> Any:
        """The value as it is now."""
        return self._inner()


class ConsoleMessage(_Logged, of=console.ConsoleMessage):
    """A call of `console.log` or the like, or a message of the browser's own."""

    _same_properties = "type text"

    def __str__(self) -> str:
        return str(self._inner.text)

    def __repr__(self) -> str:
        return f"<ConsoleMessage type={self._inner.type} text={self}>"

    @property
    def args(self) -> list[Any]:
        """The values that were logged."""
        return [*map(_LoggedArgument, self._source.arguments)]


def _error(thrown: console.PageError) -> Error:
    name, colon, message = thrown.message.partition(": ")
    is_named = colon and name.replace(".", "").isidentifier()
    return Error(message, name, thrown.stack) if is_named else Error(thrown.message, "", thrown.stack)


WRAPPERS[console.PageError] = _error


class WebError(_Logged):
    """An uncaught error in any page of a context."""

    @property
    def error(self) -> Any:
        """What was thrown."""
        return wrap(self._inner)


class Dialog(_Value, of=modals.Dialog):
    """An alert, a confirmation or a prompt."""

    _same_properties = "type message default_value"

    def __repr__(self) -> str:
        return f"<Dialog type={self.type} message={self.message} default_value={self.default_value}>"

    @property
    def page(self) -> Any:
        """The page that opened it."""
        return self._inner._opened.page

    def accept(self, prompt_text: str = "") -> None:
        """Press OK. A prompt returns `prompt_text`, whatever its default value."""
        self._inner.accept(prompt_text if self.type == "prompt" else None)

    def dismiss(self) -> None:
        """Press Cancel."""
        self._inner.dismiss()


class Download(_Value, of=downloads.Download):
    """A download that has started."""

    _same_properties = "url suggested_filename"

    def __init__(self, inner: downloads.Download) -> None:
        super().__init__(inner)
        self.page = page_of(inner._page)
        self._windows = Windows(self.page.context._inner._subject)

    def path(self) -> Path:
        """The temporary file, once it is complete."""
        return self._windows.finished(self._inner).path()

    def save_as(self, path: str | Path) -> None:
        """Copy the file, once it is complete. It writes in place, since suites may hold the target open."""
        source = self.path()
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, path)

    def failure(self) -> str | None:
        """Why it failed, if it did."""
        return None if self._windows.await_end(self._inner) else "canceled"

    def delete(self) -> None:
        """Delete the temporary file."""
        self.path().unlink()
