"""The actions of a locator."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from tiercel.ui.api.devices import Keyboard, Mouse
from tiercel.ui.api.subject import Bound
from tiercel.ui.api.uploads import FileChooser, Files
from tiercel.ui.automation import actions
from tiercel.ui.automation.waiter import Waiter
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.backend.input import Button, Input, Sent
from tiercel.ui.backend.keys import chord, look_up
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import Timeout

__tracebackhide__ = True

Offset = Mapping[str, float]
"""x and y from the element's top left corner."""
Options = str | Sequence[str] | None

_DRAG_STEPS = 5


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if isinstance(given, str | int) else list(given)


class Actions(Bound):
    """Each action needs exactly one element, and waits until a user could do the same."""

    @contextmanager
    def _acting(self, verb: str, timeout: Timeout) -> Iterator[Waiter]:
        waiter = self._subject.waiter(f"{verb} {self._query}", timeout, acts=True)
        with self._test.step(waiter.doing):
            yield waiter

    def click(
        self,
        *,
        button: Button = "left",
        click_count: int = 1,
        modifiers: Sequence[str] = (),
        position: Offset | None = None,
        force: bool = False,
        timeout: Timeout = None,
    ) -> None:
        """Click the element once it is visible, enabled, stable and uncovered. `force` needs it only to be
        visible."""
        send = partial(Input.click, button=button, count=click_count, modifiers=[*map(look_up, modifiers)])
        verb = "double-click" if click_count == 2 else "click" if button == "left" else f"{button}-click"
        with self._acting(verb, timeout) as waiter:
            actions.with_pointer(waiter, "click", send, position=position, force=force)

    def dblclick(self, /, **options: Any) -> None:
        """Double-click the element. It takes the options of `click`."""
        self.click(click_count=2, **options)

    def right_click(self, /, **options: Any) -> None:
        """Click the element with the right button. It takes the options of `click`."""
        self.click(button="right", **options)

    def hover(self, *, position: Offset | None = None, force: bool = False, timeout: Timeout = None) -> None:
        """Move the mouse over the element, which may be disabled."""
        with self._acting("hover over", timeout) as waiter:
            actions.with_pointer(
                waiter, "hover", lambda input, x, y: input.move(x, y), position=position, force=force
            )

    def set_checked(self, checked: bool, *, force: bool = False, timeout: Timeout = None) -> None:
        """Click a checkbox, radio button or switch unless it is already in this state, and verify the
        result."""
        send = partial(Input.click, button="left", count=1)
        with self._acting("check" if checked else "uncheck", timeout) as waiter:
            page = self._window.page()
            documents = page.main.documents
            clicked = actions.with_pointer(waiter, "click", send, checked=checked, force=force)
            if not clicked or self._test.modals.open or page.main.documents != documents:
                return
            # A checked item may disappear, as in a to-do list.
            if not any(seen.value == checked or not seen.count for seen in waiter.watch("checked")):
                raise UiError(f"Could not {waiter.doing}: a click did not change its state.")

    def check(self, *, force: bool = False, timeout: Timeout = None) -> None:
        """Make sure that a checkbox, radio button or switch is checked."""
        self.set_checked(True, force=force, timeout=timeout)

    def uncheck(self, *, force: bool = False, timeout: Timeout = None) -> None:
        """Make sure that a checkbox or switch is unchecked."""
        self.set_checked(False, force=force, timeout=timeout)

    def drag_to(
        self,
        target: Bound,
        *,
        source_position: Offset | None = None,
        target_position: Offset | None = None,
        timeout: Timeout = None,
    ) -> None:
        """Drag the element onto another locator with the mouse. This works for HTML and custom drag and
        drop."""
        mouse = Mouse(self._subject)

        def grab(input: Input, x: float, y: float) -> Sent:
            input.buttons.clear()  # left over from an attempt that missed
            return input.move(x, y) + input.button_down("left")

        def carry(input: Input, x: float, y: float) -> Sent:
            mouse.move(x, y, steps=_DRAG_STEPS)
            return input.move(x, y)  # a drop needs a dragover after the dragenter

        with self._acting("drag", timeout) as waiter:
            actions.with_pointer(waiter, "click", grab, position=source_position)
            try:
                x, y = self._window.page().input.position
                mouse.move(x + _DRAG_STEPS, y + _DRAG_STEPS)  # the drag must begin before any scroll
                drop = target._subject.waiter(f"drop on {target._query}", timeout, acts=True)
                actions.with_pointer(drop, None, carry, position=target_position)
            finally:
                mouse.up()

    def fill(self, value: str, *, timeout: Timeout = None) -> None:
        """Replace the field's text, in one input event."""
        if not isinstance(value, str):
            raise TypeError(f"fill() takes text, not {type(value).__name__}.")

        def send(input: Input) -> Sent:
            return input.insert(value) if value else input.press(chord("Delete"))

        waiter = self._subject.waiter(f"fill {self._query}", timeout, acts=True)
        with self._test.step(waiter.doing) as step:
            if actions.with_focus(waiter, "fill", send, text=value).get("secret"):
                self._test.passwords.add(value)
            else:
                step.text = value if len(value) <= 1000 else f"{len(value)} characters"

    def clear(self, *, timeout: Timeout = None) -> None:
        """Empty the field."""
        self.fill("", timeout=timeout)

    def press(self, key: str, *, timeout: Timeout = None) -> None:
        """Focus the element, and press a key or a combination, such as "Enter" or "Control+Shift+p"."""
        with self._acting(f"press {key} in", timeout) as waiter:
            keys = chord(key)
            actions.with_focus(waiter, "focus", lambda input: input.press(keys))

    def type(self, text: str, *, timeout: Timeout = None) -> None:
        """Focus the element, and type text key by key. Existing text stays."""
        with self._acting("type in", timeout) as waiter:
            if text:
                send = partial(Input.type, character=text[0])
                if actions.with_focus(waiter, "focus", send).get("secret"):
                    self._test.passwords.add(text)
                Keyboard(self._subject).type(text[1:])

    def compose(self, text: str, *, keys: str = "", commit: bool = True, timeout: Timeout = None) -> None:
        """Enter text through an input method: show `keys` one by one, then `text`, and `commit` it."""
        first, *stages = [*(keys[:end] for end in range(1, len(keys) + 1)), text]
        keyboard = Keyboard(self._subject)
        with self._acting("compose in", timeout) as waiter:
            actions.with_focus(waiter, "focus", lambda input: input.compose(first))
            for stage in stages:
                keyboard.compose(stage)
            if commit:
                keyboard.commit()

    def focus(self, *, timeout: Timeout = None) -> None:
        """Give the element the keyboard focus."""
        with self._acting("focus", timeout) as waiter:
            waiter.until("focus")

    def blur(self, *, timeout: Timeout = None) -> None:
        """Take the keyboard focus away from the element."""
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
        """Select options of a `<select>`, and return their values. `value` matches a value or a label."""
        wanted = [{"value": one, "label": one} for one in _listed(value)]
        wanted += [{"label": one} for one in _listed(label)] + [{"index": one} for one in _listed(index)]
        with self._acting("select in", timeout) as waiter:
            return list(actions.with_focus(waiter, "select", lambda _: [], wanted=wanted)["chosen"])

    def set_input_files(self, files: Files, *, timeout: Timeout = None) -> None:
        """Select files in a file input, which may be hidden. An empty list clears it."""
        with self._acting("upload to", timeout) as waiter:
            place, element, about = waiter.element("files")
            FileChooser(FileInput(place.page, element, about["multiple"])).set_files(files)

    def scroll_into_view_if_needed(self, *, timeout: Timeout = None) -> None:
        """Scroll until the element is in the viewport."""
        with self._acting("scroll to", timeout) as waiter:
            waiter.until("reveal")
