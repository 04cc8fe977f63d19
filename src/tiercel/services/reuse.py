"""The services of `tiercel up`, from outside: ask their keeper, and try_to_reuse one that is still right."""

import os
from collections.abc import Iterator
from multiprocessing.connection import Client
from pathlib import Path

import msgspec

from tiercel.config import Config
from tiercel.config.model import in_dependency_order
from tiercel.config.tables import first_words
from tiercel.core import globs, secrets
from tiercel.core.errors import Unproven
from tiercel.core.verdicts import LayerResult, Verdict
from tiercel.process import environment
from tiercel.process.environment import project_values
from tiercel.process.supervised import find_program
from tiercel.project.evidence import STORE
from tiercel.project.hashes import describe_changes, digest, hashes_of
from tiercel.project.tree import Tree
from tiercel.services import probes
from tiercel.services.handle import UP_FILE, Address, Crash, ServiceHandle
from tiercel.shell.placeholders import Values, fill, names_in


class ServiceStatus(msgspec.Struct, frozen=True):
    address: Address
    secret: str
    pid: int | None
    basis: dict[str, str]
    """What it was started from."""
    crashes: list[Crash]

    @property
    def gave_up(self) -> bool:
        return any(crash.final for crash in self.crashes)


def ask(root: Path, request: str = "status") -> dict[str, ServiceStatus] | None:
    """None if there is no keeper. Secrets come only this way, so that none is ever in a file."""
    try:
        with Client((root / STORE / UP_FILE).read_text("utf-8")) as keeper:
            keeper.send_bytes(request.encode())
            return msgspec.json.decode(keeper.recv_bytes(), type=dict[str, ServiceStatus])
    except (OSError, EOFError, ValueError):
        return None


def basis_of(config: Config, name: str, tree: Tree) -> dict[str, str]:
    """Hashes of what a service and those that it needs are made from: tables, files and programs."""
    services = in_dependency_order([name], config.service_needs)
    return {path: state for one in services for path, state in _own_basis(config, one, tree).items()}


def _own_basis(config: Config, name: str, tree: Tree) -> dict[str, str]:
    table = config.services[name]
    values = project_values(config.root)
    filled = [fill(f"{{{one}}}", values) for one in names_in(table) if one in values]
    if table.inputs or table.host:
        files = tree.matching(table.inputs)[0] | tree.to_upload(table.upload)[0]
    else:  # any file may be its code, but for the tests
        tests = [f"!./{target}" for target in _test_targets(config)]
        built = [pattern for layer in config.layers.values() for pattern in layer.outputs]
        every = tree.everything()
        code = globs.select_all(sorted(every), ["**", "!./tiercel.toml", *tests])
        files = {path: every[path] for path in code} | tree.outputs(built)
    cwd = config.root / (table.cwd or ".")
    for word in (fill(word, values) for word in first_words(table.run) if not table.host):
        program = find_program(word, cwd, environment.inherited()) or cwd / word
        files |= tree.snapshot([os.path.relpath(program, config.root)])
    return {f"[service.{name}]": digest(msgspec.json.encode([table, filled])), **hashes_of(files)}


def _test_targets(config: Config) -> Iterator[str]:
    for target in filter(None, (layer.pytest_target(config.root) for layer in config.layers.values())):
        path = globs.normalise(target)
        yield from (path,) if path.endswith(".py") else (f"{path}/**/test_*.py", f"{path}/**/conftest.py")


def why_stale(config: Config, name: str, kept: ServiceStatus) -> str:
    if name not in config.services:
        return "it is no longer in tiercel.toml"
    if kept.gave_up:
        return "it crashed, and could not be started again"
    changes = describe_changes(kept.basis, basis_of(config, name, Tree(config)))
    return changes or ("it is being restarted" if kept.pid is None else "")


class ReusedService(ServiceHandle):
    def __init__(self, config: Config, kept: ServiceStatus) -> None:
        super().__init__(kept.address, kept.secret)
        secrets.add(kept.secret)
        self._root = config.root
        self._allowed = config.services[self.name].allow_crashes
        self._earlier_crashes = len(kept.crashes)

    def crashes(self) -> list[Crash]:
        """Those since it was borrowed."""
        kept = (ask(self._root) or {}).get(self.name)
        if kept is None or kept.secret != self.secret:
            message = f'Service "{self.name}" was taken down while in use.'
            return [Crash(self.name, message, self.address.log, link_lost=True)]
        fresh = kept.crashes[self._earlier_crashes :]
        return [msgspec.structs.replace(crash, allowed=self._allowed and not crash.final) for crash in fresh]


def try_to_reuse(config: Config, name: str, values: Values) -> tuple[ReusedService | None, str]:
    """The kept service, or none, with a note for the report."""
    kept = (ask(config.root) or {}).get(name)
    if kept is None:
        return None, ""
    stale = why_stale(config, name, kept)
    reused = ReusedService(config, kept)
    try:
        if not stale:
            probes.check_identity(reused, config.services[name].identity, values)
            return reused, f'used service "{name}" of "tiercel up"'
    except Unproven as error:
        stale = str(error).partition("\n")[0]
    return None, f'did not use service "{name}" of "tiercel up": {stale}'


def status(config: Config) -> tuple[LayerResult, ...]:
    """A row for each kept service: passed if a run would use it."""
    rows = []
    for name, kept in (ask(config.root) or {}).items():
        stale = why_stale(config, name, kept)
        facts = {"url": kept.address.url, "pid": kept.pid, "crashes": len(kept.crashes)}
        notes = tuple(crash.message.partition("\n")[0] for crash in kept.crashes[-3:])
        verdict, reason = (
            Verdict.UNPROVEN if stale else Verdict.PASSED,
            f"{kept.address.url}{stale and f', stale: {stale}'}",
        )
        rows.append(
            LayerResult(name, verdict, reason, evidence=(kept.address.log,), notes=notes, extra=facts)
        )
    return tuple(rows)
