"""The file of remembered elements that is stored next to each test file."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, structs

from tiercel.core.errors import UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.formats import check_format
from tiercel.core.validation import convert, read_json
from tiercel.ui.healing.elements import Element, likeness
from tiercel.ui.healing.scoring import Memory

FOLDER = "__locators__"
FORMAT = 1
_DRIFTED = 0.85


class Key(Struct, frozen=True, order=True):
    """Identifies a remembered element."""

    selector: str
    """Including the frames and locators that lead to it."""
    description: str
    page: str


class Entry(Struct, frozen=True):
    """One remembered element, as it is stored."""

    key: Key
    memory: Memory


class _File(Struct):
    format: int
    locators: list[Entry] = []


def page_of(url: str) -> str:
    """The part of a URL that is stable between runs: no host, query or numbers."""
    address = urlsplit(url)
    if address.scheme in ("data", "blob", "about"):
        return address.scheme
    path = address.path.rpartition("/")[2] if address.scheme == "file" else address.path
    route = f"#{address.fragment.partition('?')[0]}" if address.fragment.startswith(("/", "!/")) else ""
    return re.sub(r"[^/#]+", lambda part: "*" if re.search(r"\d", part[0]) else part[0], path + route)


def path_for(test_file: Path) -> Path:
    """The memory file of a test file."""
    return test_file.parent / FOLDER / f"{test_file.stem}.json"


def read(path: Path) -> dict[Key, Memory]:
    """The file's memories. Raises `UsageError` if it is invalid."""
    if not path.exists():
        return {}
    try:
        data = read_json(path)
        if isinstance(data, dict) and "format" in data:
            check_format(data["format"], FORMAT, shown(path))
        return {entry.key: entry.memory for entry in convert(data, _File, shown(path)).locators}
    except UsageError as error:
        raise UsageError(f"{error} Fix or delete it: the next passing run rewrites it.") from None


def recall(memories: Mapping[Key, Memory], key: Key) -> Memory | None:
    """The memory for this key. A page may have moved, so a single memory from another page is used too."""
    same = [one for one in memories if (one.selector, one.description) == (key.selector, key.description)]
    return memories.get(key) or (memories[same[0]] if len(same) == 1 else None)


def _gist(element: Element) -> bytes:
    """The element without what varies between machines and runs."""
    return re.sub(rb"\d+", b"0", msgspec.json.encode(structs.replace(element, near="", box=())))


def _still_holds(kept: Memory, seen: Memory) -> bool:
    return (
        _gist(kept.element) == _gist(seen.element)
        and likeness(kept.element, seen.element).substance > _DRIFTED
        and set(map(_gist, seen.look_alikes[:4])) <= set(map(_gist, kept.look_alikes))
    )


def refreshed(kept: Mapping[Key, Memory], seen: Iterable[Entry]) -> dict[Key, Memory]:
    """For each key that was seen, the stored memory if any sighting confirms it, or else the first
    sighting."""
    sightings: dict[Key, list[Memory]] = {}
    for entry in seen:
        sightings.setdefault(entry.key, []).append(entry.memory)
    return {
        key: kept[key] if key in kept and any(_still_holds(kept[key], one) for one in all) else all[0]
        for key, all in sightings.items()
    }


def write(path: Path, memories: Mapping[Key, Memory]) -> None:
    """Write the file sorted and with one element on each line, so that it diffs and merges well."""

    def lines(values: Sequence[Struct], indent: str) -> str:
        return ",".join(f"\n{indent}{line(value)}" for value in values)

    def line(value: Struct) -> str:
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False)

    entries = ",".join(
        f'\n  {{"key": {line(key)}, "memory": {{\n    "element": {line(memory.element)},'
        f'\n    "look_alikes": [{lines(memory.look_alikes, " " * 6)}\n  ]}}}}'
        for key, memory in sorted(memories.items(), key=lambda item: item[0])
    )
    text = f'{{"format": {FORMAT}, "locators": [{entries}\n]}}\n'
    write_atomically(path, text.encode("utf-8", "backslashreplace"))
