"""The `[healing]` and `[screenshots]` tables."""

from typing import Annotated, Literal

from msgspec import Meta

from tiercel.config.tables import Table

COLOR_DISTANCE = 0.02
"""Five steps of grey out of 255 pass, and six do not."""


class Healing(Table, frozen=True):
    """What `ui.find` may do when its selector matches nothing."""

    enabled: bool = True
    """With false, nothing heals and nothing is remembered."""
    accept: Literal["spelling", "all"] = "spelling"
    """Which healed selectors still let a test pass. Others leave it unproven until the patch is applied."""
    memory: bool = True
    """Remember each described element in __locators__, beside its test, whenever the test passes."""
    judge: bool = False
    """As a last resort, let the model of [judge] choose among the nearest candidates."""


class Screenshots(Table, frozen=True):
    """How screenshots are compared with their baselines."""

    color_distance: Annotated[float, Meta(ge=0, le=1)] = COLOR_DISTANCE
    """How far one pixel's colour may be off before it counts as different: 0 is exact, 1 is anything."""
    allow_pixels: Annotated[int, Meta(ge=0)] = 0
    """How many pixels may be different."""
    platform: Annotated[str, Meta(pattern=r"^[\w-]+$", examples=["linux-docker"])] | None = None
    """Names the set of baselines. The default is "linux", "macos" or "windows", by where the page runs."""
