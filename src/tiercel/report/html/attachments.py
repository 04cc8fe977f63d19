"""Evidence files, read for embedding. A report may come from anywhere, so its paths are not trusted."""

import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from tiercel.core.files import MIB
from tiercel.core.masking import utf16
from tiercel.core.secrets import mask, mask_name
from tiercel.core.text import GAP, printable
from tiercel.project.evidence import STORE

LONGEST_TEXT = MIB // 2
LARGEST_IMAGE = 8 * MIB
ROOM = 32 * MIB
"""For all files together."""
_MARGIN = 8192
"""Dropped at a cut after masking: the part of a secret that the cut left would not have been known."""
_IMAGES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg"}
_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".txt", ".log", ".md", ".json", ".jsonl"})
_IN_A_RUN = re.compile(rf"(?:^|/){re.escape(STORE)}/runs/\d+/(.+)")


class Attachment(Struct, frozen=True, omit_defaults=True):
    """One evidence file as the page gets it: its text, its image, or why it has neither."""

    path: str
    text: str | None = None
    image: str | None = None
    """A data URL."""
    note: str = ""
    """What was left out, and why."""


class Attachments:
    """Reads each file once. Those that are asked for first get the room."""

    def __init__(self, root: Path, beside: Path, page_folder: Path | None = None) -> None:
        self._root, self._beside = root.resolve(), beside.resolve()
        self._runs = self._root / STORE / "runs"
        self._numbers: dict[str, int] = {}
        self._room = ROOM
        self.all: list[Attachment] = []

    def number_of(self, path: str) -> int:
        """The file's index in `all`. The first call reads it."""
        if path not in self._numbers:
            self._numbers[path] = len(self.all)
            self.all.append(self._read(path))
        return self._numbers[path]

    def share_out(self, failures: Sequence[Sequence[str]]) -> None:
        """Read the evidence of what went wrong, before any other."""
        for paths in failures:
            for path in paths:
                self.number_of(path)

    def _read(self, path: str) -> Attachment:
        name = printable(mask_name(path.removeprefix(f"{self._root}{os.sep}")))
        if self._room <= 0:
            return Attachment(name, note=f"Left out: a report holds {ROOM // MIB} MiB of evidence at most.")
        try:
            allowed = [place for place in self._places(path) if self._may_embed(place)]
            if not allowed:
                return Attachment(name, note=f"Left out: it is not in {STORE}/runs or beside the report.")
            if found := next(filter(Path.is_file, allowed), None):
                return self._content(name, found)
        except (OSError, ValueError) as error:
            return Attachment(name, note=f"Left out: it cannot be read ({type(error).__name__}).")
        return Attachment(
            name, note="The file is gone: it was pruned with its run, or not copied with the report."
        )

    def _places(self, path: str) -> list[Path]:
        """A run's folder may have been moved, as when it is downloaded from CI."""
        places = [self._root / path, self._beside / path]
        if moved := _IN_A_RUN.search(path.replace("\\", "/")):
            places.append(self._beside / moved[1])
        return [Path(os.path.realpath(place)) for place in dict.fromkeys(places)]

    def _may_embed(self, place: Path) -> bool:
        if place.is_relative_to(self._runs):
            return True
        # Beside a report there may be a whole project or home folder, with its .env and .ssh.
        return (
            place.is_relative_to(self._beside)
            and place.suffix.lower() in _SUFFIXES
            and not any(part.startswith(".") for part in place.relative_to(self._beside).parts)
        )

    def _content(self, name: str, path: Path) -> Attachment:
        size, note = path.stat().st_size, ""
        with path.open("rb") as file:
            data = file.read(LONGEST_TEXT)
            if kind := next((kind for magic, kind in _IMAGES.items() if data.startswith(magic)), None):
                if size > LARGEST_IMAGE:
                    return Attachment(name, note=f"Left out: it is larger than {LARGEST_IMAGE // MIB} MiB.")
                encoded = base64.b64encode(data + file.read(LARGEST_IMAGE)).decode()
                self._room -= len(encoded)
                return Attachment(name, image=f"data:image/{kind};base64,{encoded}")
            if not utf16.is_text(data):
                return Attachment(name, note="Left out: it is neither text nor a PNG or JPEG image.")
            text = utf16.decode(data)
            if size > LONGEST_TEXT:
                half = LONGEST_TEXT // 2
                file.seek(size - half + size % 2)
                start = utf16.decode(data[:half])
                end = file.read(half).decode(utf16.encoding_of(data), "replace")
                text = f"{mask(start)[:-_MARGIN]}{GAP}{mask(end)[_MARGIN:]}"
                note = f"Only the start and the end of its {size:,} bytes."
        self._room -= len(text.encode())
        # Masked last: without its colours, a secret may be whole again.
        return Attachment(name, text=mask(printable(text)), note=note)
