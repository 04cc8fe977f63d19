"""The `[judge]` table."""

from tiercel.core.config.tables import Table


class Judge(Table, frozen=True):
    """The model that judges pictures and text."""
