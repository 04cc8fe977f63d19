"""Reading the files that users write, and writing ours whole or not at all."""

import os
from pathlib import Path

from tiercel.core.errors import UsageError

MIB = 1 << 20


def read_text(path: Path, *, limit: int = 16 * MIB) -> str:
    """A user's UTF-8 file, without a byte order mark and with "\\n" for every line ending."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > limit else file.read() if size else file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"{shown(path)}: cannot be read: {error.strerror}.") from None
    if max(size, len(data)) > limit:
        raise UsageError(f"{shown(path)}: is larger than the limit of {limit / MIB:g} MiB. Split it.")
    if b"\0" in data:
        raise UsageError(f"{shown(path)}: has NUL bytes, so it is UTF-16 or not text. Save it as UTF-8.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{shown(path)}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Replace a file so that a reader, or a kill, never meets half of it."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(data)
        return
    path = path.resolve() if path.is_symlink() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        draft.touch(mode)
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def shown(path: Path | str) -> str:
    """A path as users would type it: relative if it lies under the current folder."""
    try:
        return str(Path(path).relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)


def safe_name(text: str) -> str:
    """A short file name for any text. Different texts get different names."""
    name = "".join(char if char.isalnum() or char in "-_." else "_" for char in text)[-60:].strip("._")
    if name == text and name:
        return name
    from zlib import crc32

    return f"{name}-{crc32(text.encode('utf-8', 'backslashreplace')):08x}"


def sha256_of(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
