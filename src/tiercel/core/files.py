"""Reading the files that users write, and writing ours whole or not at all."""

import errno
import os
import re
import stat
import sys
import time
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from tiercel.core.errors import UsageError

MIB = 1 << 20
_NO_ROOM = (errno.ENOSPC, errno.EFBIG)
_DEVICES = r"con|prn|aux|nul|(com|lpt)\d"
_MARKS = {BOM_UTF8: "utf-8", BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


def _mark_and_encoding(data: bytes) -> tuple[bytes, str]:
    return next((marked for marked in _MARKS.items() if data.startswith(marked[0])), (b"", "utf-8"))


def decoded(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 with a byte order mark, which Windows PowerShell's `>` writes. The mark is dropped."""
    mark, encoding = _mark_and_encoding(data)
    return data.removeprefix(mark).decode(encoding, errors)


def read_text(path: Path, *, limit: int = 16 * MIB) -> str:
    """A user's text file, as `decoded` reads it, with "\\n" for every line ending."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > limit else file.read() if size else file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"{shown(path)}: cannot be read: {error.strerror}.") from None
    if max(size, len(data)) > limit:
        raise UsageError(f"{shown(path)}: is larger than the limit of {limit / MIB:g} MiB. Split it.")
    if b"\0" in data and "\0" in decoded(data, "replace"):
        raise UsageError(f"{shown(path)}: has NUL bytes, so it is UTF-16 or not text. Save it as UTF-8.")
    try:
        return decoded(data).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        if error.encoding != "utf-8":
            raise UsageError(f"{shown(path)}: its UTF-16 is cut off or damaged. Write it again.") from None
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{shown(path)}: line {line} is not UTF-8. Save the file as UTF-8.") from None


class Replacement:
    """Replaces files together when its `with` block ends, or not at all if the block raises.

    Neither a reader nor a kill meets half of a file. Each keeps its mode and owner, and a link stays a link.
    """

    def __init__(self) -> None:
        self._drafts: dict[Path, Path] = {}

    @contextmanager
    def open(self, path: Path, *, mode: int | None = None) -> Iterator[BinaryIO]:
        """Open the next content of `path` for writing. `mode` overrides the one that it has."""
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            with path.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = self._drafts.setdefault(target, target.with_name(f".{os.urandom(6).hex()}.tmp"))
        try:
            old = target.stat() if target.exists() else None
            if mode is None and old:
                mode = stat.S_IMODE(old.st_mode)
            draft.touch(0o666 if mode is None else 0o600)
            with draft.open("wb") as file:
                yield file
            if old and hasattr(os, "chown"):
                with suppress(OSError):  # only root may give a file away
                    os.chown(draft, old.st_uid, old.st_gid)
            if mode is not None:
                with suppress(PermissionError):  # some mounts have no modes
                    draft.chmod(mode)
        except BaseException as error:
            with suppress(OSError):
                self._drafts.pop(target).unlink()
            if isinstance(error, OSError) and (error.filename == str(draft) or error.errno in _NO_ROOM):
                error.filename = str(path)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                try:
                    self._move_into_place()
                except KeyboardInterrupt:  # to stop here would leave some old and some new
                    self._move_into_place()
                    raise
        finally:
            for draft in self._drafts.values():
                with suppress(FileNotFoundError):
                    if sys.platform == "win32":
                        draft.chmod(stat.S_IWRITE)
                    draft.unlink()

    def _move_into_place(self) -> None:
        for target, draft in self._drafts.items():
            try:
                if draft.exists():
                    _replace(target, draft)
            except OSError as error:
                error.filename = str(target)
                raise


def _replace(target: Path, draft: Path) -> None:
    if sys.platform == "win32":  # which replaces no file that is read-only, or that a reader has open
        for doublings in range(10):
            with suppress(PermissionError):
                draft.replace(target)
                return
            with suppress(OSError):
                target.chmod(stat.S_IWRITE)
            time.sleep(0.002 * 2**doublings)
    draft.replace(target)


def write_atomically(path: Path, data: bytes, *, mode: int | None = None) -> None:
    """Replace one file, as `Replacement` does."""
    with Replacement() as replacement, replacement.open(path, mode=mode) as file:
        file.write(data)


def rewrite_text(path: Path, text: str) -> None:
    """The reverse of `read_text`: the file keeps its encoding, its byte order mark and its line endings."""
    saved = path.read_bytes() if path.is_file() else b""
    text = text.replace("\n", "\r\n") if "\r\n" in decoded(saved, "replace") else text
    mark, encoding = _mark_and_encoding(saved)
    write_atomically(path, mark + text.encode(encoding))


def shown(path: Path | str) -> str:
    """A path as users would type it: relative if it lies under the current folder."""
    try:
        return str(Path(path).relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)


def relative(path: Path | str, start: Path | str) -> str:
    """As `os.path.relpath`, with forward slashes. A path on another drive stays absolute."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")


def safe_name(text: str) -> str:
    """A short file name for any text. Different texts get different names."""
    name = "".join(char if char.isalnum() or char in "-_." else "_" for char in text)[-60:].strip("._")
    if sys.platform == "win32" and re.fullmatch(_DEVICES, name.partition(".")[0].lower()):
        name = f"_{name}"
    if name == text and name:
        return name
    from zlib import crc32

    return f"{name}-{crc32(text.encode('utf-8', 'backslashreplace')):08x}"


def sha256_of(path: Path) -> str:
    """The file's SHA-256, in hex."""
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
