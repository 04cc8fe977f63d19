"""The `[ui]` table."""

from tiercel.core.config.tables import Table


class Ui(Table, frozen=True):
    """The browser or window that the `ui` fixture drives."""
