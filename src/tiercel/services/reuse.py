"""Asks the daemon of `tiercel up` about its services, and reuses those that are up to date."""

import os
import re
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Client
from pathlib import Path
from urllib.parse import quote

import msgspec

from tiercel.config import Config
from tiercel.config.model import in_dependency_order
from tiercel.config.tables import Command
from tiercel.core import globs, passwords, secrets
from tiercel.core.errors import Unproven
from tiercel.core.files import relative
from tiercel.core.verdicts import LayerResult, Verdict
from tiercel.inputs import indirect, packages
from tiercel.process import environment
from tiercel.process.environment import project_values
from tiercel.process.supervised import find_program
from tiercel.project.evidence import STORE
from tiercel.project.hashes import Snapshot, describe_changes, digest, hashes_of
from tiercel.project.listing import WRITTEN_BY_RUNNING
from tiercel.project.tree import Tree
from tiercel.services import probes
from tiercel.services.handle import UP_FILE, Address, Crash, ServiceHandle
from tiercel.shell.placeholders import Values, fill, names_in
from tiercel.shell.steps import steps

_MODULES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php")
PASSWORD = "password "
"""Starts a request that tells the daemon what to keep out of its logs."""


class ServiceStatus(msgspec.Struct, frozen=True):
    """What the daemon reports about one service."""

    address: Address
    secret: str
    pid: int | None
    basis: dict[str, str]
    """Hashes of what it was started from."""
    crashes: list[Crash]


def ask(root: Path, request: str = "status") -> dict[str, ServiceStatus] | None:
    """None if there is no daemon. Secrets come only this way, so that none is ever in a file."""
    try:
        with Client((root / STORE / UP_FILE).read_text("utf-8")) as daemon:
            daemon.send_bytes(request.encode())
            return msgspec.json.decode(daemon.recv_bytes(), type=dict[str, ServiceStatus])
    except (OSError, EOFError, ValueError):
        return None


def basis_of(config: Config, name: str, tree: Tree) -> dict[str, str]:
    """Hashes of what a service and those that it needs are made from: tables, files and programs."""
    services = in_dependency_order([name], config.service_needs)
    return {path: hashed for one in services for path, hashed in _own_basis(config, one, tree).items()}


def _own_basis(config: Config, name: str, tree: Tree) -> dict[str, str]:
    table = config.services[name]
    values = project_values(config.root)
    filled = [fill(f"{{{one}}}", values) for one in names_in(table) if one in values]
    if table.inputs or table.host:
        files = tree.matching(table.inputs)[0] | tree.to_upload(table.upload)[0]
    else:  # any file may be its code, except the tests
        tests = [f"!./{target}" for target in _test_targets(config)]
        built = [pattern for layer in config.layers.values() for pattern in layer.outputs]
        every = tree.everything()
        code = globs.select_all(sorted(every), ["**", "!./tiercel.toml", *tests])
        files = {path: every[path] for path in code} | tree.outputs(built)
        files |= tree.snapshot(_ignored_modules_beside(tree, code))
    cwd = config.root / (table.cwd or ".")
    for word in (fill(word, values) for word in _program_words(table.run or ()) if not table.host):
        program = find_program(word, cwd, environment.inherited()) or cwd / word
        files |= tree.snapshot([relative(program, config.root)])
    for path, state in implicit_files(config, name, tree).items():
        if not (re.search(WRITTEN_BY_RUNNING, path) and tree.is_ignored(path)):
            files[path] = state
    tools = packages.command_of(config, tree, name).toolchain()
    basis = {key: state for key, state in tools.items() if key[0] != "$"}  # those choose a test's browser
    basis |= {one: str(version.files) for one, version in packages.versions(config, tree, name).items()}
    return {f"[service.{name}]": digest(msgspec.json.encode([table, filled])), **hashes_of(files), **basis}


def implicit_files(config: Config, name: str, tree: Tree) -> Snapshot:
    """What a service's command names and imports, its settings, and its workspace packages."""
    implicit = packages.command_of(config, tree, name)
    given = [*implicit.mentions.files, *indirect.given_to(tree, *indirect.command_of(config.services[name]))]
    given += indirect.started_by(tree, implicit.mentions)
    linked = indirect.workspace_packages(config.root, implicit.mentions.folders)
    code = tree.snapshot([*indirect.with_imports(tree, given), *implicit.settings()])
    return code | tree.matching([f"{folder}/**" for folder in linked])[0]


def _ignored_modules_beside(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    """Such as local settings, which a framework loads by name."""
    modules = (path for path in paths if path.endswith(_MODULES))
    for folder in {path[: path.rfind("/") + 1] for path in modules}:
        beside = (folder + name for name in tree.names_in(folder) if name.endswith(_MODULES))
        yield from filter(tree.is_ignored, beside)


def _program_words(command: Command) -> Sequence[str]:
    """The program that a command starts with, and the script that an interpreter is given."""
    if not isinstance(command, str):
        return command[:2]
    line = command.replace(os.sep, "/")  # on Windows, a backslash escapes nothing
    return next((step.words[:2] for step in steps(line) if step.words), ())


def _test_targets(config: Config) -> Iterator[str]:
    for target in filter(None, (layer.pytest_target(config.root) for layer in config.layers.values())):
        path = globs.normalise(target)
        yield from (path,) if path.endswith(".py") else (f"{path}/**/test_*.py", f"{path}/**/conftest.py")


def why_stale(config: Config, name: str, state: ServiceStatus) -> str:
    """Why a run cannot reuse the service; empty if it can."""
    if name not in config.services:
        return "it is no longer in tiercel.toml"
    if any(crash.final for crash in state.crashes):
        return "it crashed, and could not be started again"
    changes = describe_changes(state.basis, basis_of(config, name, Tree(config)))
    return changes or ("it is being restarted" if state.pid is None else "")


class ReusedService(ServiceHandle):
    """A service of `tiercel up` that a run uses, and does not stop."""

    def __init__(self, config: Config, state: ServiceStatus) -> None:
        super().__init__(state.address, state.secret)
        secrets.add(state.secret)
        self._root = config.root
        self._allowed = config.services[self.name].allow_crashes
        self._earlier_crashes = len(state.crashes)
        passwords.listeners["tiercel up"] = self._tell_password
        for password in list(passwords.typed):
            self._tell_password(password)

    def _tell_password(self, password: str) -> None:
        """The daemon writes the log, and outlives us even if we are killed."""
        ask(self._root, PASSWORD + quote(password, errors="replace"))

    def crashes(self) -> list[Crash]:
        """Those since this run began to use it."""
        state = (ask(self._root) or {}).get(self.name)
        if state is None or state.secret != self.secret:
            message = f'Service "{self.name}" was stopped while in use.'
            return [Crash(self.name, message, self.address.log, link_lost=True)]
        fresh = state.crashes[self._earlier_crashes :]
        return [msgspec.structs.replace(crash, allowed=self._allowed and not crash.final) for crash in fresh]


def try_to_reuse(config: Config, name: str, values: Values) -> tuple[ReusedService | None, str]:
    """The running service if it is up to date, with a note for the report."""
    state = (ask(config.root) or {}).get(name)
    if state is None:
        return None, ""
    stale = why_stale(config, name, state)
    reused = ReusedService(config, state)
    try:
        if not stale:
            probes.check_identity(reused, config.services[name].identity, values)
            return reused, f'used service "{name}" of "tiercel up"'
    except Unproven as error:
        stale = str(error).partition("\n")[0]
    return None, f'did not use service "{name}" of "tiercel up": {stale}'


def status(config: Config) -> tuple[LayerResult, ...]:
    """A row for each service that is up: passed if a run would use it."""
    rows = []
    for name, state in (ask(config.root) or {}).items():
        stale = why_stale(config, name, state)
        facts = {"url": state.address.url, "pid": state.pid, "crashes": len(state.crashes)}
        notes = tuple(crash.message.partition("\n")[0] for crash in state.crashes[-3:])
        verdict = Verdict.UNPROVEN if stale else Verdict.PASSED
        reason = f"{state.address.url}, stale: {stale}" if stale else state.address.url
        rows.append(
            LayerResult(name, verdict, reason, evidence=(state.address.log,), notes=notes, extra=facts)
        )
    return tuple(rows)
