"""The `[agent.NAME]` table."""

from typing import Any, Literal

from tiercel.config.tables import Duration, Runnable, Table

ToolKind = Literal["read", "write", "shell", "plan"]


class ToolUse(Table, frozen=True):
    """How the mock LLM server calls one of the agent's tools."""

    name: str
    """The tool."""
    arguments: dict[str, Any] | None = None
    """Its arguments, with {path}, {text} or {command} in them. The default comes from the tool's schema."""


class Tools(Table, frozen=True):
    """The tools that `acp check` makes the agent use: each a name, or a table."""

    read: str | ToolUse | None = None
    """Reads the file {path}."""
    write: str | ToolUse | None = None
    """Writes {text} to the file {path}."""
    shell: str | ToolUse | None = None
    """Runs the shell line {command}."""
    plan: str | None = None
    """Sets the plan, or the list of things to do."""


class Agent(Runnable, frozen=True):
    """An ACP agent under test."""

    timeout: Duration = "30s"
    """How long it may take to start, and to finish a turn."""
    authenticate: str | None = None
    """The id of a login method to call when the agent demands a login."""
    tools: Tools = Tools()
    """The default is to pick from the tools that the agent offers to its model, by their schemas."""
