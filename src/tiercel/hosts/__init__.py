"""Where commands run: on this machine, or on another through the system's OpenSSH."""

from tiercel.config import Config
from tiercel.hosts.place import Place


def open_place(config: Config, host: str | None, *, keep: bool = False) -> Place:
    """A new private folder on that host, or on this machine for None. `keep` is as for `Connection`."""
    if host is None:
        return Place(config)
    from tiercel.hosts.remote import RemotePlace

    return RemotePlace(config, host, keep=keep)
