"""Looks for strings in a file, and in whatever is packed inside it, in bounded memory."""

import bz2
import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from tiercel.core import scratch
from tiercel.core.files import MIB

MOST_NESTING = 4
MOST_UNPACKED = 8192 * MIB
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\x00": lzma.open}
_SEALED = {
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"7z\xbc\xaf": "7z",
    b"Rar!\x1a": "RAR",
    b"hsqs": "SquashFS",
    b"!<arch>\ndebian": "a Debian package",
    b"\xed\xab\xee\xdb": "an RPM package",
    b"MSCF": "a cabinet",
    b"\xd0\xcf\x11\xe0": "an MSI package",
    b"\x04\x22\x4d\x18": "LZ4",
}
_SEALED_SUFFIXES = {".br": "Brotli", ".dmg": "a disk image", ".appimage": "an AppImage"}
_UNPACKING_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class Search:
    def __init__(self, strings: Iterable[str]) -> None:
        # Windows programs keep their strings as UTF-16, and Windows editors their lines with CRLF.
        self._forms = {
            text: {
                line.encode(code)
                for line in (text, text.replace("\n", "\r\n"))
                for code in ("utf-8", "utf-16-le")
            }
            for text in strings
        }
        self._overlap = max((len(form) for forms in self._forms.values() for form in forms), default=1)
        self._room = MOST_UNPACKED
        self.found: dict[str, str] = {}
        """The first place of each string that was seen."""
        self.unread: list[str] = []
        """Places that could hide one, with the reason."""

    def look_in(self, path: Path, name: str) -> None:
        with path.open("rb") as file:
            self._look(file, name, 0)

    def _look(self, file: IO[bytes], name: str, depth: int) -> None:
        head = file.read(512)
        file.seek(0)
        self._scan(file, name)
        if len(self.found) == len(self._forms):
            return
        sealed = [kind for start, kind in _SEALED.items() if head.startswith(start)]
        if kind := next(iter(sealed), _SEALED_SUFFIXES.get(Path(name).suffix.lower())):
            self.unread.append(f"{name} is packed as {kind}")
            return
        try:
            for inner_name, inner in _members(file, head, name):
                with inner:
                    self._unpack(inner, inner_name, depth + 1)
        except _UNPACKING_ERRORS as error:
            self.unread.append(f"{name} cannot be unpacked: {error}")

    def _unpack(self, member: IO[bytes], name: str, depth: int) -> None:
        if depth > MOST_NESTING:
            raise OSError(f"it is packed more than {MOST_NESTING} times over")
        with tempfile.SpooledTemporaryFile(8 * MIB, dir=str(scratch.root())) as copy:
            while block := member.read(MIB):
                self._room -= copy.write(block)
                if self._room < 0:
                    raise OSError(f"it holds more than {MOST_UNPACKED // MIB} MiB")
            copy.seek(0)
            self._look(copy, name, depth)

    def _scan(self, file: IO[bytes], name: str) -> None:
        window, lines = b"", 1
        while len(self.found) < len(self._forms) and (block := file.read(MIB)):
            lines += window.count(b"\n", 0, max(0, len(window) - self._overlap))
            window = window[-self._overlap :] + block
            for text, forms in self._forms.items():
                places = [
                    place for form in forms if text not in self.found and (place := window.find(form)) >= 0
                ]
                if places:
                    line = lines + window.count(b"\n", 0, min(places))
                    self.found[text] = name if b"\0" in window else f"{name}, line {line}"


def _members(file: IO[bytes], head: bytes, name: str) -> Iterable[tuple[str, IO[bytes]]]:
    file.seek(0)
    for start, opener in _COMPRESSED.items():
        if head.startswith(start):
            yield name, opener(file)
            return
    if head[257:262] == b"ustar":
        with tarfile.open(fileobj=file, mode="r:") as tar:
            yield from (
                (f"{name}/{one.name}", inner)
                for one in tar
                if one.isfile() and (inner := tar.extractfile(one))
            )
    elif head.startswith(b"PK\x03\x04") or zipfile.is_zipfile(file):  # a program may have a zip at its end
        with zipfile.ZipFile(file) as archive:
            yield from ((f"{name}/{one.filename}", archive.open(one)) for one in archive.infolist())
