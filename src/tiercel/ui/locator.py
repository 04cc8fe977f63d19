"""A way to find an element, which is used anew for every action."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from tiercel.ui import actions, devices, steps, uploads
from tiercel.ui.connection import Reply
from tiercel.ui.devices import Button
from tiercel.ui.errors import UiError
from tiercel.ui.inputs import Keyboard, Mouse
from tiercel.ui.keys import chord, look_up
from tiercel.ui.page import Page
from tiercel.ui.patterns import Text
from tiercel.ui.reading import Readable
from tiercel.ui.steps import Step
from tiercel.ui.uploads import Files
from tiercel.ui.visit import Timeout
from tiercel.ui.waiter import Waiter

if TYPE_CHECKING:
    from tiercel.ui.interface import Ui

__tracebackhide__ = True

Position = Mapping[str, float]
"""x and y from the element's top left corner."""
Options = str | Sequence[str] | None

_DRAG_STEPS = 5


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if isinstance(given, str | int) else list(given)


class Locator(Readable):
    """An action needs exactly one element, and waits until a person could do the same."""

    def filter(
        self,
        *,
        has_text: Text | None = None,
        has_not_text: Text | None = None,
        has: "Locator | None" = None,
        has_not: "Locator | None" = None,
        visible: bool | None = None,
    ) -> "Locator":
        texts = ((has_text, True), (has_not_text, False))
        more = [steps.having_text(text, wanted) for text, wanted in texts if text is not None]
        for name, inner in (("has", has), ("has_not", has_not)):
            if inner is not None:
                more.append(steps.combined("has", name, self._query, inner._query, name == "has"))
        if visible is not None:
            more.append(Step(f"visible={visible}", {"kind": "visible", "wanted": visible}))
        return self._then(*more) if more else self

    def nth(self, index: int) -> "Locator":
        """From 0. Negative numbers count from the end."""
        return self._then(Step(f"nth={index}", {"kind": "nth", "index": index}))

    @property
    def first(self) -> "Locator":
        return self.nth(0)

    @property
    def last(self) -> "Locator":
        return self.nth(-1)

    def all(self) -> list["Locator"]:
        return [self.nth(index) for index in range(self.count())]

    def and_(self, other: "Locator") -> "Locator":
        return self._then(steps.combined("and", "and", self._query, other._query))

    def or_(self, other: "Locator") -> "Locator":
        return self._then(steps.combined("or", "or", self._query, other._query))

    @property
    def content_frame(self) -> "Ui":
        from tiercel.ui.interface import Ui

        return Ui(self._window, self._query.inside())

    @contextmanager
    def _acting(self, verb: str, timeout: Timeout) -> Iterator[Waiter]:
        waiter = self._waiter(verb, timeout, acts=True)
        with self._window.visit.step(waiter.doing):
            yield waiter

    def click(
        self,
        *,
        button: Button = "left",
        click_count: int = 1,
        modifiers: Sequence[str] = (),
        position: Position | None = None,
        force: bool = False,
        timeout: Timeout = None,
    ) -> None:
        """With `force`, it does not wait for the element to be enabled, still or uncovered."""
        send = partial(devices.click, button=button, count=click_count, modifiers=[*map(look_up, modifiers)])
        verb = "double-click" if click_count == 2 else "click" if button == "left" else f"{button}-click"
        with self._acting(verb, timeout) as waiter:
            actions.with_pointer(waiter, "click", send, position=position, force=force)

    def dblclick(self, **options: Any) -> None:
        self.click(click_count=2, **options)

    def right_click(self, **options: Any) -> None:
        self.click(button="right", **options)

    def hover(
        self, *, position: Position | None = None, force: bool = False, timeout: Timeout = None
    ) -> None:
        with self._acting("hover over", timeout) as waiter:
            actions.with_pointer(waiter, "hover", _move, position=position, force=force)

    def set_checked(self, checked: bool, *, force: bool = False, timeout: Timeout = None) -> None:
        send = partial(devices.click, button="left", count=1)
        with self._acting("check" if checked else "uncheck", timeout) as waiter:
            page = self._window.page()
            documents = page.frames.main.documents
            clicked = actions.with_pointer(waiter, "click", send, checked=checked, force=force)
            if not clicked or page.visit.modals.open or page.frames.main.documents != documents:
                return
            # A ticked item may leave its list, as in a list of what is still to do.
            if not any(seen.value == checked or not seen.count for seen in waiter.watch("checked")):
                raise UiError(f"Could not {waiter.doing}: a click did not change its state.")

    def check(self, *, force: bool = False, timeout: Timeout = None) -> None:
        self.set_checked(True, force=force, timeout=timeout)

    def uncheck(self, *, force: bool = False, timeout: Timeout = None) -> None:
        self.set_checked(False, force=force, timeout=timeout)

    def drag_to(
        self,
        target: "Locator",
        *,
        source_position: Position | None = None,
        target_position: Position | None = None,
        timeout: Timeout = None,
    ) -> None:
        """With the mouse, which serves both HTML drag and drop and a page's own."""
        mouse = Mouse(self._window)

        def grab(page: Page, x: float, y: float) -> list[Reply]:
            page.buttons.clear()  # from a try that missed
            return [devices.move(page, x, y), devices.button_down(page, "left")]

        def carry(page: Page, x: float, y: float) -> list[Reply]:
            mouse.move(x, y, steps=_DRAG_STEPS)
            return [devices.move(page, x, y)]  # a drop needs a dragover after the dragenter

        with self._acting("drag", timeout) as waiter:
            actions.with_pointer(waiter, "click", grab, position=source_position)
            try:
                x, y = self._window.page().mouse
                mouse.move(x + _DRAG_STEPS, y + _DRAG_STEPS)  # the drag must begin before any scroll
                actions.with_pointer(
                    target._waiter("drop on", timeout, acts=True), None, carry, position=target_position
                )
            finally:
                mouse.up()

    def fill(self, value: str, *, timeout: Timeout = None) -> None:
        """Replace the field's text, in one input event."""
        if not isinstance(value, str):
            raise TypeError(f"fill() takes text, not {type(value).__name__}.")

        def send(page: Page) -> list[Reply]:
            return [devices.insert(page, value)] if value else devices.press(page, chord("Delete"))

        waiter = self._waiter("fill", timeout, acts=True)
        with self._window.visit.step(waiter.doing) as step:
            if actions.with_focus(waiter, "fill", send, text=value).get("secret"):
                self._window.visit.passwords.add(value)
            else:
                step.text = value if len(value) <= 1000 else f"{len(value)} characters"

    def clear(self, *, timeout: Timeout = None) -> None:
        self.fill("", timeout=timeout)

    def press(self, key: str, *, timeout: Timeout = None) -> None:
        """A key or a chord, such as "Enter" or "Control+Shift+p"."""
        with self._acting(f"press {key} in", timeout) as waiter:
            actions.with_focus(waiter, "focus", partial(devices.press, keys=chord(key)))

    def type(self, text: str, *, timeout: Timeout = None) -> None:
        """Add text key by key."""
        with self._acting("type in", timeout) as waiter:
            if text:
                send = partial(devices.type_character, character=text[0])
                if actions.with_focus(waiter, "focus", send).get("secret"):
                    self._window.visit.passwords.add(text)
                Keyboard(self._window).type(text[1:])

    press_sequentially = type

    def compose(self, text: str, *, keys: str = "", commit: bool = True, timeout: Timeout = None) -> None:
        """Enter text through an input method: `keys` show one by one, then `text`, which `commit` accepts."""
        first, *stages = [*(keys[:end] for end in range(1, len(keys) + 1)), text]
        keyboard = Keyboard(self._window)
        with self._acting("compose in", timeout) as waiter:
            actions.with_focus(waiter, "focus", partial(devices.compose, text=first))
            for stage in stages:
                keyboard.compose(stage)
            if commit:
                keyboard.commit()

    def focus(self, *, timeout: Timeout = None) -> None:
        with self._acting("focus", timeout) as waiter:
            waiter.until("focus")

    def blur(self, *, timeout: Timeout = None) -> None:
        with self._acting("blur", timeout) as waiter:
            waiter.until("blur")

    def select_option(
        self,
        value: Options = None,
        *,
        label: Options = None,
        index: int | Sequence[int] | None = None,
        timeout: Timeout = None,
    ) -> list[str]:
        """`value` is an option's value or its label. Returns the chosen values."""
        wanted = [{"value": one, "label": one} for one in _listed(value)]
        wanted += [{"label": one} for one in _listed(label)] + [{"index": one} for one in _listed(index)]
        with self._acting("select in", timeout) as waiter:
            return list(actions.with_focus(waiter, "select", lambda _: [], wanted=wanted)["chosen"])

    def set_input_files(self, files: Files, *, timeout: Timeout = None) -> None:
        """Choose files for a file input, which may be hidden. An empty list clears it."""
        with self._acting("upload to", timeout) as waiter:
            place, node, about = waiter.element("files")
            uploads.FileChooser(place.page, place.context.session, node, about["multiple"]).set_files(files)

    upload = set_input_files

    def scroll_into_view_if_needed(self, *, timeout: Timeout = None) -> None:
        with self._acting("scroll to", timeout) as waiter:
            waiter.until("reveal")

    scroll_into_view = scroll_into_view_if_needed

    def wait_for(
        self,
        *,
        state: Literal["visible", "hidden", "attached", "detached"] = "visible",
        timeout: Timeout = None,
    ) -> None:
        from tiercel.ui.assertions import LocatorAssertions

        if state not in ("visible", "hidden", "attached", "detached"):
            raise ValueError(f'The state is "visible", "hidden", "attached" or "detached", not {state!r}.')
        assertions = LocatorAssertions(self, negated=state in ("hidden", "detached"))
        (assertions.to_be_attached if state.endswith("tached") else assertions.to_be_visible)(timeout=timeout)


def _move(page: Page, x: float, y: float) -> list[Reply]:
    return [devices.move(page, x, y)]
