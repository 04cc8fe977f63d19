"""The `[healing]` and `[screenshots]` tables."""

from tiercel.core.config.tables import Table


class Healing(Table, frozen=True):
    """What `ui.find` may do when its selector matches nothing."""


class Screenshots(Table, frozen=True):
    """How screenshots are compared with their baselines."""
