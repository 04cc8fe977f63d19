"""The `[cli.NAME]` table."""

from tiercel.core.config.tables import Runnable


class Program(Runnable, frozen=True):
    """A command-line program under test."""
