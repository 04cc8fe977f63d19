"""Reads an AionHub index, or the official ACP registry, into listings."""

import os
import platform
import shlex
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, shown
from tiercel.core.validation import convert, read_json
from tiercel.hub.fetching import beside, fetch, is_url
from tiercel.hub.links import Broken
from tiercel.hub.manifest import Adapter, Contributes, Manifest, Text, escapes, refuse_unusable_text
from tiercel.process import scratch

SCHEMA_VERSION = 1
MOST_LISTINGS = 10_000
_LIMIT = 16 * MIB
_MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}


class Listing(Struct, frozen=True):
    """What an index says of one extension, or of one agent of the registry."""

    name: str
    display_name: str
    version: str
    description: str
    adapters: tuple[str, ...]
    archive: str | None = None
    integrity: str | None = None
    manifest: Manifest | None = None
    """Made up for an agent of the registry, whose archive has none."""
    unavailable: str = ""
    """Why it cannot be installed on this machine."""


class Index(Struct, frozen=True):
    """The entries of an index, by name."""

    listings: dict[str, Listing]
    mistakes: tuple[str, ...] = ()
    """One for each entry that could not be read."""


class _Dist(Struct, frozen=True):
    tarball: Text
    integrity: str = ""


class _Entry(Struct, frozen=True, rename="camel"):
    name: Text
    version: Text
    dist: _Dist
    display_name: str = ""
    description: str = ""
    contributes: dict[str, tuple[str, ...]] = {}


class _Package(Struct, frozen=True):
    package: Text
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}


class _Binary(Struct, frozen=True):
    archive: Text
    cmd: Text
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    sha256: str | None = None


class _Distribution(Struct, frozen=True):
    binary: dict[str, _Binary] = {}
    npx: _Package | None = None
    uvx: _Package | None = None


class _Agent(Struct, frozen=True):
    id: Text
    name: Text
    version: Text
    distribution: _Distribution
    description: str = ""


def locate(given: str | os.PathLike[str]) -> str:
    """The URL or absolute path of an index. A folder stands for its index.json."""
    location = os.fspath(given)
    if is_url(location):
        is_folder = location.endswith("/") or location.count("/") == 2
        return f"{location.rstrip('/')}/index.json" if is_folder else location
    path = Path(location).absolute()
    return str(path / "index.json" if path.is_dir() else path)


def read_document(location: str, timeout: float) -> Any:
    """Fetch and parse an index's JSON."""
    with scratch.folder() as folder:
        fetch(location, path := folder / "index.json", limit=_LIMIT, timeout=timeout)
        try:
            return read_json(path, limit=_LIMIT)
        except UsageError as error:
            raise Broken(str(error).replace(shown(path), shown(location))) from None


def parse_index(data: Any, location: str) -> Index:
    """Read the entries. A bad entry becomes one of the `mistakes`; a bad document raises `Broken`."""
    where = shown(location) if not is_url(location) else location
    match data:
        case {"extensions": dict(listed)} | {"agents": list(listed)} if len(listed) > MOST_LISTINGS:
            raise Broken(f"{where}: lists more than the limit of {MOST_LISTINGS:,} entries. Split it.")
        case {"extensions": dict(extensions), "schemaVersion": version} if version == SCHEMA_VERSION:
            entries = [
                (f'the extension "{key}"', _extension, entry, key) for key, entry in extensions.items()
            ]
        case {"extensions": dict()}:
            found = repr(data["schemaVersion"]) if "schemaVersion" in data else "missing"
            raise Broken(f"{where}: schemaVersion must be {SCHEMA_VERSION}, but is {found}.")
        case {"agents": list(agents)}:
            entries = [(f"agents[{number}]", _agent, agent, "") for number, agent in enumerate(agents)]
        case {"distribution": _}:
            entries = [("the agent", _agent, data, "")]
        case _:
            raise Broken(
                f'{where}: is no index. It needs a table "extensions", a list "agents", or a "distribution".'
            )
    listings: dict[str, Listing] = {}
    mistakes = []
    for title, read, entry, key in entries:
        try:
            refuse_unusable_text([key, entry], f"{where}: {title}")
            listing = read(entry, location, f"{where}: {title}")
            listing = structs.replace(listing, name=key or listing.name)
            if listing.name in listings:
                raise ValueError(f'the id "{listing.name}" is taken')
            listings[listing.name] = listing
        except UsageError as error:
            mistakes.append(str(error))
        except ValueError as error:
            mistakes.append(f"{where}: {title}: {error}.")
    return Index(listings, tuple(mistakes))


def _extension(data: Any, location: str, where: str) -> Listing:
    entry = convert(data, _Entry, where)
    adapters = entry.contributes.get("acpAdapters", ())
    archive = beside(location, entry.dist.tarball)
    title = entry.display_name or entry.name
    return Listing(
        entry.name, title, entry.version, entry.description, adapters, archive, entry.dist.integrity
    )


def this_platform() -> str:
    """This machine's key in the registry, such as linux-x86_64."""
    machine = platform.machine().lower()
    return f"{platform.system().lower()}-{_MACHINES.get(machine, machine)}"


def _agent(data: Any, location: str, where: str) -> Listing:
    agent = convert(data, _Agent, where)
    ways, facts = agent.distribution, (agent.id, agent.name, agent.version, agent.description, (agent.id,))

    def manifest(command: list[str], way: _Binary | _Package) -> Manifest:
        adapter = Adapter(
            agent.id, agent.name, default_cli_path=shlex.join(command), acp_args=way.args, env=way.env
        )
        return Manifest(agent.id, agent.name, agent.version, Contributes((adapter,)))

    if binary := ways.binary.get(this_platform()):
        if escapes(binary.cmd) or Path(binary.cmd).name in ("", ".."):
            raise ValueError(f'its cmd "{binary.cmd}" is not a file in the archive')
        command = f"./{binary.cmd.removeprefix('./')}"
        return Listing(*facts, beside(location, binary.archive), binary.sha256, manifest([command], binary))
    if ways.npx:
        return Listing(*facts, manifest=manifest(["npx", "--yes", ways.npx.package], ways.npx))
    if ways.uvx:
        return Listing(*facts, manifest=manifest(["uvx", ways.uvx.package], ways.uvx))
    if not ways.binary:
        raise ValueError("its distribution needs npx, uvx or binary")
    why = f"The agent has no binary for {this_platform()}, only for {', '.join(ways.binary)}."
    return Listing(*facts, unavailable=why)
