"""The `[host.NAME]` and `[artifact.NAME]` tables."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from tiercel.config.tables import Command, Duration, Size, Table

Text = Annotated[str, Meta(min_length=1)]


class Rdp(Table, frozen=True):
    """How to sign in to the host's remote desktop, which is reached through the ssh connection."""

    user: str
    """The user whose desktop it is."""
    password_variable: str
    """The name of the environment variable that holds the password."""
    port: Annotated[int, Meta(ge=1, le=65535)] = 3389
    """The port on the host."""
    size: Size = "1400x900"
    """Of the desktop."""


class Host(Table, frozen=True):
    """Another machine. A name that your ssh config knows needs no table."""

    address: str | None = None
    """What to give to ssh, such as "tester@10.0.0.5". The default is the table's name."""
    ssh_config: str | None = None
    """An ssh config file to use instead of your own."""
    os: Literal["posix", "windows"] = "posix"
    """Decides between sh and PowerShell."""
    python: str = "python3"
    """Its Python, which only pytest layers and {python} need."""
    link_timeout: Duration = "20s"
    """After this much silence the link counts as lost, and the host ends all that we started."""
    rdp: Rdp | None = None
    """For screenshots of its whole desktop."""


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
        if not (
            self.contains or self.lacks or self.lacks_bridge or self.sources or self.version or self.deployed
        ):
            raise ValueError(
                "asks for nothing. Add contains, lacks, lacks_bridge, sources, version or deployed."
            )
        if self.deployed and (self.deployed.path is None) == (self.deployed.url is None):
            raise ValueError('deployed needs either "path" or "url".')
