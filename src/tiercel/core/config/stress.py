"""The `[stress.NAME]` table."""

from tiercel.core.config.tables import Runnable


class Stress(Runnable, frozen=True):
    """A command to put under load."""
