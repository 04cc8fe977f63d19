"""The mistakes that types alone do not catch: unknown names, cycles, missing folders."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePath

from tiercel.config.hosts import Host
from tiercel.config.model import SERVICE_FIELDS, Config
from tiercel.config.tables import Gate, Layer, ProcessSettings, Profile, Service, Table, check_names
from tiercel.core import globs
from tiercel.core.errors import suggest
from tiercel.core.files import relative
from tiercel.core.validation import check_values
from tiercel.process.platform import WINDOWS
from tiercel.shell.placeholders import names_in

_MOST_TABLES = {"layer": 1000, "service": 100, "gate": 100}
_PLACEHOLDERS = ("home", "results", "path", "n", "input")
"""Those that only some tables have."""
_OBVIOUSLY_VALID = (
    r"(?![\s\S]*\b(?:if|then|fi|for|while|until|do|done|case|let)\b)"
    r"""(?:(?:&&|;|>) *(?=[\w{.])|[\w @%+=:,./*?$~\n-]|\{[\w.-]+\}|'[^'{]*'|"[^"{`\\(]*")*+"""
)
"""Matches most lines, so a cached run need not parse them. A mistake is still found before one runs."""


def check_config(config: Config) -> None:
    """Raise ValueError for the first mistake, with the name of its table."""
    for kind, most in _MOST_TABLES.items():
        if (number := len(getattr(config, f"{kind}s"))) > most:
            raise ValueError(f"has {number} {kind}s, and the limit is {most}. Split the project.")
    for title, table in config.tables():
        check_values(table, title)
        try:
            _check_table(config, title.partition(".")[2], table)
            table.check(config)
        except ValueError as error:
            raise ValueError(f"[{title}] {error}") from None
    if config.ui.app:
        try:
            _check_table(config, "app", config.ui.app)
        except ValueError as error:
            raise ValueError(f"[ui] app {error}") from None
    _check_acyclic("layer", {name: layer.needs for name, layer in config.layers.items()})
    _check_acyclic("service", {name: config.service_needs(name) for name in config.services})
    _check_acyclic("gate", {name: gate.needs for name, gate in config.gates.items()})


def _check_table(config: Config, name: str, table: Table) -> None:
    if isinstance(table, Layer) and not (name.strip() and name.isprintable()):
        raise ValueError("needs a printable name that is not empty.")
    if isinstance(table, Service | Gate) and not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError('needs a name made of letters, digits, "_", "-" and ".".')
    if isinstance(table, Layer | ProcessSettings) and table.cwd and not getattr(table, "host", None):
        _check_exists(config, f'cwd "{table.cwd}" is not a folder.', table.cwd, Path.is_dir)
    if isinstance(table, ProcessSettings):
        for path in table.files:
            if _escapes(path):
                raise ValueError(
                    f'files has "{path}", which is outside the private HOME. Use a path inside it.'
                )
    _check_shell_lines(config, table)
    match table:
        case Layer():
            _check_layer(config, table)
            _check_machines(config, table)
        case Service():
            _check_service(config, table)
            _check_address(name, table)
        case Gate():
            check_names("needs", table.needs, "gate", config.gates)
            if not (table.env or table.secrets or table.programs or table.needs):
                raise ValueError(
                    "has no condition, so it would always be open. Add env, secrets or programs."
                )
        case Profile():
            check_names("lists", table.layers or (), "layer", config.layers)
            check_names("requires", table.require, "gate", config.gates)


def _check_shell_lines(config: Config, table: Table) -> None:
    """Refuse a line before anything runs, and not when its turn comes."""
    host = getattr(table, "host", None)
    is_for_cmd = config.hosts.get(host, Host()).os == "windows" if host else WINDOWS
    for key, command in table.commands_by_key().items():
        if isinstance(command, str) and (is_for_cmd or not re.fullmatch(_OBVIOUSLY_VALID, command)):
            if is_for_cmd:
                from tiercel.shell.cmd_lines import problem_with
            else:
                from tiercel.shell.lines import problem_with

            if problem := problem_with(command, _examples(config, command, is_local=not host)):
                raise ValueError(f"{key}, {problem}")


def _examples(config: Config, line: str, *, is_local: bool) -> dict[str, str]:
    """Example values for the line's placeholders."""
    from tiercel.process.environment import project_values

    examples, known = {}, {*_PLACEHOLDERS, *project_values(config.root)}
    for name in names_in(line):
        owner, _, field = name.rpartition(".")
        if name in known or (field in SERVICE_FIELDS and owner in ("", "mock_llm", *config.services)):
            examples[name] = "1" if field in ("port", "cdp_port", "n", "input") else "text"
    return examples | ({"root": str(config.root)} if is_local else {})


def _check_service(config: Config, service: Service) -> None:
    check_names("needs", service.needs, "service", config.services)
    _check_patterns("inputs", service.inputs)
    _check_machines(config, service)
    if service.run is None and service.url is None:
        raise ValueError('needs "run", or the "url" at which it is already deployed.')
    if service.url and not re.match(r"https?://[^/]|\{", service.url):
        raise ValueError(f'has the url "{service.url}". Start it with http:// or https://.')
    if service.run is None and (service.ready.log or service.restart or service.display or service.upload):
        raise ValueError('is already deployed, so ready.log, restart, display and upload need a "run".')
    if service.allow_crashes and not service.restart:
        raise ValueError("has allow_crashes without restart. Add restart = true.")
    if service.ca and service.insecure:
        raise ValueError('has both "ca" and "insecure". Keep "ca".')
    if service.interactive and config.hosts.get(service.host or "", Host()).os != "windows":
        raise ValueError(
            'is interactive, which needs a host with os = "windows". For Linux, use display = true.'
        )


def _check_address(name: str, service: Service) -> None:
    for own in names_in([service.url, service.ca]):
        if own.rpartition(".")[0] == name:
            raise ValueError(
                f"names {{{own}}} in its own url or ca. Only {{port}} and {{tmp}} are allowed there."
            )
    for path in filter(None, [service.ready.http, service.identity.http if service.identity else None]):
        if not path.isprintable() or re.search(r"//\[", path):
            raise ValueError(f'has the http path {path!r}. Write one such as "/health".')


def _check_machines(config: Config, table: Layer | Service) -> None:
    spread = table.hosts if isinstance(table, Layer) else ()
    _check_patterns("upload", table.upload)
    if table.upload and not (table.host or spread):
        raise ValueError('has "upload", but no "host" to upload to.')
    if outside := next(filter(_escapes, table.upload), None):
        raise ValueError(f'upload has "{outside}", which is outside the project. Have a layer copy it in.')
    windows = [name for name in (table.host, *spread) if config.hosts.get(name or "", Host()).os == "windows"]
    if windows and (table.display or spread):
        raise ValueError(f'cannot use "display" or "hosts" on the Windows host "{windows[0]}".')
    if isinstance(table, Layer):
        if (table.workers or spread) and table.pytest is None:
            raise ValueError('has "workers" or "hosts", which only a "pytest" layer can use.')
        if table.host and spread:
            raise ValueError('has both "host" and "hosts". Keep one.')
        if table.path and (table.host or spread):
            raise ValueError('has "path", which works only on this machine.')


def _check_layer(config: Config, layer: Layer) -> None:
    if (layer.run is None) == (layer.pytest is None):
        raise ValueError('needs either "run" or "pytest"' + (", not both." if layer.run else "."))
    if layer.run and layer.run[0] == "{args}":
        raise ValueError("run must begin with a program.")
    if isinstance(layer.run, str) and not layer.run.strip():
        raise ValueError("run must not be empty.")
    if layer.pytest is not None and layer.results:
        raise ValueError('has "pytest", which reports its own results. Remove "results".')
    if not layer.results and "results" in names_in(layer):
        raise ValueError('names {results}, but not their format. Add results = "junit", or another format.')
    for program in layer.path:
        if not re.fullmatch(r"\w[\w.+-]*", program):
            raise ValueError(f'path has "{program}", which cannot be a program\'s name. Use a plain word.')
    if layer.inputs == ():
        raise ValueError('has empty inputs. Name its files, or remove "inputs" so that it always runs.')
    if target := layer.pytest_target(config.root):
        _check_exists(config, f'pytest "{target}" does not exist.', target, Path.exists)
    check_names("needs", layer.needs, "layer", config.layers)
    check_names("uses", layer.services, "service", config.services)
    check_names("requires", layer.requires, "gate", config.gates)
    _check_patterns("inputs", layer.inputs or ())
    _check_patterns("outputs", layer.outputs)


def _check_patterns(key: str, patterns: Iterable[str]) -> None:
    for pattern in patterns:
        if "\\" in pattern:
            raise ValueError(f'{key} has "{pattern}". Write it with "/" between folders.')
        if os.path.isabs(pattern.removeprefix("!")):
            raise ValueError(f'{key} has "{pattern}". Write it relative to tiercel.toml.')
        if key == "outputs" and globs.normalise(pattern) in ("**", "*", "**/*"):
            raise ValueError(
                f'outputs has "{pattern}", which is the whole project. Name the files that it builds.'
            )
        try:
            globs.compile_pattern(pattern)
        except re.error:
            raise ValueError(f'{key} has "{pattern}", whose brackets do not make a pattern.') from None


def _escapes(path: str) -> bool:
    return os.path.isabs(path) or ".." in PurePath(path).parts


def _check_exists(config: Config, complaint: str, name: str, exists: Callable[[Path], bool]) -> None:
    """Unless a placeholder decides it, or a layer builds it."""
    if any(names_in(name)) or exists(path := config.root / name):
        return
    wanted = f"{PurePath(os.path.normpath(name)).as_posix()}/"
    built = (
        f"{globs.fixed_start(pattern)}/" for layer in config.layers.values() for pattern in layer.outputs
    )
    if any(start.startswith(wanted) or wanted.startswith(start) for start in built):
        return
    siblings = [relative(other, config.root) for other in path.parent.glob("[!.]*") if exists(other)]
    hint = suggest(name, siblings) if siblings else "Write it relative to tiercel.toml."
    raise ValueError(f"{complaint} {hint}")


def _check_acyclic(kind: str, needs: Mapping[str, Iterable[str]]) -> None:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise ValueError(
            f"[{kind}.{cycle[0]}] is in a cycle: {' needs '.join(cycle)}. Remove one of these."
        ) from None
