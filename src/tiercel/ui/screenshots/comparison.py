"""`to_match_screenshot`: takes a stable screenshot, and compares it with its baseline."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from tiercel.config.healing import Screenshots
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import shown
from tiercel.core.validation import convert
from tiercel.ui.automation.queries import Query
from tiercel.ui.automation.waiter import Place, Waiter
from tiercel.ui.errors import UiError, UiTimeout
from tiercel.ui.js import Json
from tiercel.ui.screenshots import capture
from tiercel.ui.screenshots.baselines import UPDATE, Baselines
from tiercel.visual import marks
from tiercel.visual.difference import Difference, compare, read_image
from tiercel.visual.marks import Box

__tracebackhide__ = True

_STILL_FOR_A_BASELINE = 0.3
"""In seconds. With no baseline to wait for, a pause between two changes must not be mistaken for the end."""
_CHANGING = "it keeps changing. Mask what moves."
_PLATFORMS = {"Win": "windows", "Mac": "macos"}


def _is_box(mask: object) -> bool:
    return isinstance(mask, tuple | list) and [isinstance(one, int | float) for one in mask] == [True] * 4


class Camera:
    """Takes screenshots with animations frozen and masks applied."""

    def __init__(self, waiter: Waiter, masks: Sequence[Query | Box], full_page: bool) -> None:
        for one in masks:
            if not (one.steps if isinstance(one, Query) else _is_box(one)):
                raise TypeError(f"A mask is a locator or (x, y, width, height), not {one!s}.")
        self.waiter, self._masks, self._full_page = waiter, masks, full_page
        self.loading: str | None = None
        self.platform = "linux"
        self.freezing: Json = {}
        """The options of `freeze` in `js/world/freezing.js`."""
        self.whole_pixels, self.mask_color = False, marks.MASK

    def _in_every_frame(self, op: str) -> Iterator[Json]:
        page = self.waiter.window.page()
        for frame in page.frames():
            place = frame.isolated and Place(page, frame, frame.isolated)
            if place and (answer := self.waiter.ask(place, op, ms=0, **self.freezing)):
                yield answer["value"]

    def thaw(self) -> None:
        """Undo the freezing."""
        with suppress(UiError):
            list(self._in_every_frame("thaw"))

    def one_picture(self) -> bytes:
        """One screenshot, once fonts and images have loaded, or at the deadline."""
        try:
            for _ in self.waiter.deadline.attempts():
                picture = self.shoot()
                if not self.loading:
                    break
            return picture
        finally:
            self.thaw()

    def shoot(self) -> bytes:
        """Freeze the page and take a screenshot."""
        self.freeze()
        return marks.stamped(self.capture())

    def freeze(self) -> None:
        """Freeze every frame, and set `loading` to anything that has not loaded yet."""
        self.waiter.until("reveal" if self.waiter.query.steps else "frame")
        states = list(self._in_every_frame("freeze"))
        loading = filter(None, (state["loading"] for state in states))
        self.loading = next(loading, None if states else "the page")
        if states:
            self.platform = _PLATFORMS.get(states[0]["platform"][:3], "linux")

    def capture(self) -> bytes:
        """A PNG with the masks applied."""
        if self.waiter.query.steps:
            picture = capture.of_element(self.waiter, whole_pixels=self.whole_pixels)
        else:
            picture = capture.of_page(self.waiter, self._full_page)
        return self._masked(picture) if self._masks else picture

    def _masked(self, picture: bytes) -> bytes:
        left, top, width = self.view()
        boxes = [mask for mask in self._masks if not isinstance(mask, Query)]
        for query in (mask for mask in self._masks if isinstance(mask, Query)):
            finder = Waiter(self.waiter.window, query, f"mask {query}", 0)
            found = capture.boxes_in_window(finder)
            boxes += [(box["x"] - left, box["y"] - top, box["width"], box["height"]) for box in found]
        return marks.masked(picture, boxes, width, self.mask_color)

    def view(self) -> tuple[float, float, float]:
        """The screenshot's top left corner in the window, and its width."""
        if self.waiter.query.steps and (box := capture.box_in_window(self.waiter)):
            box = capture.enclosing(box) if self.whole_pixels else box
            return box["x"], box["y"], box["width"]
        place, view = self.waiter.until("view")
        if not self._full_page:
            return 0, 0, view["width"]
        return -view["x"], -view["y"], place.page.layout()[1].width


class Comparison:
    """One assertion. `changes` are the settings that the call overrides."""

    def __init__(self, camera: Camera, baselines: Baselines, changes: Mapping[str, object]) -> None:
        given = {name: value for name, value in changes.items() if value is not None}
        settings = structs.asdict(baselines.settings) | given
        self._settings = convert(settings, Screenshots, "to_match_screenshot()")
        self._camera, self._baselines = camera, baselines

    def _compare(self, expected: bytes, actual: bytes, path: Path) -> Difference:
        return compare(expected, actual, self._settings.color_distance, (shown(path), "the screenshot"))

    def _is_same(self, expected: bytes, actual: bytes, path: Path) -> bool:
        return self._compare(expected, actual, path).is_within(self._settings.allow_pixels)

    def _baseline(self, path: Path) -> bytes | None:
        if path in self._baselines.updates or not path.exists():
            return self._baselines.updates.get(path)
        try:
            marks.check_stamp(data := read_image(path), shown(path))
            compare(data, data, names=(shown(path), ""))
        except UsageError:
            if self._baselines.update:
                return None
            raise
        return data

    def check(self, name: str | None, heading: str) -> None:
        """Retry until the screenshot is stable and matches, or update the baseline if that was requested."""
        try:
            self._check(name, heading)
        finally:
            self._camera.thaw()

    def _check(self, name: str | None, heading: str) -> None:
        camera, waiter, baselines = self._camera, self._camera.waiter, self._baselines
        earlier = shot = camera.shoot()
        path = baselines.claim(name, camera.platform)
        expected = self._baseline(path)
        may_write = baselines.update and path not in baselines.updates
        since, judged, is_still = time.monotonic(), b"", False
        while True:
            is_last = waiter.deadline.expired
            earlier, was_loading, shot = shot, camera.loading, camera.shoot()
            is_still = not (was_loading or camera.loading) and self._is_same(earlier, shot, path)
            if not is_still:
                since = time.monotonic()
            elif expected and shot != judged and self._is_same(expected, judged := shot, path):
                return
            is_settled = is_still and time.monotonic() - since >= _STILL_FOR_A_BASELINE
            if is_last or (is_settled and (may_write or not expected)):
                break
        if not is_still:
            raise UiTimeout(f"{heading}{self._unstable(earlier, shot, expected, path)}")
        if may_write:
            baselines.updates[path] = shot
        elif not expected:
            actual = waiter.window.test.evidence.write_bytes(f"{path.stem}-actual.png", shot)
            raise Unproven(
                f"There is no baseline {shown(path)}.\n"
                f"Look at {shown(actual)}. If it is right, run pytest with {UPDATE}."
            )
        else:
            difference = self._compare(expected, shot, path)
            raise UiTimeout(
                f"{heading}Expected {waiter.query} to match {shown(path)} within {waiter.deadline}.\n"
                f"{self._saved(difference, path)}\nIf the change is intended, run pytest with {UPDATE}."
            )

    def _unstable(self, earlier: bytes, shot: bytes, expected: bytes | None, path: Path) -> str:
        camera = self._camera
        why = f"{camera.loading} is still loading." if camera.loading else _CHANGING
        lines = [f"Expected {camera.waiter.query} to be stable within {camera.waiter.deadline}, but {why}"]
        if expected:
            lines += [f"Compared with {shown(path)}:", self._saved(self._compare(expected, shot, path), path)]
        if (motion := self._compare(earlier, shot, path)).pixels:
            told = motion.told(self._settings.allow_pixels) if expected else self._saved(motion, path)
            lines += ["Between the last two screenshots:", told]
        return "\n".join(lines)

    def _saved(self, difference: Difference, path: Path) -> str:
        files = difference.keep(self._camera.waiter.window.test.evidence, f"{path.stem[-40:]}-")
        titles = ("Expected", "Actual", "Difference")
        lines = (f"{title}: {shown(file)}" for title, file in zip(titles, files, strict=True))
        return "\n".join([difference.told(self._settings.allow_pixels), *lines])
