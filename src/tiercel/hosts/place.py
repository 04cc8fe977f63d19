"""A private folder on some machine, with all that a layer or a service needs to run there."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Protocol

from msgspec import Struct

from tiercel.config import Config
from tiercel.core.files import sha256_of
from tiercel.hosts.ports import free_port, is_open
from tiercel.process import environment, scratch
from tiercel.process.supervised import Exit, Process, Stream
from tiercel.shell.commands import NATIVE, Shell
from tiercel.shell.placeholders import Values


class Started(Protocol):
    """The part of `Process` that works on any machine."""

    @property
    def pid(self) -> int: ...
    @property
    def stdout(self) -> IO[bytes]: ...
    @property
    def stderr(self) -> IO[bytes]: ...
    def poll(self, timeout: float = 0) -> Exit | None: ...
    def wait(self) -> Exit: ...
    def ask_to_stop(self, grace: float = 2, *, interrupt: bool = False) -> None: ...


class Location(Struct, frozen=True):
    """A file that any process of ours can read, on this machine or through a command."""

    path: str
    command: tuple[str, ...] = ()

    def read(self) -> bytes:
        if not self.command:
            return Path(self.path).read_bytes()
        from tiercel.hosts.dialects import BEGINS
        from tiercel.hosts.transfer import output_of

        session = Process(self.command, cwd=Path.cwd(), env=environment.inherited(), stderr=Stream.PIPE)
        return output_of(session).partition(BEGINS)[2]


class Place:
    """On this machine. `RemotePlace` is the same on another."""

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
        """Something in the private folder."""
        return str(self._folder / name)

    def in_work(self, relative: str) -> str:
        return str(Path(self.work, relative))

    def locate(self, name: str) -> Location:
        return Location(self.path(name))

    def environment(self, *, private_home: bool = False) -> dict[str, str]:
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
        """Bring home the evidence, the outputs, and these files, and return the folder that has the last."""
        return self._folder

    def open_port(self, fixed: int | None = None) -> tuple[int, int]:
        """A port for a service to listen on, and the one by which the test machine reaches it."""
        port = fixed or free_port()
        return port, port

    def listening(self, port: int) -> bool:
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
        return Process(argv, cwd=Path(cwd), env=env, stderr=stderr)

    def sha256(self, path: str) -> str | None:
        """Of any file of the machine; None if there is no such file."""
        file = Path(self.work, os.path.expanduser(path))
        return sha256_of(file) if file.is_file() else None

    def why_lost(self) -> str:
        """Empty unless the machine is out of reach."""
        return ""

    def close(self) -> None:
        scratch.remove(self._folder)
