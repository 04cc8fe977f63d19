"""Layers for packages of npm, pnpm, Yarn and Bun."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from tiercel.config.tables import Layer, ResultFormat
from tiercel.core import globs
from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.core.validation import read_json
from tiercel.setup import playwright
from tiercel.setup.folders import Folder
from tiercel.setup.node_scripts import (
    LAUNCHER,
    MANAGERS,
    RUNNERS,
    all_commands,
    call,
    copy_with_flags,
    reporting,
    script_called,
)
from tiercel.setup.proposal import NO_RESULTS, Proposal

_LOCK_FILES = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "bun": ("bun.lock", "bun.lockb"),
    "yarn": ("yarn.lock",),
    "npm": ("package-lock.json",),
}
_LINT_SCRIPTS = {"lint": ("lint",), "types": ("typecheck", "type-check", "check-types")}
_ONLY_FANS_OUT = re.compile(
    r"(npm|pnpm|yarn|bun) [^&;]*(?<!\S)(-r|--recursive|-ws|--workspaces|workspaces)\b[^&;]*"
)


class Package(Struct, frozen=True):
    """The parts of a package.json that detection uses."""

    scripts: dict[str, str]
    dependencies: frozenset[str]
    workspaces: tuple[str, ...]
    manager: str


def read_package(path: Path) -> Package:
    """Read a package.json, ignoring values of the wrong type."""
    data = read_json(path)
    if not isinstance(data, dict):
        raise UsageError(f"{shown(path)}: is not a JSON object. Write it as {{...}}.")

    def table(key: str) -> dict[str, Any]:
        return dict(data[key]) if isinstance(data.get(key), dict) else {}

    workspaces = table("workspaces").get("packages", data.get("workspaces"))
    return Package(
        {name: line for name, line in table("scripts").items() if isinstance(line, str) and line.strip()},
        frozenset(table("dependencies") | table("devDependencies")),
        tuple(map(str, workspaces)) if isinstance(workspaces, list) else (),
        str(data.get("packageManager", "")).partition("@")[0],
    )


def proposals(folders: Sequence[Folder]) -> Iterator[Proposal]:
    """Tests and linters for each package that its workspace's script does not cover."""
    packages = {
        folder: read_package(folder.path / "package.json") for folder in folders if folder.has("package.json")
    }
    done: dict[str, list[Folder]] = {}
    for folder, package in packages.items():
        manager = _manager(folder, packages)
        for proposal in (*_tests(folder, package, manager), *_linters(folder, package, manager)):
            if not any(_is_member(folder, above, packages[above]) for above in done.get(proposal.job, ())):
                if proposal.layer.results != "playwright":  # each config is a suite of its own
                    done.setdefault(proposal.job, []).append(folder)
                yield proposal


def further_suites(folders: Sequence[Folder], found: Sequence[Proposal]) -> Iterator[Proposal]:
    """For each of these folders that has a Playwright config, unless a script above it runs that."""
    suites = {one.layer.cwd or "" for one in found if one.layer.results == "playwright"}
    for folder in (one for one in folders if one.has(*playwright.CONFIGS)):
        owners = (one for one in folder.lineage if one.has("package.json"))
        packages = {one: read_package(one.path / "package.json") for one in owners}
        if not any(
            re.search(rf"(-c|--config|cd|--prefix)[ =](\./)?{re.escape(folder.place_in(above)[:-1])}\b", line)
            for above, package in packages.items()
            if above.name in suites
            for line in package.scripts.values()
        ):
            scripts = packages[folder].scripts if folder in packages else {}
            if proposal := playwright.proposal(folder, _manager(folder, packages), scripts, depends=True):
                yield proposal


def _manager(folder: Folder, packages: dict[Folder, Package]) -> str:
    for above in folder.lineage:
        if above in packages and packages[above].manager in MANAGERS:
            return packages[above].manager
        for manager, files in _LOCK_FILES.items():
            if above.has(*files):
                return manager
    return "npm"


def _is_member(folder: Folder, above: Folder, package: Package) -> bool:
    if above not in folder.lineage:
        return False
    listed = re.findall(r"""^[ \t]*- *["']?([\w.*/@-]+)""", above.text("pnpm-workspace.yaml"), re.MULTILINE)
    try:
        return any(
            globs.select([folder.place_in(above)], pattern) for pattern in (*package.workspaces, *listed)
        )
    except re.error:
        return False


def _tests(folder: Folder, package: Package, manager: str) -> list[Proposal]:
    """Playwright's tests get a layer of their own, unless a script ties them to the others."""
    scripts = {name: line for name, line in package.scripts.items() if "no test specified" not in line}
    suite = playwright.proposal(folder, manager, scripts, depends=playwright.PACKAGE in package.dependencies)
    if not suite:
        return list(_unit_tests(folder, package, manager, scripts))
    if suite.job == "unit" and (halves := _halves(folder, manager, scripts, suite)):
        return halves
    if suite.job == "unit" and ("test:unit" in scripts["test"] or _words("test", scripts) & RUNNERS.keys()):
        return [suite]
    running = playwright.scripts_that_run_it(scripts)
    others = {name: line for name, line in scripts.items() if name not in running}
    units = list(_unit_tests(folder, package, manager, others))
    return [*units, structs.replace(suite, job="e2e") if units else suite]


def _halves(folder: Folder, manager: str, scripts: dict[str, str], suite: Proposal) -> list[Proposal]:
    """Two layers, if the script "test" does nothing but run Playwright and one other runner."""
    parts = [part.strip().removesuffix(" -- --run") for part in scripts["test"].split("&&")]
    if (
        len(parts) != 2
        or {"pretest", "posttest"} & scripts.keys()
        or playwright.needs_a_person("test", scripts)
    ):
        return []
    lines = {results: line for line, results in (_part(manager, part, scripts) for part in parts) if line}
    if len(lines) != 2 or not (browser := lines.pop("playwright", "")):
        return []
    results, line = lines.popitem()
    unit = Layer(
        line, results=results, cwd=suite.layer.cwd, outputs=_coverage(folder, _words("test", scripts))
    )
    e2e = Proposal("js", structs.replace(suite.layer, run=browser), "e2e")
    return [Proposal("js", unit, comment="" if results else NO_RESULTS), e2e]


def _part(manager: str, command: str, scripts: dict[str, str]) -> tuple[str, ResultFormat | None]:
    """The layer's command for one command of the script "test". It is empty if that runs no tests."""
    if called := script_called(command.split(), scripts):
        line, results = reporting(manager, called, scripts)
        return line if results or called == "test:unit" else "", results
    alone = scripts | {"test": command}
    copy = copy_with_flags(manager, "test", alone)
    results = reporting(manager, "test", alone)[1]
    return copy if copy and results else "", results


def _words(name: str, scripts: dict[str, str]) -> set[str]:
    return {word for words in all_commands(name, scripts) for word in words}


def _unit_tests(
    folder: Folder, package: Package, manager: str, scripts: dict[str, str]
) -> Iterator[Proposal]:
    name = next((name for name in ("test", "test:unit") if name in scripts), None)
    if name and _ONLY_FANS_OUT.fullmatch(scripts[name]):
        return  # its members get a layer each, and so each test is a check
    if name:
        line, results = reporting(manager, name, scripts)
        used = _words(name, scripts)
    elif runner := _unscripted_runner(folder, package, manager):
        launcher = runner if runner == "bun test" else f"{LAUNCHER} {runner}"
        line, results, used = f"{launcher} {RUNNERS[runner].flags}", RUNNERS[runner].results, set()
    else:
        return
    layer = Layer(line, results=results, cwd=folder.name or None, outputs=_coverage(folder, used))
    yield Proposal("js", layer, comment="" if results else NO_RESULTS)


def _coverage(folder: Folder, words: set[str]) -> tuple[str, ...]:
    """An output that does not appear leaves the layer unproven, so only default places are declared."""
    settings = " ".join(words) + folder.text(
        "package.json", "vite*.config.*", "jest.config.*", ".c8rc*", ".nycrc*"
    )
    if re.search(r"(coverage|reports?|temp)-?dir|reporters?\W+text", settings, re.IGNORECASE):
        return ()
    if "nyc" in words:
        return folder.outputs(".nyc_output/")
    return folder.outputs("coverage/") if words & {"--coverage", "c8"} else ()


def _unscripted_runner(folder: Folder, package: Package, manager: str) -> str | None:
    runner = next((name for name in ("vitest", "jest", "mocha") if name in package.dependencies), None)
    places = folder.walk(stop_at=("package.json",))
    if not any(
        (place.has("*.test.*", "*.spec.*") or place.path.name in ("test", "__tests__"))
        and not playwright.owns(place)
        for place in places
    ):
        return None
    return runner or ("bun test" if manager == "bun" else None)


def _linters(folder: Folder, package: Package, manager: str) -> Iterator[Proposal]:
    for job, names in _LINT_SCRIPTS.items():
        name = next((name for name in names if name in package.scripts), None)
        commands = list(all_commands(name, package.scripts)) if name else []
        # A script that fixes files would change the tree that it is meant to judge.
        fixes = any(re.match(r"--(fix|write|apply)|-w$", word) for words in commands for word in words)
        if name and commands and not fixes and all(_has_program(folder, words[0]) for words in commands):
            yield Proposal("js", Layer(call(manager, name), cwd=folder.name or None), job)


def _has_program(folder: Folder, program: str) -> bool:
    return folder.finds(program) or any(
        above.finds(f"node_modules/.bin/{program}") for above in folder.lineage
    )
