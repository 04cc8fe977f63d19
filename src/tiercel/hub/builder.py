"""Builds a hub's zips and its index from extension folders."""

import io
import json
import os
import sys
import zipfile
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, safe_name, shown
from tiercel.core.validation import read_json
from tiercel.hub.archives import MOST_ENTRIES, integrity_of
from tiercel.hub.index import SCHEMA_VERSION
from tiercel.hub.install_chain import EXTENSION_LIMIT
from tiercel.hub.links import Broken
from tiercel.hub.manifest import FILE_NAME, read_manifest, refuse_unusable_text
from tiercel.shell.commands import NATIVE

FAKE = Path(__file__).with_name("fake_extension")
_LEFT_OUT = (".git", ".DS_Store", "__pycache__", ".tiercel")
_FIXED_TIME = (2024, 1, 1, 0, 0, 0)
_UNIX = 3


class Built(Struct, frozen=True):
    """One extension's zip and its index entry."""

    name: str
    entry: dict[str, Any]
    archive: bytes
    warning: str = ""


def extension_folders(folder: Path) -> tuple[list[Path], list[Path]]:
    """The extension folders with a manifest, and those without."""
    if not folder.is_dir():
        raise UsageError(f"{shown(folder)}: there is no such folder.")
    if (folder / FILE_NAME).is_file():
        return [folder], []
    inner = sorted(path for path in folder.iterdir() if path.is_dir())
    others = [path for path in inner if not (path / FILE_NAME).exists()]
    visible = [
        path for path in others if not path.name.startswith((".", "__")) and path.name != "node_modules"
    ]
    return sorted({*inner} - {*others}), visible


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = sorted(name for name in folders if name not in _LEFT_OUT)
        yield from (Path(parent, name) for name in sorted([*names, *links]) if name not in _LEFT_OUT)


def _entry(name: str, mode: int) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name, _FIXED_TIME)
    info.create_system, info.external_attr = _UNIX, mode << 16  # only with that system do modes count
    return info


def _zip(folder: Path, further: Mapping[str, bytes]) -> bytes:
    """The same folder always gives the same bytes. A link stays a link, so nothing outside is served."""
    files = [path for path in _files(folder) if path.is_symlink() or path.is_file()]
    if len(files) > MOST_ENTRIES or sum(path.lstat().st_size for path in files) > EXTENSION_LIMIT:
        limit = f"{EXTENSION_LIMIT // MIB} MiB or {MOST_ENTRIES:,} files"
        raise UsageError(f"{shown(folder)}: is past the limit of {limit}. Let its hook install the rest.")
    names = {path: path.relative_to(folder).as_posix() for path in files}
    refuse_unusable_text(list(names.values()), f"{shown(folder)}: a file's name")
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, name in names.items():
            mode = 0o120777 if path.is_symlink() else 0o100755 if path.stat().st_mode & 0o100 else 0o100644
            info = _entry(name, mode)
            archive.writestr(
                info, os.readlink(path) if path.is_symlink() else path.read_bytes(), zipfile.ZIP_DEFLATED
            )
        for name, content in further.items():
            archive.writestr(_entry(name, 0o100644), content)
    return data.getvalue()


def _fake_agent() -> dict[str, bytes]:
    """The files of the program that the fake extension's hook installs."""
    wrapper = NATIVE.wrapper("tiercel-fake-agent", "{python} -m tiercel acp fake", {"python": sys.executable})
    return {"program.json": json.dumps(wrapper).encode()}


def build(folder: Path) -> Built:
    """Build one extension, even with a bad manifest: installers must be tested against those."""
    try:
        read_manifest(folder / FILE_NAME)
        warning = ""
    except Broken as error:
        warning = f"{shown(folder)}: {error}"
    try:
        manifest = read_json(folder / FILE_NAME, limit=MIB)
    except UsageError:
        manifest = None
    manifest = manifest if isinstance(manifest, dict) else {}

    def text(key: str, default: str) -> str:
        return value if isinstance(value := manifest.get(key), str) and value else default

    name, archive = text("name", folder.resolve().name), _zip(folder, _fake_agent() if folder == FAKE else {})
    contributes = manifest.get("contributes")
    ids = {
        kind: [item["id"] for item in items if isinstance(item, dict) and isinstance(item.get("id"), str)]
        for kind, items in (contributes.items() if isinstance(contributes, dict) else ())
        if isinstance(items, list) and items
    }
    entry = {
        "name": name,
        "displayName": text("displayName", name),
        "version": text("version", "1.0.0"),
        "description": text("description", ""),
        "author": text("author", ""),
        "engines": manifest.get("engine", {}),
        "hubs": list(ids),
        "contributes": ids,
        "dist": {
            "tarball": f"{safe_name(name)}.zip",
            "integrity": integrity_of(io.BytesIO(archive)),
            "unpackedSize": len(archive),  # as the real hub has it
        },
    }
    return Built(name, entry, archive, warning)


def index_of(built: list[Built]) -> bytes:
    """The index.json that lists these extensions."""
    index = {
        "schemaVersion": SCHEMA_VERSION,
        "generatedAt": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "extensions": {one.name: one.entry for one in built},
        "metadata": {"totalExtensions": len(built), "generatedBy": "tiercel hub serve"},
    }
    return json.dumps(index, indent=2).encode()
