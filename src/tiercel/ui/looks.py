"""What a test lends its `ui` for healing, screenshots and a vision model's advice."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tiercel.ui.baselines import Baselines
    from tiercel.ui.healing.healer import Healer


class Looks(Struct, frozen=True):
    healer: "Healer | None" = None
    baselines: "Baselines | None" = None
    advise: Callable[[Callable[[], bytes], str], None] | None = None
    """Takes what makes a picture and a question about it, and records an advisory check."""
