"""`to_match_screenshot`: a still picture of the page or an element, held against its baseline."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from tiercel.config.healing import Screenshots
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import shown
from tiercel.core.validation import convert
from tiercel.ui import screenshots
from tiercel.ui.baselines import UPDATE
from tiercel.ui.connection import Wire
from tiercel.ui.errors import UiError, UiTimeout
from tiercel.ui.scope import Scope
from tiercel.ui.waiter import Place, Waiter
from tiercel.visual import marks
from tiercel.visual.difference import Difference, compare, read_image
from tiercel.visual.marks import Box

__tracebackhide__ = True

Masks = Sequence[Scope | Box]

_STILL_FOR_A_BASELINE = 0.3
"""In seconds. No baseline says what to wait for, so a pause between two changes must not pass for the end."""
_PLATFORMS = {"Win": "windows", "Mac": "macos"}


def _is_box(mask: object) -> bool:
    return isinstance(mask, tuple | list) and [isinstance(one, int | float) for one in mask] == [True] * 4


class Camera:
    def __init__(self, waiter: Waiter, masks: Masks, full_page: bool) -> None:
        self._masks = [masks] if isinstance(masks, Scope) else list(masks)
        for one in self._masks:
            if not (one._query.steps if isinstance(one, Scope) else _is_box(one)):
                raise TypeError(f"A mask is a locator or (x, y, width, height), not {one!r}.")
        self.waiter, self._full_page = waiter, full_page
        self.loading: str | None = None
        self.platform = "linux"

    def _in_every_frame(self, op: str) -> Iterator[Wire]:
        page = self.waiter.window.page()
        for frame in page.frames.all():
            if frame.isolated and (answer := self.waiter.ask(Place(page, frame, frame.isolated), op, ms=0)):
                yield answer["value"]

    def thaw(self) -> None:
        with suppress(UiError):
            list(self._in_every_frame("thaw"))

    def one_picture(self) -> bytes:
        """Once its fonts and images have loaded, or at the deadline."""
        try:
            for _ in self.waiter.deadline.attempts():
                picture = self.shoot()
                if not self.loading:
                    break
            return picture
        finally:
            self.thaw()

    def shoot(self) -> bytes:
        self.waiter.until("reveal" if self.waiter.query.steps else "frame")
        states = list(self._in_every_frame("freeze"))
        self.loading = next(
            filter(None, (state["loading"] for state in states)), None if states else "the page"
        )
        if states:
            self.platform = _PLATFORMS.get(states[0]["platform"][:3], "linux")
        if self.waiter.query.steps:
            picture = screenshots.of_element(self.waiter)
        else:
            picture = screenshots.of_page(self.waiter, self._full_page)
        return marks.stamped(self._masked(picture) if self._masks else picture)

    def _masked(self, picture: bytes) -> bytes:
        left, top, width = self._view()
        boxes = [mask for mask in self._masks if not isinstance(mask, Scope)]
        for locator in (mask for mask in self._masks if isinstance(mask, Scope)):
            finder = Waiter(self.waiter.window, locator._query, f"mask {locator._query}", 0, heals=False)
            found = screenshots.boxes_in_window(finder)
            boxes += [(box["x"] - left, box["y"] - top, box["width"], box["height"]) for box in found]
        return marks.masked(picture, boxes, width)

    def _view(self) -> tuple[float, float, float]:
        """Where the picture begins in the window, and its width."""
        if self.waiter.query.steps and (box := screenshots.box_in_window(self.waiter)):
            return box["x"], box["y"], box["width"]
        place, view = self.waiter.until("view")
        if not self._full_page:
            return 0, 0, view["width"]
        return -view["x"], -view["y"], place.page.call("Page.getLayoutMetrics")["cssContentSize"]["width"]


class Snapshot:
    """`changes` are the settings that the call overrides."""

    def __init__(self, camera: Camera, changes: dict[str, object]) -> None:
        if not (baselines := camera.waiter.window.visit.looks.baselines):
            raise UsageError(
                "to_match_screenshot() keeps baselines beside a test, so it needs the ui fixture."
            )
        given = {name: value for name, value in changes.items() if value is not None}
        self._settings = convert(
            structs.asdict(baselines.settings) | given, Screenshots, "to_match_screenshot()"
        )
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
            raise UiTimeout(f"{heading}{self._restless(earlier, shot, expected, path)}")
        if may_write:
            baselines.updates[path] = shot
        elif not expected:
            actual = waiter.window.visit.evidence.write_bytes(f"{path.stem}-actual.png", shot)
            raise Unproven(
                f"There is no baseline {shown(path)}.\n"
                f"Look at {shown(actual)}. If it is right, run pytest with {UPDATE}."
            )
        else:
            difference = self._compare(expected, shot, path)
            raise UiTimeout(
                f"{heading}Expected {waiter.query} to match {shown(path)} within {waiter.deadline}.\n"
                f"{self._kept(difference, path)}\nIf the change is meant, run pytest with {UPDATE}."
            )

    def _restless(self, earlier: bytes, shot: bytes, expected: bytes | None, path: Path) -> str:
        camera = self._camera
        why = (
            f"{camera.loading} is still loading." if camera.loading else "it keeps changing. Mask what moves."
        )
        lines = [f"Expected {camera.waiter.query} to hold still within {camera.waiter.deadline}, but {why}"]
        if expected:
            lines += [f"Against {shown(path)}:", self._kept(self._compare(expected, shot, path), path)]
        if (motion := self._compare(earlier, shot, path)).pixels:
            told = motion.told(self._settings.allow_pixels) if expected else self._kept(motion, path)
            lines += ["Between the last two pictures:", told]
        return "\n".join(lines)

    def _kept(self, difference: Difference, path: Path) -> str:
        files = difference.keep(self._camera.waiter.window.visit.evidence, f"{path.stem[-40:]}-")
        titles = ("Expected", "Actual", "Difference")
        lines = (f"{title}: {shown(file)}" for title, file in zip(titles, files, strict=True))
        return "\n".join([difference.told(self._settings.allow_pixels), *lines])
