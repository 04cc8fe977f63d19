"""`Ui` and `Locator`, which return each other. Each delegates its work to one class for each job."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from tiercel.core.always_true import NoCheck, must_be_called
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.bridge import Bridge, Dialogs
from tiercel.ui.api.clock import Clock
from tiercel.ui.api.devices import Keyboard, Mouse, Touchscreen
from tiercel.ui.api.document import Document
from tiercel.ui.api.element_actions import Actions
from tiercel.ui.api.element_reads import Reads
from tiercel.ui.api.emulation import Emulation
from tiercel.ui.api.events import events_of
from tiercel.ui.api.navigation import Navigation
from tiercel.ui.api.network import Network
from tiercel.ui.api.storage import Storage
from tiercel.ui.api.subject import Bound
from tiercel.ui.api.windows import Windows
from tiercel.ui.automation import queries
from tiercel.ui.automation.queries import QueryStep
from tiercel.ui.state.console import ConsoleMessage, PageError
from tiercel.ui.state.current_test import StepRecord, Timeout
from tiercel.ui.state.events import Event
from tiercel.ui.state.network import Request
from tiercel.ui.text.patterns import Text

if TYPE_CHECKING:
    from tiercel.ui.api.ipc import Ipc

__tracebackhide__ = True

J = TypeVar("J", bound=Bound)
P = ParamSpec("P")
R = TypeVar("R")


def _via(job: type[J], method: Callable[Concatenate[J, P], R]) -> Callable[Concatenate[Bound, P], R]:
    """A method that calls the job's method on the same subject, and has its signature and docstring."""

    @wraps(method)
    def delegate(self: Bound, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return method(job(self._subject), *args, **kwargs)

    return delegate


class Scope(Bound, NoCheck):
    """The ways to find elements, which a page, a frame and a locator share.

    Text matches as a substring, ignoring case and spacing, unless it is `exact` or a compiled pattern.
    """

    _uses_the_page = False

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._query}>"

    if not TYPE_CHECKING:  # or a type checker would accept every name

        def __getattr__(self, name: str) -> Any:
            from tiercel.ui.api.advice import for_missing

            hint = "" if name.startswith("_") else f" {for_missing(name, type(self), Locator)}"
            raise AttributeError(f'{type(self).__name__} has no "{name}".{hint}')

    def _why_no_check(self) -> str:
        if not (self._query.steps or self._query.frames):  # a window, which a search may fail to find
            return ""
        return f"{self!r} is true whatever the page shows. Check it with expect(...).to_be_visible()."

    def _then(self, *more: QueryStep) -> "Locator":
        return Locator(self._subject.at(self._query.then(*more)))

    def find(
        self,
        selector: str,
        description: str = "",
        *,
        has_text: Text | None = None,
        has_not_text: Text | None = None,
        has: "Locator | None" = None,
        has_not: "Locator | None" = None,
    ) -> "Locator":
        """Locate elements by CSS, which pierces shadow roots, by XPath, or by forms such as `text=`,
        joined by `>>`. A `description` lets the selector heal."""
        found = self._then(queries.healable(selector, description))
        return found.filter(has_text=has_text, has_not_text=has_not_text, has=has, has_not=has_not)

    def role(
        self,
        role: str,
        name: Text | None = None,
        *,
        exact: bool = False,
        checked: bool | None = None,
        disabled: bool | None = None,
        expanded: bool | None = None,
        level: int | None = None,
        pressed: bool | None = None,
        selected: bool | None = None,
        include_hidden: bool = False,
        description: Text | None = None,
    ) -> "Locator":
        """Locate elements by ARIA role, accessible name and state."""
        states = {"checked": checked, "disabled": disabled, "expanded": expanded, "pressed": pressed}
        more = {"level": level, "selected": selected}
        return self._then(queries.by_role(role, name, exact, include_hidden, description, **more, **states))

    def text(self, text: Text, *, exact: bool = False) -> "Locator":
        """Locate the innermost elements that have this text."""
        return self._then(queries.by_text("text", text, exact))

    def label(self, text: Text, *, exact: bool = False) -> "Locator":
        """Locate elements by their label, `aria-label` or `aria-labelledby`."""
        return self._then(queries.by_text("label", text, exact))

    def placeholder(self, text: Text, *, exact: bool = False) -> "Locator":
        """Locate inputs by their placeholder text."""
        return self._then(queries.by_attribute("placeholder", text, exact))

    def test_id(self, test_id: Text) -> "Locator":
        """Locate elements by `data-testid`, or by the attribute that `[ui] test_id_attribute` names."""
        return self._then(queries.by_attribute(self._test.settings.test_id_attribute, test_id, True))

    def get_by_alt_text(self, text: Text, *, exact: bool = False) -> "Locator":
        """Locate elements, such as images, by their `alt` text."""
        return self._then(queries.by_attribute("alt", text, exact))

    def get_by_title(self, text: Text, *, exact: bool = False) -> "Locator":
        """Locate elements by their `title` attribute."""
        return self._then(queries.by_attribute("title", text, exact))

    def frame(self, selector: str) -> "Ui":
        """A `Ui` for the inside of an iframe, of any origin."""
        return self.find(selector).content_frame

    locator = find
    get_by_role = role
    get_by_text = text
    get_by_label = label
    get_by_placeholder = placeholder
    get_by_test_id = test_id
    frame_locator = frame


class Locator(Scope):
    """Finds elements afresh for every step. An action needs exactly one, and waits until it is ready."""

    def filter(
        self,
        *,
        has_text: Text | None = None,
        has_not_text: Text | None = None,
        has: "Locator | None" = None,
        has_not: "Locator | None" = None,
        visible: bool | None = None,
    ) -> "Locator":
        """Narrow the locator to the elements that meet every given condition."""
        texts = ((has_text, True), (has_not_text, False))
        more = [queries.having_text(text, wanted) for text, wanted in texts if text is not None]
        for name, inner in (("has", has), ("has_not", has_not)):
            if inner is not None:
                more.append(queries.combined("has", name, self._query, inner._query, name == "has"))
        if visible is not None:
            more.append(QueryStep(f"visible={visible}", {"kind": "visible", "wanted": visible}))
        return self._then(*more) if more else self

    def nth(self, index: int) -> "Locator":
        """The match at this index, from 0. Negative numbers count from the end."""
        return self._then(queries.nth(index))

    @property
    def first(self) -> "Locator":
        """The first match."""
        return self.nth(0)

    @property
    def last(self) -> "Locator":
        """The last match."""
        return self.nth(-1)

    def all(self) -> list["Locator"]:
        """A locator for each element that matches now. It does not wait."""
        return [self.nth(index) for index in range(self.count())]

    def and_(self, other: "Locator") -> "Locator":
        """The elements that match both locators."""
        return self._then(queries.combined("and", "and", self._query, other._query))

    def or_(self, other: "Locator") -> "Locator":
        """The elements that match either locator."""
        return self._then(queries.combined("or", "or", self._query, other._query))

    @property
    def content_frame(self) -> "Ui":
        """A `Ui` for the inside of this iframe."""
        return Ui(self._subject.at(self._query.inside()))

    click = _via(Actions, Actions.click)
    dblclick = _via(Actions, Actions.dblclick)
    right_click = _via(Actions, Actions.right_click)
    hover = _via(Actions, Actions.hover)
    tap = _via(Actions, Actions.tap)
    dispatch_event = _via(Actions, Actions.dispatch_event)
    select_text = _via(Actions, Actions.select_text)
    drop = _via(Actions, Actions.drop)
    set_checked = _via(Actions, Actions.set_checked)
    check = _via(Actions, Actions.check)
    uncheck = _via(Actions, Actions.uncheck)
    drag_to = _via(Actions, Actions.drag_to)
    fill = _via(Actions, Actions.fill)
    clear = _via(Actions, Actions.clear)
    press = _via(Actions, Actions.press)
    type = press_sequentially = _via(Actions, Actions.type)
    compose = _via(Actions, Actions.compose)
    focus = _via(Actions, Actions.focus)
    blur = _via(Actions, Actions.blur)
    select_option = _via(Actions, Actions.select_option)
    set_input_files = upload = _via(Actions, Actions.set_input_files)
    scroll_into_view_if_needed = scroll_into_view = _via(Actions, Actions.scroll_into_view_if_needed)

    count = must_be_called(_via(Reads, Reads.count))
    is_visible = must_be_called(_via(Reads, Reads.is_visible))
    is_hidden = must_be_called(_via(Reads, Reads.is_hidden))
    is_enabled = must_be_called(_via(Reads, Reads.is_enabled))
    is_disabled = must_be_called(_via(Reads, Reads.is_disabled))
    is_editable = must_be_called(_via(Reads, Reads.is_editable))
    is_checked = must_be_called(_via(Reads, Reads.is_checked))
    text_content = must_be_called(_via(Reads, Reads.text_content))
    inner_text = must_be_called(_via(Reads, Reads.inner_text))
    inner_html = must_be_called(_via(Reads, Reads.inner_html))
    input_value = must_be_called(_via(Reads, Reads.input_value))
    all_text_contents = _via(Reads, Reads.all_text_contents)
    all_inner_texts = _via(Reads, Reads.all_inner_texts)
    get_attribute = _via(Reads, Reads.get_attribute)
    bounding_box = _via(Reads, Reads.bounding_box)
    js = evaluate = _via(Reads, Reads.js)
    screenshot = _via(Reads, Reads.screenshot)
    aria_snapshot = _via(Reads, Reads.aria_snapshot)
    wait_for_function = _via(Reads, Reads.wait_for_function)
    wait_for = _via(Reads, Reads.wait_for)


class Ui(Scope):
    """A browser tab, an app's window, or a frame inside one. The `ui` fixture is one of these."""

    goto = _via(Navigation, Navigation.goto)
    reload = _via(Navigation, Navigation.reload)
    go_back = _via(Navigation, Navigation.go_back)
    go_forward = _via(Navigation, Navigation.go_forward)
    wait_for_load_state = _via(Navigation, Navigation.wait_for_load_state)
    wait_for_url = _via(Navigation, Navigation.wait_for_url)

    title = _via(Document, Document.title)
    content = _via(Document, Document.content)
    set_content = _via(Document, Document.set_content)
    js = evaluate = _via(Document, Document.js)
    fire = _via(Document, Document.fire)
    wait_for_function = _via(Document, Document.wait_for_function)
    add_init_script = _via(Document, Document.add_init_script)
    cdp = _via(Document, Document.cdp)
    screenshot = _via(Document, Document.screenshot)
    aria_snapshot = _via(Reads, Reads.aria_snapshot)

    set_viewport_size = _via(Emulation, Emulation.set_viewport_size)
    emulate_media = _via(Emulation, Emulation.emulate_media)
    grant_permissions = _via(Emulation, Emulation.grant_permissions)
    clear_permissions = _via(Emulation, Emulation.clear_permissions)
    set_geolocation = _via(Emulation, Emulation.set_geolocation)
    set_offline = _via(Emulation, Emulation.set_offline)

    modal = _via(Dialogs, Dialogs.modal)
    wait_modal = _via(Dialogs, Dialogs.wait_modal)
    respond = _via(Dialogs, Dialogs.respond)

    wait_event = _via(Bridge, Bridge.wait_event)
    state = _via(Bridge, Bridge.state)
    invalidate_cache = _via(Bridge, Bridge.invalidate_cache)

    route = _via(Network, Network.route)
    stub = _via(Network, Network.stub)
    unroute = _via(Network, Network.unroute)
    route_web_socket = _via(Network, Network.route_web_socket)
    set_extra_http_headers = _via(Network, Network.set_extra_http_headers)
    wait_request = _via(Network, Network.wait_request)
    wait_response = _via(Network, Network.wait_response)
    expect_request = _via(Network, Network.expect_request)
    expect_response = _via(Network, Network.expect_response)

    cookies = _via(Storage, Storage.cookies)
    add_cookies = _via(Storage, Storage.add_cookies)
    clear_cookies = _via(Storage, Storage.clear_cookies)
    storage_state = _via(Storage, Storage.storage_state)
    set_storage_state = _via(Storage, Storage.set_storage_state)

    close = _via(Windows, Windows.close)
    expect_download = _via(Windows, Windows.expect_download)
    expect_file_chooser = _via(Windows, Windows.expect_file_chooser)

    def click(self, selector: str, **options: Any) -> None:
        """Short for `find(selector).click()`."""
        self.find(selector).click(**options)

    def fill(self, selector: str, value: str, *, timeout: Timeout = None) -> None:
        """Short for `find(selector).fill(value)`."""
        self.find(selector).fill(value, timeout=timeout)

    def press(self, selector_or_key: str, key: str | None = None, *, timeout: Timeout = None) -> None:
        """`press(key)` goes to whatever has the focus, and `press(selector, key)` to that element."""
        if key is None:
            self.keyboard.press(selector_or_key)
        else:
            self.find(selector_or_key).press(key, timeout=timeout)

    def set_default_timeout(self, timeout: float | str) -> None:
        """Set the timeout of actions and assertions for the rest of this test."""
        self._test.timeout = self._test.seconds(timeout)

    def pause(self) -> None:
        """Hold the visible browser until you press Enter in the terminal."""
        from tiercel.ui.api.pausing import pause

        pause(self._window)

    def window(
        self,
        title_or_url: Text | None = None,
        *,
        title: Text | None = None,
        url: Text | None = None,
        timeout: Timeout = None,
    ) -> "Ui":
        """Wait for the one window whose title or URL contains this text."""
        keys = ("title", "url") if title_or_url else ("title",) if title else ("url",)
        return Ui(Windows(self._subject).find(title_or_url or title or url, keys, timeout))

    def on(self, event: str, handler: Callable[[Any], object]) -> None:
        """Call the handler for each later event, such as "console" or "dialog". Its errors fail the test."""
        events_of(self._subject, Ui).on(event, handler)

    def once(self, event: str, handler: Callable[[Any], object]) -> None:
        """Like `on`, for the next event only."""
        events_of(self._subject, Ui).on(event, handler, once=True)

    def off(self, event: str, handler: Callable[[Any], object]) -> None:
        """Stop calling the handler."""
        events_of(self._subject, Ui).off(event, handler)

    remove_listener = off

    def expect_event(
        self, event: str, where: Callable[[Any], object] | None = None, *, timeout: Timeout = None
    ) -> AbstractContextManager[Awaited[Any]]:
        """Wait for the first such event after the `with` block starts. For the app's, see `wait_event`."""
        return events_of(self._subject, Ui).expect(event, where, timeout)

    def new_tab(self) -> "Ui":
        """Open another tab with the same cookies and storage."""
        return Ui(Windows(self._subject).new_tab())

    def new_context(self, **settings: Any) -> "Ui":
        """Another user, with separate cookies and storage, until the test ends. Pass any keys of `[ui]`."""
        self._window.page()
        return Ui(self._test.open_context(settings)._subject)

    @contextmanager
    def expect_popup(self, *, timeout: Timeout = None) -> Iterator[Awaited["Ui"]]:
        """Wait for the window that the `with` block opens."""
        wait, awaited = Windows(self._subject).next_popup(timeout), Awaited["Ui"]()
        yield awaited
        awaited.resolve(Ui(wait()))

    @property
    def windows(self) -> list["Ui"]:
        """All open windows and tabs."""
        return [*map(Ui, Windows(self._subject).all())]

    @property
    def url(self) -> str:
        """The current URL."""
        return Document(self._subject).url()

    @property
    def keyboard(self) -> Keyboard:
        """Key events for whatever has the focus."""
        return Keyboard(self._subject)

    @property
    def mouse(self) -> Mouse:
        """Mouse events at positions in the window."""
        return Mouse(self._subject)

    @property
    def touchscreen(self) -> Touchscreen:
        """Touch events at positions in the window."""
        return Touchscreen(self._subject)

    @property
    def clock(self) -> Clock:
        """Controls the page's time and timers."""
        return Clock(self._subject)

    @property
    def ipc(self) -> "Ipc":
        """Observes and stubs the commands of a Tauri app."""
        from tiercel.ui.api.ipc import Ipc

        return Ipc(self._subject)

    @property
    def console(self) -> list[ConsoleMessage]:
        """The console messages of this test so far."""
        return list(Document(self._subject).console().messages.copy())

    @property
    def errors(self) -> list[PageError]:
        """The exceptions and promise rejections that the page did not handle during this test."""
        return list(Document(self._subject).console().errors.copy())

    page_errors = errors

    @property
    def events(self) -> list[Event]:
        """The events that the app has emitted through its debug bridge during this test."""
        return Bridge(self._subject).events()

    @property
    def requests(self) -> list[Request]:
        """The requests of this test so far."""
        return Network(self._subject).requests()

    @property
    def steps(self) -> list[StepRecord]:
        """The actions and assertions of this test so far."""
        return list(self._test.steps)

    @property
    def engine(self) -> str:
        """The browser's or the app's engine: "chromium", "firefox" or "webkit"."""
        return self._test.settings.engine

    @property
    def endpoint(self) -> str:
        """An address for another client, such as Playwright's `connect_over_cdp`."""
        return self._window.target.endpoint()
