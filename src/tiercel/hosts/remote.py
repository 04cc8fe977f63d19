"""A place on another machine."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from random import SystemRandom
from urllib.parse import urlsplit

from tiercel.config import Config
from tiercel.core import globs
from tiercel.core.errors import Unproven
from tiercel.core.http import is_loopback
from tiercel.hosts import transfer
from tiercel.hosts.connection import connect, send
from tiercel.hosts.place import Location, Place, Started
from tiercel.hosts.ports import free_port
from tiercel.hosts.remote_process import RemoteProcess
from tiercel.process import environment, scratch
from tiercel.process.supervised import Stream
from tiercel.project.tree import Tree
from tiercel.shell.placeholders import Values, look_up

_BELOW_EPHEMERAL = range(20_000, 32_000)


class RemotePlace(Place):
    """A private folder on a host, with the port forwards that its commands need."""

    def __init__(self, config: Config, host: str, *, keep: bool = False) -> None:
        self.host = host
        self.connection = connect(config, host, keep=keep)
        self.shell = self.connection.dialect.shell
        self._config = config
        self._number = str(next(self.connection.numbers))
        self._steps = count(1)
        self._forwards: list[tuple[str, int, int]] = []
        self._marked = False
        self.connection.call("t_make", self._number)
        self._folder = scratch.new_folder()
        self.work = self.path("work")

    def path(self, name: str) -> str:
        """The path, on the host, of something in the private folder."""
        return self.connection.path(f"{self._number}/{name}")

    def in_work(self, relative: str) -> str:
        """The path of an uploaded file. An absolute path is the host's own."""
        is_absolute = self.connection.dialect.path_type(relative).is_absolute()
        return relative if is_absolute else self.path(f"work/{relative}")

    def locate(self, name: str) -> Location:
        """A file that is read with `cat`, over this connection."""
        path = self.path(name)
        command = f"{self.connection.dialect.announcement}cat {self.shell.quote(path)}"
        return Location(path, ("ssh", *self.connection.ssh_arguments(), command))

    def environment(self, *, private_home: bool = False) -> dict[str, str]:
        """Only the variables to add to the host's own. Ours are not sent."""
        if not private_home:
            return {}
        folders = environment.home_folders(windows=self.connection.table.os == "windows")
        return {name: self.path(f"home/{folder}") for name, folder in folders.items()}

    def mark(self) -> dict[str, str]:
        """Variables that make a process which we do not start ourselves end with this place."""
        self._marked = True
        return {"TIERCEL_STEP": f"{self.connection.root}/{self._number}.", "TMPDIR": self.path("temp")}

    def view(self, values: Values) -> Values:
        """The placeholders with the host's paths, and with addresses that are forwarded on first use."""

        def there(name: str) -> str:
            value = look_up(name, values)
            is_port = value and not name.endswith("url")
            return str(self._reach_port(int(value))) if is_port else self.reach(value)

        addresses = {
            name: partial(there, name) for name in values if name.endswith((".url", ".port", ".cdp_port"))
        }
        return {**values, **addresses, "root": self.work, "python": self.connection.table.python}

    def reach(self, url: str) -> str:
        """Forward a loopback URL from the host to this machine, and return it as the host sees it."""
        parts = urlsplit(url)
        if not (parts.port and is_loopback(url)):
            return url
        return url.replace(f":{parts.port}", f":{self._reach_port(parts.port)}", 1)

    def _reach_port(self, here: int) -> int:
        for _, known, there in self.connection.forwards:
            if known == here:
                return there
        return self._forward("R", here, self._unused_port(here))

    def _unused_port(self, preferred: int) -> int:
        # The same number on every machine keeps one URL valid everywhere, in a browser over there too.
        taken = {there for *_, there in self.connection.forwards}
        port = preferred
        while port < 1024 or port in taken or self.listening(port):
            port = SystemRandom().choice(_BELOW_EPHEMERAL)  # we cannot ask the host's kernel for one
        return port

    def _forward(self, direction: str, here: int, there: int) -> int:
        self.connection.forward(direction, here, there)
        self._forwards.append((direction, here, there))
        return there

    def open_port(self, fixed: int | None = None) -> tuple[int, int]:
        """A port on the host, and the local port that is forwarded to it."""
        here = free_port()
        self._forward("L", here, fixed or here)
        if not fixed and self.listening(here):  # taken there, if only by this very forward
            self.connection.cancel(*self._forwards.pop())
            self._forward("L", here, self._unused_port(0))
        return self._forwards[-1][2], here

    def listening(self, port: int) -> bool:
        """Whether something listens on this port of the host."""
        return bool(self.connection.call("t_listening", str(port)))

    def put(self, files: Mapping[str, bytes]) -> None:
        """Send files into the private folder."""
        if files:
            self._send(files)

    def upload(self, patterns: Sequence[str]) -> None:
        """Send the matching files. Raises Unproven if a pattern matches none."""
        if not patterns:
            return
        tree = Tree(self._config)
        named, unmatched = tree.to_upload(patterns)
        if unmatched:
            raise Unproven(
                f'"{unmatched[0]}" matches no file, so it cannot be uploaded to host "{self.host}".'
            )
        # A link goes as a link, so that it cannot copy out an ignored file, unless it is itself named.
        literal = set(map(globs.normalise, patterns))
        sources = {
            name: self._config.root / name for name in (*named, *globs.select_all(tree.memory, patterns))
        }
        self._send(
            {f"work/{name}": path.resolve() if name in literal else path for name, path in sources.items()}
        )

    def _send(self, files: Mapping[str, bytes | Path]) -> None:
        transfer.send(self.connection.session(f"tar -xof - -C {self.shell.quote(self.path(''))}"), files)

    def fetch(self, names: Sequence[str], evidence: Path, outputs: Sequence[str] = ()) -> Path:
        """Copy the files back in one archive, and set `missing_outputs`."""
        built = [f"work/{globs.fixed_start(pattern)}".rstrip("/") for pattern in outputs if pattern[0] != "!"]
        wanted = (
            self.connection.call("t_existing", self._number, "evidence", *names, *built).decode().splitlines()
        )

        def destination(name: str) -> Path | None:
            top, _, rest = name.partition("/")
            if top == "work":
                return self._config.root / rest if globs.select_all([rest], outputs) else None
            return evidence / rest if top == "evidence" else self._folder / name

        fetched = []
        if wanted:
            words = " ".join(map(self.shell.quote, (self.path(""), *wanted)))
            # macOS's would add a "._" file for each file that has extended attributes.
            tar = "tar" if self.connection.table.os == "windows" else "env COPYFILE_DISABLE=1 tar"
            fetched = transfer.receive(self.connection.session(f"{tar} -chf - -C {words}"), destination)
        made = sorted(name.removeprefix("work/") for name in fetched if name.startswith("work/"))
        self.missing_outputs = [one for one in outputs if one[0] != "!" and not globs.select(made, one)]
        return self._folder

    def start(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        *,
        stderr: Stream = Stream.STDOUT,
        interactive: bool = False,
    ) -> Started:
        """Start a command on the host, under its supervisor."""
        name = f"{self._number}.{next(self._steps)}."
        return RemoteProcess(self.connection, name, argv, cwd, env, stderr=stderr, interactive=interactive)

    def sha256(self, path: str) -> str | None:
        """The hash of a file, computed on the host; None if there is no such file."""
        # In a session of its own: a large file would delay the supervisor's heartbeat.
        dialect = self.connection.dialect
        session = self.connection.session(dialect.entry)
        with session.stdin:
            send(session, dialect.library() + dialect.call(["t_hash", path]))
        found = re.search(rb"\b[0-9a-f]{64}\b", transfer.output_of(session).lower())
        return found[0].decode() if found else None

    def why_lost(self) -> str:
        """Empty if the host answers. A cut link takes until its timeout to tell."""
        try:
            self.connection.call("t_beat")
        except Unproven as error:
            return str(error)
        return ""

    def close(self) -> None:
        """Cancel the forwards, and remove the folders on both machines."""
        while self._forwards:
            self.connection.cancel(*self._forwards.pop())
        with suppress(Unproven):  # if the connection is lost, the supervisor cleans up
            if self._marked:
                self.connection.call("t_sweep", f"{self._number}.", "0")
            self.connection.call("t_remove", self._number)
        super().close()
