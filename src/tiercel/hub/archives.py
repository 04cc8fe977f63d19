"""Checks and unpacks archives that other people made."""

import base64
import hashlib
import io
import lzma
import os
import posixpath
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from msgspec import Struct

from tiercel.core.errors import Unproven
from tiercel.core.files import MIB
from tiercel.core.validation import DEEPEST
from tiercel.hub.links import Broken, Link
from tiercel.hub.manifest import escapes
from tiercel.process import platform

MOST_ENTRIES = 50_000
_LONGEST_NAME = 4096
_LONGEST_ZIP_LIST, _LONGEST_TAR_HEADER = 16 * MIB, MIB
_PRIVILEGE_NOT_HELD = 1314
_NO_FILE_ON_WINDOWS = re.compile(
    r"(?i):|(?:^|[/\\])(?:con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$)[ .]*(?:$|[/\\])"
)
"""Such a name would be written to a device, or to a hidden stream of another file."""
_UNHASHED = {"node_modules", ".git", ".DS_Store", "__MACOSX"}
_FORMAT_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
_DAMAGE = (*_FORMAT_ERRORS, EOFError, OSError, RuntimeError, ValueError)
_Kind = Literal["file", "folder", "link"]
_TARS = (".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".tar")


class _Member(Struct, frozen=True):
    name: str
    kind: _Kind
    size: int
    executable: bool
    open: Callable[[], IO[bytes] | None]
    target: str = ""


class _Metered(io.BufferedReader):
    """Both libraries read a list of entries, or a header, in one piece of whatever size is claimed."""

    def __init__(self, source: Any, most: int) -> None:
        super().__init__(source)
        self._most = most

    def read(self, size: int | None = -1) -> bytes:
        if size and size > self._most:
            raise _refused(
                f"its headers are larger than the limit of {self._most // MIB} MiB. Pack fewer files."
            )
        return super().read(size)


class _Tar(tarfile.TarFile):
    def __init__(self, name: Any, mode: Any, fileobj: Any, **options: Any) -> None:
        super().__init__(name, mode, _Metered(fileobj, _LONGEST_TAR_HEADER), **options)


def _refused(why: str) -> Broken:
    return Broken(f"The archive is refused: {why}", Link.UNPACK)


def suffix_of(name: str) -> str:
    """An archive's file extension, or empty for any other name."""
    return next((suffix for suffix in (".zip", *_TARS) if name.lower().endswith(suffix)), "")


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for info in archive.infolist():
        mode, opener = info.external_attr >> 16, partial(archive.open, info)
        # Unlike deflate, the other methods are unpacked with no bound on memory.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _refused(f'"{info.filename}" is not packed with deflate.')
        if "\\" in info.orig_filename and not escapes(info.orig_filename):
            raise _refused(f'"{info.orig_filename}" has a backslash. A zip must have "/" between folders.')
        if stat.S_ISLNK(mode):
            with opener() as file:
                yield _Member(info.filename, "link", 0, False, opener, file.read(4096).decode())
        else:
            kind: _Kind = "folder" if info.filename.endswith("/") else "file"
            yield _Member(info.filename, kind, info.file_size, bool(mode & 0o111), opener)


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    for info in archive:
        opener = partial(archive.extractfile, info)
        size = info.size + sum(len(key) + len(value) for key, value in info.pax_headers.items())
        if info.issym() or info.islnk():
            target = info.linkname
            if info.islnk() and not escapes(target):  # a hard link counts from the archive's root
                target = posixpath.relpath(target, posixpath.dirname(info.name) or ".")
            yield _Member(info.name, "link", size, False, opener, target)
        elif info.isfile() or info.isdir():
            kind: _Kind = "file" if info.isfile() else "folder"
            yield _Member(info.name, kind, size, bool(info.mode & 0o111), opener)
        else:
            raise _refused(f'"{info.name}" is a device or a pipe.')


@contextmanager
def _members(path: Path, limit: int) -> Iterator[list[_Member]]:
    """Only of an archive that is safe to unpack. Both libraries stop a member at its declared size."""
    is_tar = path.name.lower().endswith(_TARS)
    try:
        with (
            _Metered(io.FileIO(path), _LONGEST_ZIP_LIST) as file,
            _Tar.open(fileobj=file) if is_tar else zipfile.ZipFile(file) as archive,
        ):
            members, size = [], 0
            listed = _zip_members(archive) if isinstance(archive, zipfile.ZipFile) else _tar_members(archive)
            for member in listed:
                members.append(member)
                size += member.size
                if why := _objection(member, len(members), size, limit):
                    raise _refused(why)
            yield members
    except _DAMAGE as error:
        raise Broken(
            f"The archive cannot be unpacked: {getattr(error, 'strerror', None) or error}."
        ) from None


def _objection(member: _Member, number: int, size: int, limit: int) -> str:
    if max(len(member.name), len(member.target)) > _LONGEST_NAME or member.name.count("/") > DEEPEST:
        return f"a path is past the limit of {_LONGEST_NAME:,} characters or {DEEPEST} levels. Shorten it."
    if escapes(member.name) or ".." in re.split(r"[/\\]", member.name):
        return f'"{member.name}" would escape from its folder.'
    if platform.WINDOWS and _NO_FILE_ON_WINDOWS.search(member.name):
        return f'"{member.name}" cannot be a file\'s name on Windows.'
    if member.kind == "link" and (
        escapes(f"{PurePosixPath(member.name).parent}/{member.target}") or os.path.isabs(member.target)
    ):
        return f'the link "{member.name}" would escape from its folder, to "{member.target}".'
    if size > limit:
        return f"it unpacks to more than the size limit of {limit / MIB:g} MiB. --max-size raises the limit."
    return f"it has more than the limit of {MOST_ENTRIES:,} entries." if number > MOST_ENTRIES else ""


def unpack(path: Path, folder: Path, limit: int) -> int:
    """Unpack into `folder`, which must not exist, and return the number of files."""
    folder.mkdir()
    with _members(path, limit) as members:
        # Links come last, so that no file is written through one.
        for member in sorted(members, key=lambda member: member.kind == "link"):
            place = folder / member.name
            _refuse_escape(member, place.parent if place != folder else place, folder)
            (place if member.kind == "folder" else place.parent).mkdir(parents=True, exist_ok=True)
            if member.kind == "link":
                _link(member, place)
            elif member.kind == "file" and (source := member.open()):
                with source, place.open("wb") as file:
                    shutil.copyfileobj(source, file)
                place.chmod(0o755 if member.executable else 0o644)
        for member in members:
            if member.kind == "link":  # one may lead out by way of another
                _refuse_escape(member, folder / member.name, folder)
    return sum(member.kind == "file" for member in members)


def _link(member: _Member, place: Path) -> None:
    try:
        place.symlink_to(os.path.normpath(member.target) if platform.WINDOWS else member.target)
    except OSError as error:
        if getattr(error, "winerror", None) != _PRIVILEGE_NOT_HELD:
            raise
        raise Unproven(
            f'"{member.name}" is a link, which this user may not create. Turn on Developer Mode in Windows.'
        ) from None


def _refuse_escape(member: _Member, place: Path, folder: Path) -> None:
    if not Path(os.path.realpath(place)).is_relative_to(os.path.realpath(folder)):
        raise Broken(f'The archive is refused: "{member.name}" would escape from its folder, through a link.')


def integrity_of(file: Any) -> str:
    """The hash of an archive's bytes, as an index gives it."""
    return f"sha512-{base64.b64encode(hashlib.file_digest(file, 'sha512').digest()).decode()}"


def verify(path: Path, integrity: str, limit: int) -> None:
    """Check an archive's hash, in either of AionHub's forms: of the zip's bytes, or of its contents."""
    if integrity.startswith("sha512-"):
        with path.open("rb") as file:
            found = [integrity_of(file)]
    elif re.fullmatch(r"sha256-[0-9a-fA-F]{64}", integrity):
        integrity, found = integrity.lower(), _content_hashes(path, limit)
    else:
        raise Broken(f'The integrity "{integrity}" is neither sha512-BASE64 nor sha256-HEX.')
    if integrity not in found:
        raise Broken(
            f"The archive's hash is wrong.\n  the index says {integrity}\n  the archive has {found[0]}"
        )


def _content_hashes(path: Path, limit: int) -> list[str]:
    """With paths from the zip's root, and from its one `package` folder if it has that."""
    with _members(path, limit) as members:
        files = {PurePosixPath(member.name): member for member in members if member.kind == "file"}
        kept = {str(name): member for name, member in files.items() if _UNHASHED.isdisjoint(name.parts)}
        nested = all(name.startswith("package/") for name in kept)
        hashes = {prefix: hashlib.sha256() for prefix in ("", "package/")[: 1 + nested]}
        for name in sorted(kept, key=lambda name: name.encode("utf-16-be")):  # as JavaScript sorts
            for prefix, digest in hashes.items():
                digest.update(name.removeprefix(prefix).encode())
            source = kept[name].open()
            while source and (chunk := source.read(MIB)):
                for digest in hashes.values():
                    digest.update(chunk)
    return [f"sha256-{digest.hexdigest()}" for digest in hashes.values()]
