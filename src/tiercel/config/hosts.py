"""The `[host.NAME]` table."""

from typing import Literal

from tiercel.config.tables import Duration, Port, Size, Table


class Rdp(Table, frozen=True):
    """How to sign in to the host's remote desktop, which is reached through the ssh connection."""

    user: str
    """The user whose desktop it is."""
    password_variable: str
    """The name of the environment variable that holds the password."""
    port: Port = 3389
    """The port on the host."""
    size: Size = "1400x900"
    """The size of the desktop."""


class Host(Table, frozen=True):
    """Another machine. A name that your ssh config knows needs no table."""

    address: str | None = None
    """What to give to ssh, such as "tester@10.0.0.5". The default is the table's name."""
    ssh_config: str | None = None
    """An ssh config file to use instead of your own."""
    os: Literal["posix", "windows"] = "posix"
    """The host's operating system, which decides between sh and PowerShell."""
    python: str = "python3"
    """Its Python, which only pytest layers and {python} need."""
    link_timeout: Duration = "20s"
    """With no answer for this long, the connection counts as lost, and the host ends all our processes."""
    share_connection: bool = True
    """Do all work over one ssh connection. On a Windows machine, ssh cannot, and this is ignored."""
    rdp: Rdp | None = None
    """For screenshots of its whole desktop."""
