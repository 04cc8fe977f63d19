"""Looks for strings in a file, and in whatever is packed inside it, in bounded memory."""

import bz2
import gzip
import lzma
import os
import struct
import tarfile
import tempfile
import zipfile
import zlib
from codecs import BOM_UTF16_BE
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import IO, Any

from tiercel.core.files import MIB
from tiercel.process import scratch

MOST_NESTING = 4
MOST_UNPACKED = 8192 * MIB
MOST_MEMBERS = 500_000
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
    b"LZIP": "lzip",
    b"xar!": "a macOS package",
}
_SEALED_SUFFIXES = {".br": "Brotli", ".lzma": "LZMA", ".dmg": "a disk image", ".appimage": "an AppImage"}
_PROGRAMS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# A program with one of these in it unpacks its real content when it runs.
_SELF_UNPACKING = {
    b"MEI\x0c\x0b\x0a\x0b\x0e": "a PyInstaller program",
    b"\xef\xbe\xad\xdeNullsoftInst": "an NSIS installer",
    b"Inno Setup Setup Data (": "an Inno Setup installer",
}
_UNPACKING_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
    MemoryError,
    struct.error,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class Search:
    """A search for several strings at once, across files and nested archives."""

    def __init__(self, strings: Iterable[str], counted: Iterable[str] = ()) -> None:
        self.counts: dict[str, Counter[str]] = {text: Counter() for text in counted}
        """For each of the `counted` strings, how often it stands in each file."""
        self._forms = {text: _spellings(text) for text in (*strings, *self.counts)}
        self._big_endian_too = {text: _spellings(text, "utf-16-be") for text in self._forms}
        self._overlap = max(map(len, chain(_SELF_UNPACKING, *self._forms.values())))
        self._room, self._members = MOST_UNPACKED, 0
        self.found: dict[str, str] = {}
        """The first place of each string that was seen."""
        self.unread: list[str] = []
        """Places that could hide one, with the reason."""

    @property
    def _is_done(self) -> bool:
        return not self.counts and len(self.found) == len(self._forms)

    def look_in(self, path: Path, name: str) -> None:
        """Search one file. `name` is how results refer to it."""
        with path.open("rb") as file:
            self._look(file, name, 0)

    def _look(self, file: IO[bytes], name: str, depth: int, *, scanned: bool = False) -> None:
        head = file.read(1024)
        file.seek(0)
        is_plain = scanned and not head.startswith((*_PROGRAMS, BOM_UTF16_BE))
        packer = "" if is_plain else self._scan(file, name, head)
        if self._is_done:
            return
        if kind := packer or _sealed_as(head, name):
            self.unread.append(f"{name} is packed as {kind}")
            return
        try:
            for inner_name, inner in _members(file, head, name, self._room):
                with inner:
                    self._unpack(inner, inner_name, depth + 1, in_tar=_is_tar(head))
        except _UNPACKING_ERRORS as error:
            self.unread.append(f"{name} cannot be unpacked: {str(error) or type(error).__name__}")

    def _unpack(self, member: IO[bytes], name: str, depth: int, *, in_tar: bool) -> None:
        if depth > MOST_NESTING:
            raise OSError(f"it is packed more than {MOST_NESTING} times over")
        self._members += 1
        if self._members > MOST_MEMBERS:
            raise OSError(f"the limit of {MOST_MEMBERS:,} packed files is reached")
        if in_tar:  # it lies there as it is, so it was scanned with the tar, and needs no copy
            self._look(member, name, depth, scanned=True)
            return
        with tempfile.SpooledTemporaryFile(8 * MIB, dir=str(scratch.root())) as copy:
            while block := member.read(MIB):
                self._room -= copy.write(block)
                if self._room < 0:
                    raise _too_large()
            copy.seek(0)
            self._look(copy, name, depth)

    def _scan(self, file: IO[bytes], name: str, head: bytes) -> str:
        """Note the strings that stand in it. Return what packed it, if it is a program that says so."""
        wanted = self._big_endian_too if head.startswith(BOM_UTF16_BE) else self._forms
        marks = _SELF_UNPACKING if head.startswith(_PROGRAMS) else {}
        window, lines, packer, is_text = b"", 1, "", True
        while not self._is_done and (block := file.read(MIB)):
            is_text = is_text and b"\0" not in block
            lines += window.count(b"\n", 0, max(0, len(window) - self._overlap)) if is_text else 0
            window = (seen := window[-self._overlap :]) + block
            packer = packer or next((kind for mark, kind in marks.items() if mark in window), "")
            for text, forms in wanted.items():
                if text in self.found and text not in self.counts:
                    continue
                possible = [form for form in forms if not (is_text and 0 in form)]
                if places := [place for place in map(window.find, possible) if place >= 0]:
                    line = lines + window.count(b"\n", 0, min(places))
                    self.found.setdefault(text, f"{name}, line {line}" if is_text else name)
                    if text in self.counts:
                        self.counts[text][name] += sum(
                            window.count(one) - seen.count(one) for one in possible
                        )
        return packer


def _spellings(text: str, *codes: str) -> set[bytes]:
    """Windows programs keep their strings as UTF-16, and Windows editors their lines with CRLF."""
    lines = (text, text.replace("\n", "\r\n"))
    return {line.encode(code) for line in lines for code in ("utf-8", "utf-16-le", *codes)}


def _sealed_as(head: bytes, name: str) -> str | None:
    if head.startswith(_PROGRAMS) and b"UPX!" in head:
        return "a UPX program"
    if head.startswith(_PROGRAMS) and head[8:11] == b"AI\x02":
        return "an AppImage"
    by_start = (kind for start, kind in _SEALED.items() if head.startswith(start))
    return next(by_start, _SEALED_SUFFIXES.get(os.path.splitext(name)[1].lower()))


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and not head.startswith(tuple(_COMPRESSED))


def _too_large() -> OSError:
    return OSError(f"it holds more than the limit of {MOST_UNPACKED // MIB:,} MiB")


def _members(file: IO[bytes], head: bytes, name: str, room: int) -> Iterable[tuple[str, IO[bytes]]]:
    file.seek(0)
    for start, opener in _COMPRESSED.items():
        if head.startswith(start):
            yield name, opener(file)
            return
    if _is_tar(head):
        with tarfile.open(fileobj=file, mode="r:", ignore_zeros=True) as tar:
            for one in tar:
                if one.size > room:  # a sparse file may be far larger than its tar
                    raise _too_large()
                if one.isfile() and (inner := tar.extractfile(one)):
                    yield f"{name}/{one.name}", inner
    elif head.startswith(b"PK\x03\x04") or zipfile.is_zipfile(file):  # a program may have a zip at its end
        with zipfile.ZipFile(file) as archive:
            if sum(one.file_size for one in archive.infolist()) > room:
                raise _too_large()
            yield from ((f"{name}/{one.filename}", archive.open(one)) for one in archive.infolist())
