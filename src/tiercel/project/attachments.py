"""Copies the files that another test runner made into evidence: bounded, and with secrets masked."""

import json
import os
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import Any

from tiercel.core.files import MIB, Replacement
from tiercel.core.masking.utf16 import is_text
from tiercel.core.secrets import MASK, mask_bytes, mask_data, mask_name
from tiercel.project.evidence import Evidence

LARGEST_FILE = 64 * MIB
ROOM = 256 * MIB
"""For all files of a layer together, and for one archive once it is unpacked."""
_MEDIA = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|\x1aE\xdf\xa3|....ftyp", re.DOTALL)
_ZIP = b"PK\x03\x04"
_CREDENTIAL = re.compile(r"(?i)(proxy-)?authorization|(set-)?cookie|x-api-key")
_MAY_HOLD_ONE = re.compile(rb'(?i)cookie|authorization|x-api-key|"localStorage"|"httpCredentials"')
_SESSION_DATA = ("cookies", "localStorage")
_UNREADABLE = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


class LeftOut(Exception):
    """Why a file is not kept."""


def is_media(path: Path) -> bool:
    """Whether it is an image or a video, by its content."""
    with path.open("rb") as file:
        return bool(_MEDIA.match(file.read(12)))


class Copier:
    """Copies files until its room is used up."""

    def __init__(self) -> None:
        self._room = ROOM

    def copy(self, source: Path, folder: Evidence | None) -> Path:
        """Return the masked copy, or without a folder, mask the file where it is. Raises `LeftOut`."""
        target = None
        try:
            size = source.stat().st_size
            if size > LARGEST_FILE:
                raise LeftOut(f"it is larger than {LARGEST_FILE // MIB} MiB")
            if size > self._room:
                raise LeftOut(f"attachments have filled their {ROOM // MIB} MiB")
            target = folder.path(_plain(source.name)) if folder else source
            _write_masked(source, target)
        except (LeftOut, *_UNREADABLE) as error:
            if folder and target:
                folder.files.remove(str(target))
                target.unlink(missing_ok=True)
            if isinstance(error, LeftOut):
                raise
            raise LeftOut(f"it cannot be read ({type(error).__name__})") from None
        self._room -= size
        return target


def _plain(name: str) -> str:
    """A name that `Evidence` leaves as it is, since reports pair images by their endings."""
    stem, suffix = os.path.splitext(re.sub(r"[^\w.-]", "_", mask_name(name)))
    start, role = re.split(r"(?=-(?:expected|actual|diff)$|$)", stem, maxsplit=1)
    return f"{start[:50].strip('._') or 'file'}{role}{suffix}"


def _write_masked(source: Path, target: Path) -> None:
    with Replacement() as replacement, source.open("rb") as file, replacement.open(target) as copy:
        head = file.peek()
        if _MEDIA.match(head):
            shutil.copyfileobj(file, copy)
        elif head.startswith(_ZIP):
            with zipfile.ZipFile(file) as old, zipfile.ZipFile(copy, "w") as new:
                sizes = [member.file_size for member in old.infolist()]
                if sum(sizes) > ROOM or max(sizes, default=0) > LARGEST_FILE:
                    raise LeftOut("it is too large to mask once it is unpacked")
                for member in old.infolist():
                    data = _masked_member(member.filename, old.read(member))
                    method = zipfile.ZIP_STORED if _MEDIA.match(data) else zipfile.ZIP_DEFLATED
                    new.writestr(mask_name(member.filename), data, method, compresslevel=1)
        elif is_text(head):
            copy.write(mask_bytes(file.read(LARGEST_FILE)))
        else:
            raise LeftOut("it is not text, an image, a video or a zip file, so it cannot be masked")


def _masked_member(name: str, data: bytes) -> bytes:
    if _MEDIA.match(data):
        return data
    if name.endswith((".trace", ".network")):
        return b"\n".join(map(_masked_event, data.split(b"\n")))
    masked = mask_bytes(data)
    is_packed = data.startswith((_ZIP, b"\x1f\x8b"))
    return b"" if is_packed or (masked != data and not is_text(data)) else masked


def _masked_event(line: bytes) -> bytes:
    """A line of a Playwright trace, which must stay JSON for its viewer."""
    masked = mask_bytes(line)
    if masked == line and not _MAY_HOLD_ONE.search(line):
        return line
    try:
        return json.dumps(mask_data(json.loads(line, object_hook=_without_credentials))).encode()
    except (ValueError, RecursionError):
        return masked


def _without_credentials(fields: dict[str, Any]) -> dict[str, Any]:
    """A session that the test opened is no known secret, but would let a reader in."""
    if "value" in fields and _CREDENTIAL.fullmatch(str(fields.get("name"))):
        fields["value"] = MASK
    for key, value in fields.items():
        if key in _SESSION_DATA and isinstance(value, list):
            fields[key] = [one | {"value": MASK} if isinstance(one, dict) else one for one in value]
        elif isinstance(value, str) and (key == "password" or _CREDENTIAL.fullmatch(key)):
            fields[key] = MASK
    return fields
