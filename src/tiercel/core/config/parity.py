"""The `[parity]` table."""

from tiercel.core.config.tables import Table


class Parity(Table, frozen=True):
    """Two versions of an LLM gateway, to be compared."""
