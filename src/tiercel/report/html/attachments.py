"""Evidence files, read for embedding. A report may come from anywhere, so its paths are not trusted."""

import base64
import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from tiercel.core.files import MIB
from tiercel.core.masking import utf16
from tiercel.core.secrets import mask, mask_name
from tiercel.core.text import GAP, printable
from tiercel.project.evidence import STORE
from tiercel.shell.commands import NATIVE

LONGEST_TEXT = MIB // 2
LARGEST_IMAGE = 8 * MIB
LARGEST_TRACE = 32 * MIB
ROOM = 32 * MIB
"""For all files together."""
_MARGIN = 8192
"""Dropped at a cut after masking: the part of a secret that the cut left would not have been known."""
_IMAGES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg"}
_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".txt", ".log", ".md", ".json", ".jsonl"})
_TRACE = re.compile(r"trace(-\d+)?\.json")
_SCREENSHOT = re.compile(r"(.*-)?page(-\d+)?\.png|test-failed-\d+\.png")
_LINKED = re.compile(r".*trace.*\.zip|.*\.webm")
_MOST_MISFITS = 5
"""Packing a trace takes time, so stop when this many have turned out too large for what room is left."""
_IN_A_RUN = re.compile(rf"(?:^|/){re.escape(STORE)}/runs/\d+/(.+)")


class Attachment(Struct, frozen=True, omit_defaults=True):
    """One evidence file as the page gets it: its text, image, trace or link, or why it has none."""

    path: str
    text: str | None = None
    image: str | None = None
    """A data URL."""
    trace: str | None = None
    pages: str | None = None
    strings: tuple[tuple[int, str], ...] = ()
    """Where the long strings of `pages` are: the number of a file, and a key of what it `holds`."""
    holds: dict[str, str] = {}
    link: str | None = None
    command: str | None = None
    note: str = ""
    """What was left out, and why."""
    is_cramped: bool = False
    """With more room, there would be more of it."""

    @property
    def size(self) -> int:
        """Its bytes in the page, where "<" is escaped."""
        encoded = msgspec.json.encode(self)
        return len(encoded) + 5 * encoded.count(b"<")


class Attachments:
    """Reads files while there is room. `page_folder` is where the page goes, if not `beside` the report."""

    def __init__(self, root: Path, beside: Path, page_folder: Path | None = None) -> None:
        self._root, self._beside = root.resolve(), beside.resolve()
        self._page_folder = (page_folder or beside).resolve()
        self._runs = self._root / STORE / "runs"
        self._numbers: dict[str, int] = {}
        self._holders: dict[str, int] = {}
        self._misfits = 0
        self._room = ROOM
        self.all: list[Attachment] = []

    def number_of(self, path: str) -> int:
        """The file's index in `all`. The first call reads it."""
        if path not in self._numbers:
            self._add(path, self._room, with_pages=True)
        return self._numbers[path]

    def share_out(self, failures: Sequence[Sequence[str]]) -> None:
        """Give each failure an equal share for its most telling evidence, then the rest to the first ones."""
        failures = [paths for paths in failures if paths]
        for position, paths in enumerate(failures):
            # A quarter is kept back, so that at least the first failures are complete.
            others = self._room - (self._room - ROOM // 4) // (len(failures) - position)
            for path in sorted(paths, key=_rank):
                if path not in self._numbers:
                    self._add(path, self._room - others, with_pages=False)
        for path, number in self._numbers.items():
            if (old := self.all[number]).is_cramped and self._misfits < _MOST_MISFITS:
                new = self._read(path, number, self._room + old.size, with_pages=True)
                if not new.is_cramped:
                    self._room += old.size
                    self._keep(number, new)

    def _add(self, path: str, room: int, *, with_pages: bool) -> None:
        number = self._numbers[path] = len(self.all)
        self._keep(number, self._read(path, number, room, with_pages=with_pages))

    def _keep(self, number: int, file: Attachment) -> None:
        self.all[number : number + 1] = [file]
        self._room -= file.size
        self._holders |= dict.fromkeys(file.holds, number)

    def _read(self, path: str, number: int, room: int, *, with_pages: bool) -> Attachment:
        name = printable(mask_name(path.removeprefix(f"{self._root}{os.sep}")))
        try:
            allowed = [place for place in self._places(path) if self._may_embed(place)]
            if not allowed:
                return Attachment(name, note=f"Left out: it is not in {STORE}/runs or beside the report.")
            if not (found := next(filter(Path.is_file, allowed), None)):
                gone = "The file is gone: it was pruned with its run, or not copied with the report."
                return Attachment(name, note=gone)
            if _LINKED.fullmatch(found.name):
                return self._link(name, found)
            if room > 0:
                is_trace = _TRACE.fullmatch(found.name)
                trace = self._trace(name, found, number, room, with_pages) if is_trace else None
                if (file := trace or _content(name, found, room)).size <= room:
                    return file
        except (OSError, ValueError) as error:
            return Attachment(name, note=f"Left out: it cannot be read ({type(error).__name__}).")
        return Attachment(name, note=f"Left out: {_full()}", is_cramped=True)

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
            and bool(place.suffix.lower() in _SUFFIXES or _LINKED.fullmatch(place.name))
            and not any(part.startswith(".") for part in place.relative_to(self._beside).parts)
        )

    def _link(self, name: str, path: Path) -> Attachment:
        try:
            link = f"./{quote(mask_name(Path(os.path.relpath(path, self._page_folder)).as_posix()))}"
        except ValueError:  # on another drive
            link = mask_name(path.as_uri())
        if path.suffix != ".zip":
            return Attachment(name, link=link)
        where = printable(mask_name(str(path).removeprefix(f"{self._root}{os.sep}")))
        program = "playwright" if _is_from_python(path) else "npx playwright"
        argument = NATIVE.quote(f"./{where}" if where.startswith("-") else where)
        return Attachment(name, link=link, command=f"{program} show-trace {argument}")

    def _trace(self, name: str, path: Path, number: int, room: int, with_pages: bool) -> Attachment | None:
        from tiercel.report.html.traces import StoredTrace, Unusable

        if path.stat().st_size > LARGEST_TRACE:
            return Attachment(name, note=f"Left out: it is larger than {LARGEST_TRACE // MIB} MiB.")
        try:
            if not (trace := StoredTrace.of(path.read_bytes())):
                return None
            outline = trace.outline()
            if with_pages and self._misfits < _MOST_MISFITS:
                pages, strings = trace.packed_pages(self._holders)
                places = tuple((self._holders.get(key, number), key) for key in strings)
                holds = {key: packed for key, packed in strings.items() if packed}
                whole = Attachment(name, trace=outline, pages=pages, strings=places, holds=holds)
                if whole.size <= room:
                    return whole
                self._misfits += 1
        except Unusable as error:
            return Attachment(name, note=str(error))
        except (msgspec.DecodeError, RecursionError) as error:
            return Attachment(name, note=f"This trace is damaged, and cannot be shown: {mask(str(error))}")
        if len(outline) > room // 2:  # leave some for the screenshot
            outline = trace.outline(brief=True)
        return Attachment(name, trace=outline, note=f"Its pages were left out: {_full()}", is_cramped=True)


def _full() -> str:
    return f"a report holds {ROOM // MIB} MiB of evidence at most."


def _rank(path: str) -> int:
    name = os.path.basename(path)
    return 0 if _TRACE.fullmatch(name) else 1 if _SCREENSHOT.fullmatch(name) else 2


def _is_from_python(trace: Path) -> bool:
    """A Playwright trace's first record names the language of the test."""
    import zipfile

    with suppress(Exception), zipfile.ZipFile(trace) as archive, archive.open("trace.trace") as records:
        return bool(re.search(rb'"sdkLanguage": ?"python"', records.read(1 << 16)))
    return False


def _content(name: str, path: Path, room: int) -> Attachment:
    size, note = path.stat().st_size, ""
    longest = min(LONGEST_TEXT, max(room // 8 * 4, 4 * _MARGIN))
    with path.open("rb") as file:
        data = file.read(longest)
        if kind := next((kind for magic, kind in _IMAGES.items() if data.startswith(magic)), None):
            if size > LARGEST_IMAGE:
                return Attachment(name, note=f"Left out: it is larger than {LARGEST_IMAGE // MIB} MiB.")
            whole = Attachment(name, image=_data_url(kind, data + file.read(LARGEST_IMAGE)))
            if whole.size > room and _SCREENSHOT.fullmatch(path.name) and (small := _reduced(path)):
                return Attachment(name, image=small, note=f"Reduced: {_full()}", is_cramped=True)
            return whole
        if not utf16.is_text(data):
            return Attachment(name, note="Left out: it is neither text nor a PNG or JPEG image.")
        text = utf16.decode(data)
        if size > longest:
            half = longest // 2
            file.seek(size - half + size % 2)
            start = utf16.decode(data[:half])
            end = file.read(half).decode(utf16.encoding_of(data), "replace")
            text = f"{mask(start)[:-_MARGIN]}{GAP}{mask(end)[_MARGIN:]}"
            note = f"Only the start and the end of its {size:,} bytes."
    # Masked last: without its colours, a secret may be whole again.
    return Attachment(name, mask(printable(text)), note=note, is_cramped=LONGEST_TEXT > longest < size)


def _data_url(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _reduced(screenshot: Path) -> str | None:
    from PIL import Image

    with suppress(OSError, Image.DecompressionBombError), Image.open(screenshot, formats=["PNG"]) as image:
        image.thumbnail((800, 800))
        image.convert("RGB").save(small := io.BytesIO(), "JPEG", quality=50)
        return _data_url("jpeg", small.getvalue())
    return None
