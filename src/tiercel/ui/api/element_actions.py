"""The actions of a locator."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, TypedDict, Unpack

from tiercel.ui.api.devices import Keyboard, LooseKeyboard, Mouse, delay_seconds, input_step
from tiercel.ui.api.subject import Bound
from tiercel.ui.api.uploads import FileChooser, Files, payloads, synthetic
from tiercel.ui.automation import actions, script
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

_DRAG_START = 5
"""A drag begins once the mouse has moved this many pixels."""
_APPROACH = 4
"""By default a drag jumps to this many pixels from its target, and goes on pixel by pixel."""


class Aim(TypedDict, total=False):
    """The options of every pointer action. A `trial` waits for the element, and only moves the mouse."""

    modifiers: Sequence[str] | None
    position: Offset | None
    force: bool
    trial: bool
    scroll: Literal["auto", "none"]
    timeout: Timeout


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if isinstance(given, str | int) else list(given)


class Actions(Bound):
    """Each action needs exactly one element, and waits until a user could do the same."""

    _loose = False
    """Whether to follow Playwright where it checks less, or puts the caret elsewhere."""

    @contextmanager
    def _acting(self, verb: str, timeout: Timeout) -> Iterator[Waiter]:
        waiter = self._subject.waiter(f"{verb} {self._query}", timeout, acts=True)
        with input_step(self._window, waiter.doing):
            yield waiter

    def _point(
        self,
        waiter: Waiter,
        kind: str | None,
        send: Callable[[Input, float, float], Sent],
        aim: Aim,
        **more: Any,
    ) -> bool:
        if unknown := aim.keys() - Aim.__optional_keys__:
            raise TypeError(f"The action got an unexpected keyword argument '{min(unknown)}'")
        names = aim.get("modifiers")
        modifiers = None if names is None else [look_up(name, self._loose) for name in names]

        def modified(input: Input, x: float, y: float) -> Sent:
            return input.holding(
                modifiers, lambda: input.move(x, y) if aim.get("trial") else send(input, x, y)
            )

        fields = {key: aim.get(key) for key in ("position", "force", "trial", "scroll")}
        return actions.with_pointer(waiter, kind, modified, loose=self._loose, **fields, **more)

    def click(
        self,
        *,
        button: Button = "left",
        click_count: int = 1,
        delay: Timeout = None,
        steps: int = 1,
        **aim: Unpack[Aim],
    ) -> None:
        """Click the element once it is visible, enabled, stable and uncovered. `force` needs it only to be
        visible."""
        send = partial(Input.click, button=button, count=click_count, delay=delay_seconds(delay), steps=steps)
        verb = "double-click" if click_count == 2 else "click" if button == "left" else f"{button}-click"
        with self._acting(verb, aim.get("timeout")) as waiter:
            self._point(waiter, "click", send, aim)

    def dblclick(self, /, **options: Any) -> None:
        """Double-click the element. It takes the options of `click`."""
        self.click(click_count=2, **options)

    def right_click(self, /, **options: Any) -> None:
        """Click the element with the right button. It takes the options of `click`."""
        self.click(button="right", **options)

    def hover(self, **aim: Unpack[Aim]) -> None:
        """Move the mouse over the element, which may be disabled."""
        with self._acting("hover over", aim.get("timeout")) as waiter:
            self._point(waiter, "hover", Input.glide, aim)

    def tap(self, **aim: Unpack[Aim]) -> None:
        """Tap the element, on a page that has a touchscreen. It waits as `click` does."""
        with self._acting("tap", aim.get("timeout")) as waiter:
            self._point(waiter, "tap", lambda input, x, y: input.tap(x, y), aim)

    def set_checked(self, checked: bool, **aim: Unpack[Aim]) -> None:
        """Click a checkbox, radio button or switch unless it is already in this state, and verify the
        result."""
        send = partial(Input.click, button="left", count=1)
        with self._acting("check" if checked else "uncheck", aim.get("timeout")) as waiter:
            page = self._window.page()
            documents = page.main.documents
            clicked = self._point(waiter, "click", send, aim, checked=checked) and not aim.get("trial")
            if not clicked or self._test.modals.open or page.main.documents != documents:
                return
            # A checked item may disappear, as in a to-do list.
            if not any(seen.value == checked or not seen.count for seen in waiter.watch("checked")):
                raise UiError(f"Could not {waiter.doing}: a click did not change its state.")

    def check(self, **aim: Unpack[Aim]) -> None:
        """Make sure that a checkbox, radio button or switch is checked."""
        self.set_checked(True, **aim)

    def uncheck(self, **aim: Unpack[Aim]) -> None:
        """Make sure that a checkbox or switch is unchecked."""
        self.set_checked(False, **aim)

    def drag_to(
        self,
        target: Bound,
        *,
        source_position: Offset | None = None,
        target_position: Offset | None = None,
        steps: int | None = None,
        force: bool = False,
        trial: bool = False,
        scroll: Literal["auto", "none"] = "auto",
        timeout: Timeout = None,
    ) -> None:
        """Drag the element onto another locator with the mouse. This works for HTML and custom drag and
        drop."""
        mouse, aim = Mouse(self._subject), Aim(force=force, trial=trial, scroll=scroll)

        def grab(input: Input, x: float, y: float) -> Sent:
            input.buttons.clear()  # left over from an attempt that missed
            return input.move(x, y) + input.button_down("left")

        def carry(input: Input, x: float, y: float) -> Sent:
            # Some libraries need several moves. Make them at the target: a sortable list that is crossed on
            # the way starts to reorder, and ignores the target meanwhile.
            sent = [] if steps else input.pause(input.move(x - _APPROACH, y), 0)
            # A drop needs a dragover after the dragenter.
            return sent + input.pause(input.glide(x, y, steps or _APPROACH), 0) + input.move(x, y)

        with self._acting("drag", timeout) as waiter:
            drop = partial(target._subject.waiter, f"drop on {target._query}", timeout, acts=True)
            if place := (early := drop()).place():
                early.ask(place, "beforeDrag")
            self._point(waiter, "click", grab, aim | {"position": source_position})
            if trial:
                self._point(drop(), None, carry, aim | {"position": target_position})
                return
            try:
                x, y = self._window.page().input.position
                mouse.move(x + _DRAG_START, y + _DRAG_START)  # the drag must begin before any scroll
                self._point(drop(), None, carry, aim | {"position": target_position})
            finally:
                mouse.up()

    def drop(
        self, payload: Mapping[str, Any], *, position: Offset | None = None, timeout: Timeout = None
    ) -> None:
        """Drop `{"files": ...}` or `{"data": {type: text}}` from outside the browser onto the element."""
        content = payloads(payload.get("files", [])), payload.get("data", {})
        with self._acting("drop on", timeout) as waiter:
            _, at = waiter.until("point", position=position)
            if not script.run_on_element(waiter, synthetic("drop"), (*content, at["x"], at["y"])):
                raise UiError(f"Could not {waiter.doing}: it did not accept the drop in a dragover handler.")

    def dispatch_event(
        self, type: str, event_init: Mapping[str, Any] | None = None, *, timeout: Timeout = None
    ) -> None:
        """Dispatch an untrusted event, whether or not a user could. It bubbles, unless you say otherwise."""
        with self._acting(f"dispatch {type} to", timeout) as waiter:
            script.run_on_element(waiter, synthetic("dispatch"), (type, event_init or {}))

    def fill(self, value: str, *, force: bool = False, timeout: Timeout = None) -> None:
        """Replace the field's text, in one input event."""
        if not isinstance(value, str):
            raise TypeError(f"fill() takes text, not {type(value).__name__}.")

        def send(input: Input) -> Sent:
            return input.insert(value) if value else input.press(chord("Delete"))

        waiter = self._subject.waiter(f"fill {self._query}", timeout, acts=True)
        with input_step(self._window, waiter.doing) as step:
            if "password" in str(self._query).lower():  # if it is not found, nothing else tells us
                vars(step)["password"] = value
            about = actions.with_focus(waiter, "fill", send, text=value, force=force, loose=self._loose)
            if about.get("secret"):
                self._test.passwords.add(value)
            else:
                step.text = value if len(value) <= 1000 else f"{len(value)} characters"

    def clear(self, *, force: bool = False, timeout: Timeout = None) -> None:
        """Empty the field."""
        self.fill("", force=force, timeout=timeout)

    def press(self, key: str, *, delay: Timeout = None, timeout: Timeout = None) -> None:
        """Focus the element, and press a key or a combination, such as "Enter" or "Control+Shift+p"."""
        with self._acting(f"press {key} in", timeout) as waiter:
            keys, seconds = chord(key, self._loose), delay_seconds(delay)
            actions.with_focus(waiter, "focus", lambda input: input.press(keys, seconds), loose=self._loose)

    def type(self, text: str, *, delay: Timeout = None, timeout: Timeout = None) -> None:
        """Focus the element, and type text key by key. Existing text stays."""
        with self._acting("type in", timeout) as waiter:
            if text:
                send = partial(Input.type, character=text[0], delay=delay_seconds(delay), loose=self._loose)
                if actions.with_focus(waiter, "focus", send, loose=self._loose).get("secret"):
                    self._test.passwords.add(text)
                (LooseKeyboard if self._loose else Keyboard)(self._subject)._type(text[1:], delay)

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
            waiter.until("focus", loose=self._loose)

    def blur(self, *, timeout: Timeout = None) -> None:
        """Take the keyboard focus away from the element."""
        with self._acting("blur", timeout) as waiter:
            waiter.until("blur")

    def select_text(self, *, force: bool = False, timeout: Timeout = None) -> None:
        """Select all of the element's text."""
        with self._acting("select the text of", timeout) as waiter:
            waiter.until("selectText", force=force)

    def select_option(
        self,
        value: Options = None,
        *,
        label: Options = None,
        index: int | Sequence[int] | None = None,
        force: bool = False,
        timeout: Timeout = None,
    ) -> list[str]:
        """Select options of a `<select>`, and return their values. `value` matches a value or a label."""
        wanted = [{"value": one, "label": one} for one in _listed(value)]
        wanted += [{"label": one} for one in _listed(label)] + [{"index": one} for one in _listed(index)]
        with self._acting("select in", timeout) as waiter:
            fields = {"wanted": wanted, "force": force, "loose": self._loose}
            return list(actions.with_focus(waiter, "select", lambda _: [], **fields)["chosen"])

    def set_input_files(self, files: Files, *, timeout: Timeout = None) -> None:
        """Select files in a file input, which may be hidden. An empty list clears it."""
        with self._acting("upload to", timeout) as waiter:
            if not self._loose:
                waiter.until("usable", needs={"enabled": True})
            place, element, about = waiter.element("files")
            FileChooser(FileInput(place.page, element, about["multiple"])).set_files(files)

    def scroll_into_view_if_needed(self, *, timeout: Timeout = None) -> None:
        """Scroll until the element is in the viewport."""
        with self._acting("scroll to", timeout) as waiter:
            waiter.until("reveal", loose=self._loose)
