"""What a locator can read from its elements."""

from pathlib import Path
from typing import Any, Literal, cast, get_args

from tiercel.ui.api.assertions import LocatorAssertions, results
from tiercel.ui.api.subject import Bound
from tiercel.ui.automation import script
from tiercel.ui.automation.waiter import NOTHING, Waiter
from tiercel.ui.screenshots import capture
from tiercel.ui.state.current_test import Timeout

__tracebackhide__ = True

State = Literal["visible", "hidden", "attached", "detached"]


class Reads(Bound):
    """Most reads wait only for the element to exist. To wait for a value, use `expect`."""

    def _waiter(self, verb: str, timeout: Timeout) -> Waiter:
        return self._subject.waiter(f"{verb} {self._query}", timeout)

    def _read(self, probe: str, timeout: Timeout, argument: str | None = None) -> Any:
        waiter = self._waiter("read", timeout)
        for seen in waiter.watch(probe, argument):
            if seen.count:
                return seen.value
            waiter.log = waiter.log or [NOTHING]
        raise waiter.timeout()

    def _glance(self, probe: str, *, every: bool = False) -> Any:
        return self._subject.waiter(f"read {self._query}", heals=False).glance(probe, every=every)

    def count(self) -> int:
        """The number of matches now. It does not wait."""
        return int(self._glance("count", every=True))

    def all_text_contents(self) -> list[str]:
        """The `textContent` of each match. It does not wait."""
        return list(self._glance("textContent", every=True))

    def all_inner_texts(self) -> list[str]:
        """The `innerText` of each match. It does not wait."""
        return list(self._glance("innerText", every=True))

    def is_visible(self) -> bool:
        """Whether the element exists, has a box and is not `visibility: hidden`. It does not wait."""
        return bool(self._glance("visible"))

    def is_hidden(self) -> bool:
        """Whether the element is missing or not visible. It does not wait."""
        return not self.is_visible()

    def is_enabled(self, *, timeout: Timeout = None) -> bool:
        """Whether the element is not disabled, whether natively, by a fieldset or by `aria-disabled`."""
        return bool(self._read("enabled", timeout))

    def is_disabled(self, *, timeout: Timeout = None) -> bool:
        """The opposite of `is_enabled`."""
        return not self.is_enabled(timeout=timeout)

    def is_editable(self, *, timeout: Timeout = None) -> bool:
        """Whether the element is enabled and not read-only."""
        return bool(self._read("editable", timeout))

    def is_checked(self, *, timeout: Timeout = None) -> bool:
        """Whether a checkbox, radio button or switch is checked. A mixed state is not."""
        return self._read("checked", timeout) is True

    def text_content(self, *, timeout: Timeout = None) -> str:
        """The element's `textContent`, which includes hidden text."""
        return str(self._read("textContent", timeout))

    def inner_text(self, *, timeout: Timeout = None) -> str:
        """The element's `innerText`, which is its text as rendered."""
        return str(self._read("innerText", timeout))

    def inner_html(self, *, timeout: Timeout = None) -> str:
        """The HTML inside the element."""
        return str(self._read("html", timeout))

    def input_value(self, *, timeout: Timeout = None) -> str:
        """The current value of an input, a textarea or a select."""
        return str(self._read("value", timeout))

    def get_attribute(self, name: str, *, timeout: Timeout = None) -> str | None:
        """The attribute's value, or None if the element does not have it."""
        return cast(str | None, self._read("attribute", timeout, name))

    def aria_snapshot(self, *, depth: int | None = None, timeout: Timeout = None) -> str:
        """The accessibility tree as text, in the form that `to_match_aria_snapshot` takes."""
        from tiercel.ui.aria import snapshots

        return snapshots.render(self._read("aria" if self._query.steps else "pageAria", timeout), depth)

    def bounding_box(self, *, timeout: Timeout = None) -> dict[str, float] | None:
        """The element's x, y, width and height in the window, or None if it is not visible."""
        return capture.box_in_window(self._waiter("measure", timeout))

    def js(self, function: str, *args: object, timeout: Timeout = None) -> Any:
        """Call a function with the element and then `args`, as `ui.js` does."""
        with self._test.step(f"js on {self._query}: {script.title(function)}"):
            return script.run_on_element(self._waiter("run a script on", timeout), function, args)

    def wait_for_function(self, function: str, *args: object, timeout: Timeout = None) -> None:
        """Wait until a function of the element and then `args` returns a truthy value."""
        waiter = self._waiter(f"get a truthy value from {script.title(function)} on", timeout)
        truth = f"async (...args) => Boolean(await ({function.rstrip().removesuffix(';')}\n)(...args))"
        with self._test.step(f"wait on {self._query} for {script.title(function)}"):
            for seen in results(waiter, truth, *args):
                if seen.value:
                    return
                waiter.log = waiter.log or ([] if seen.count else [NOTHING])
            raise waiter.timeout()

    def screenshot(self, path: str | Path | None = None, *, timeout: Timeout = None) -> bytes:
        """Take a PNG of the element, and save it to `path` if that is given."""
        with self._test.step(f"screenshot {self._query}"):
            return capture.save(capture.of_element(self._waiter("take a screenshot of", timeout)), path)

    def wait_for(self, *, state: State = "visible", timeout: Timeout = None) -> None:
        """Wait until the element is in this state."""
        if state not in get_args(State):
            raise ValueError(f'The state is "visible", "hidden", "attached" or "detached", not {state!r}.')
        assertions = LocatorAssertions(self._subject, negated=state in ("hidden", "detached"))
        (assertions.to_be_attached if state.endswith("tached") else assertions.to_be_visible)(timeout=timeout)
