"""A private folder on some machine, with all that a layer or a service needs to run there."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from tiercel.config import Config
from tiercel.core.files import sha256_of
from tiercel.hosts.ports import free_port, is_open
from tiercel.process import environment, scratch
from tiercel.process.platform.short_paths import short
from tiercel.process.supervised import Process, Stream
from tiercel.shell.commands import NATIVE, Shell
from tiercel.shell.placeholders import Values

if TYPE_CHECKING:
    from tiercel.hosts.remote_process import RemoteProcess

Started: TypeAlias = "Process | RemoteProcess"
"""A command on any machine."""


class Location(Struct, frozen=True):
    """A file that any process of ours can read, on this machine or through a command."""

    path: str
    command: tuple[str, ...] = ()

    def read(self) -> bytes:
        """The file's present content."""
        if not self.command:
            return Path(self.path).read_bytes()
        from tiercel.hosts.dialects import BEGINS
        from tiercel.hosts.transfer import output_of

        session = Process(self.command, cwd=Path.cwd(), env=environment.inherited(), stderr=Stream.PIPE)
        return output_of(session).partition(BEGINS)[2]


class Place:
    """A private folder on this machine. `RemotePlace` is the same on a host."""

    host: str | None = None
    shell: Shell = NATIVE
    missing_outputs: Sequence[str] = ()
    """Those that `fetch` did not find there, whatever an earlier run may have left here."""

    def __init__(self, config: Config) -> None:
        self._folder = scratch.new_folder()
        (self._folder / "tmp").mkdir()
        self.work = str(config.root)
        """Where the project's files are."""

    def path(self, name: str) -> str:
        """The path of something in the private folder."""
        return short(self._folder / name) if name == "tmp" else str(self._folder / name)

    def in_work(self, relative: str) -> str:
        """The path of one of the project's files here."""
        return str(Path(self.work, relative))

    def locate(self, name: str) -> Location:
        """A file of the private folder, in a form that another process can read."""
        return Location(self.path(name))

    def environment(self, *, private_home: bool = False) -> dict[str, str]:
        """The environment that a command here starts from."""
        return environment.inherited() | (
            environment.private_home(self._folder / "home") if private_home else {}
        )

    def view(self, values: Values) -> Values:
        """The placeholders as a command here must see them."""
        return values

    def reach(self, url: str) -> str:
        """An address of the test machine's, as a command here must write it."""
        return url

    def put(self, files: Mapping[str, bytes]) -> None:
        """Write into the private folder."""
        for name, data in files.items():
            path = self._folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

    def upload(self, patterns: Sequence[str]) -> None:
        """Make these files of the project present in `work`."""

    def fetch(self, names: Sequence[str], evidence: Path, outputs: Sequence[str] = ()) -> Path:
        """Copy back the evidence, the outputs and the named files. Returns the named files' folder."""
        return self._folder

    def open_port(self, fixed: int | None = None) -> tuple[int, int]:
        """A port for a service to listen on, and the one by which the test machine reaches it."""
        port = fixed or free_port()
        return port, port

    def listening(self, port: int) -> bool:
        """Whether something listens on this port of the machine."""
        return is_open(port)

    def start(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        *,
        stderr: Stream = Stream.STDOUT,
        interactive: bool = False,
    ) -> Started:
        """Start a supervised command. `interactive` is for the desktop of a Windows host."""
        return Process(argv, cwd=Path(cwd), env=env, stderr=stderr)

    def sha256(self, path: str) -> str | None:
        """Of any file of the machine; None if there is no such file."""
        file = Path(self.work, os.path.expanduser(path))
        return sha256_of(file) if file.is_file() else None

    def why_lost(self) -> str:
        """Empty unless the machine is unreachable."""
        return ""

    def close(self) -> None:
        """Remove the private folder."""
        scratch.remove(self._folder)
