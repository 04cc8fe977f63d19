"""The calls that run the suite's scripts, for locators, pages and contexts to inherit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from tiercel.playwright.proxy import Callback, Proxy, wrap
from tiercel.ui.api.clock import Clock
from tiercel.ui.api.exposed import Exposed
from tiercel.ui.api.handles import Handles
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Page

__tracebackhide__ = True


def argument(value: Any, depth: int = 0) -> Any:
    """A script's argument, with the handles in it as `ui` takes them."""
    if isinstance(value, Proxy):
        return value._inner
    if depth > 100:  # `ui` rejects it
        return value
    if isinstance(value, dict):
        return {key: argument(item, depth + 1) for key, item in value.items()}
    return [argument(item, depth + 1) for item in value] if isinstance(value, list | tuple) else value


def file_text(path: str | Path) -> str:
    """A script or a style sheet."""
    return Path(path).read_text("utf-8-sig")


class Scripted(Proxy):
    """What a locator does with scripts and handles."""

    @property
    def page(self) -> Any:
        """The page that it searches."""
        return self._inner._window.page()

    def evaluate(self, expression: str, arg: object = None, *, timeout: Any = None) -> Any:
        """Call a function with the element and `arg`."""
        return Handles(self._inner._subject).copy(expression, argument(arg), timeout=timeout)

    def evaluate_all(self, expression: str, arg: object = None) -> Any:
        """Call a function with all elements that match now, and `arg`."""
        return Handles(self._inner._subject).copy_from_all(expression, argument(arg))

    def evaluate_handle(self, expression: str, arg: object = None, *, timeout: Any = None) -> Any:
        """Like `evaluate`, but the value stays in the page."""
        return Handles(self._inner._subject).keep(expression, argument(arg), timeout=timeout)

    def element_handle(self, *, timeout: Any = None) -> Any:
        """Wait for the one element."""
        return Handles(self._inner._subject).one(timeout)

    def element_handles(self) -> Any:
        """The elements that match now."""
        return Handles(self._inner._subject).all()


class Disposable(Proxy):
    """Its `_inner` undoes what returned it."""

    def dispose(self) -> None:
        """Undo it."""
        undo, self._inner = self._inner, lambda: None
        undo()

    close = dispose

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dispose()


class ContextScripts(Proxy):
    """What a context adds to each of its documents. Its `_inner` is a `Ui`."""

    def _only_page(self) -> Page | None:
        return None

    @property
    def clock(self) -> Any:
        """The context's clock."""
        return Clock(self._inner._subject, raises=True)

    def add_init_script(self, script: str | None = None, *, path: str | Path | None = None) -> Disposable:
        """Run a script first in each later document."""
        if not isinstance(source := file_text(path) if path else script, str):
            raise ValueError("Either path or script parameter must be specified.")
        return Disposable(self._inner._window.browser().add_init_script(source, page=self._only_page()))

    def expose_function(self, name: str, callback: Callable[..., Any]) -> Disposable:
        """Let the page call the function as `window[name]`."""
        return self._expose(name, lambda _, *values: Callback(callback)(*values))

    def expose_binding(self, name: str, callback: Callable[..., Any]) -> Disposable:
        """Like `expose_function`. The first argument says who called."""

        def call(caller: Frame, *values: object) -> Any:
            frame = wrap(caller)
            source = {"frame": frame, "page": frame.page, "context": frame.page.context}
            return Callback(callback)(source, *values)

        return self._expose(name, call)

    def _expose(self, name: str, call: Callable[..., Any]) -> Disposable:
        exposed = Exposed(self._inner._subject)
        return Disposable(exposed.add(name, lambda *values: argument(call(*values)), self._only_page()))
