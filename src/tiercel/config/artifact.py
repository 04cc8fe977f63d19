"""The `[artifact.NAME]` table."""

from typing import Any

from tiercel.config.tables import Command, Table, Text


class Version(Table, frozen=True):
    """The version that an artifact must report."""

    equals: Text
    """A whole word of what it prints, such as "2.1.0" or "{git.short}"."""
    run: Command = ("{path}", "--version")
    """The command that prints it."""


class Deployed(Table, frozen=True):
    """Where a copy of an artifact is in use."""

    path: str | None = None
    """The file, on `host` or on this machine."""
    host: str | None = None
    """The machine that has it."""
    url: str | None = None
    """Instead of `path`: where it is served."""


class Artifact(Table, frozen=True):
    """Something that was built, and what must be true of it."""

    path: Text
    """A file, a folder or a pattern, relative to tiercel.toml."""
    contains: tuple[Text, ...] = ()
    """Each of these strings is in one of its files."""
    lacks: tuple[Text, ...] = ()
    """None of these strings is in any of its files."""
    lacks_bridge: bool = False
    """Tiercel's debug bridge is in none of its files."""
    sources: tuple[Text, ...] = ()
    """Patterns of the files that it must not be older than."""
    version: Text | Version | None = None
    """What `{path} --version` must print."""
    deployed: Deployed | None = None
    """A copy that must have the same hash."""

    def commands_by_key(self) -> dict[str, Command | None]:
        """The command that prints its version, if that is set."""
        return {"version.run": self.version.run} if isinstance(self.version, Version) else {}

    def check(self, config: Any) -> None:
        """Require at least one check, and one location for a deployed copy."""
        if not (
            self.contains or self.lacks or self.lacks_bridge or self.sources or self.version or self.deployed
        ):
            raise ValueError(
                "has nothing to check. Add contains, lacks, lacks_bridge, sources, version or deployed."
            )
        if self.deployed and (self.deployed.path is None) == (self.deployed.url is None):
            raise ValueError('deployed needs either "path" or "url".')
