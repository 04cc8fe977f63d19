"""The `[agent.NAME]` table."""

from tiercel.core.config.tables import Runnable


class Agent(Runnable, frozen=True):
    """An ACP agent under test."""
