"""Files to and from a host, as a tar stream through an ssh session."""

import errno
import io
import shutil
import tarfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath

from tiercel.core.errors import Unproven
from tiercel.core.files import Replacement
from tiercel.process.logs import Log
from tiercel.process.platform import WINDOWS
from tiercel.process.supervised import Process

_BROKEN_PIPE = (errno.EPIPE, errno.EINVAL) if WINDOWS else (errno.EPIPE,)


@contextmanager
def _checked(session: Process) -> Iterator[None]:
    errors = Log()
    errors.follow(session.stderr)
    problem = ""
    with session, session.stdout:
        try:
            yield
        except (OSError, tarfile.TarError) as error:
            if isinstance(error, OSError) and error.errno not in _BROKEN_PIPE:
                raise
            problem = str(error)
        while session.stdout.read(1 << 16):
            pass
        ended = session.wait()
    errors.close()
    if ended.code or problem:
        raise Unproven(f"Copying files over ssh failed: {errors.tail(5) or problem or ended}")


def output_of(session: Process) -> bytes:
    """All that the session prints. Raises Unproven if it fails."""
    with _checked(session):
        return session.stdout.read()


def send(session: Process, files: Mapping[str, bytes | Path]) -> None:
    """Stream these files, by name, to a session that runs `tar -x`."""
    with (
        _checked(session),
        session.stdin,
        open(session.stdin.fileno(), "wb", closefd=False) as stream,
        tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 16) as archive,
    ):
        for name, content in files.items():
            if isinstance(content, Path):
                mode = partial(_with_posix_mode, content) if WINDOWS else None
                archive.add(content, name, recursive=False, filter=mode)
            else:
                entry = tarfile.TarInfo(name)
                entry.size, entry.mtime, entry.mode = len(content), int(time.time()), 0o600
                archive.addfile(entry, io.BytesIO(content))


def _with_posix_mode(path: Path, entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Windows has no execute bit, so a file's start tells whether it is a program."""
    if entry.isfile():
        with path.open("rb") as file:
            entry.mode = 0o755 if file.read(4).startswith((b"#!", b"\x7fELF")) else 0o644
    return entry


def receive(session: Process, destination: Callable[[str], Path | None]) -> list[str]:
    """Write each plain file where `destination` says, and return their names. None can leave its folder."""
    session.stdin.close()
    written: dict[str, Path] = {}
    with (
        Replacement() as replacement,  # outermost, so that a failed session replaces nothing
        _checked(session),
        tarfile.open(fileobj=session.stdout, mode="r|", bufsize=1 << 16) as archive,
    ):
        for entry in archive:
            strictly = PureWindowsPath(entry.name)
            if strictly.anchor or ".." in strictly.parts or "//" in entry.name:
                continue
            path = destination(entry.name)
            if path is None or not (entry.isfile() or (entry.islnk() and entry.linkname in written)):
                continue
            source = written[entry.linkname].open("rb") if entry.islnk() else archive.extractfile(entry)
            assert source
            is_private = path.exists() and not path.stat().st_mode & 0o077
            mode = (0o755 if entry.mode & 0o100 else 0o644) & (0o700 if is_private else 0o777)
            with source, replacement.open(path, mode=mode) as file:
                shutil.copyfileobj(source, file)
            written[entry.name] = Path(file.name)
    return list(written)
