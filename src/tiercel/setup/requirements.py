"""What one layer, service or program needs in order to start: programs, Python modules, node_modules."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from tiercel.config import Config
from tiercel.config.tables import Layer, Runnable, Service
from tiercel.core import globs
from tiercel.core.files import relative, shown
from tiercel.core.verdicts import Check, Verdict
from tiercel.process.environment import inherited, project_python
from tiercel.process.platform import WINDOWS
from tiercel.process.supervised import find_program
from tiercel.setup import playwright, shell_lines
from tiercel.setup.node import read_package
from tiercel.setup.node_scripts import MANAGERS
from tiercel.setup.python import installed
from tiercel.setup.smoke_tests import program_problem, pytest_problem
from tiercel.shell.commands import NATIVE
from tiercel.shell.placeholders import fill, names_in
from tiercel.shell.syntax import commands_in

Table = Layer | Service | Runnable
Outcomes = dict[str, tuple[Verdict, str]]
"""A verdict and a message for each program or module."""

_BUILTINS = re.compile(
    r"(?i)@.*|::.*|call|cls|copy|del|dir|echo\.?|erase|exit|md|mkdir|mklink|move|rd|rem|ren|rename|rmdir|set"
    r"|start|title|type|ver"
    if WINDOWS
    else r"[.:\[]|\[\[|alias|break|command|continue|echo|eval|exit|export|false|kill|local|printf"
    r"|pwd|read|return|set|shift|source|test|trap|true|type|ulimit|umask|unset|wait"
)
_CHANGES_LOOKUP = {
    "cd",
    "case",
    ".",
    "source",
    "function",
    "command",
    "which",
    "type",
    "hash",
    "pushd",
    "call",
}
_NODE = "Install Node.js from https://nodejs.org."
_IF_BUILT = "If a layer builds it, list it in outputs."
_SOURCES = {
    **dict.fromkeys(("node", "npm", "npx"), _NODE),
    **dict.fromkeys(("cargo", "rustc"), "Install Rust from https://rustup.rs."),
    **{name: f'Run "npm install --global {name}".' for name in ("pnpm", "yarn", "bun")},
    **{name: f'Run "pip install {name}".' for name in ("pytest", "ruff", "mypy", "uv", "tox")},
    **{name: f'Install it, as with "apt install {name}".' for name in ("git", "make", "curl") if not WINDOWS},
    "ssh": 'Add the optional feature "OpenSSH Client".'
    if WINDOWS
    else 'Install OpenSSH, as with "apt install openssh-client".',
    "Xvfb": 'Install it, as with "apt install xvfb".',
    "go": "Install Go from https://go.dev/dl.",
    "python": "Write {python}, which is the Python of the project's environment.",
}


def _how_to_get(program: str) -> str:
    """One sentence on how to install a program."""
    return _SOURCES.get(program, "Install it, or add its folder to PATH.")


def check_own_tool(id: str, program: str, root: Path, why: str = "") -> Check:
    """Check a program that Tiercel itself starts on this machine."""
    path = find_program(program, root, inherited())
    missing = f"{program} is not on PATH{why}. {_how_to_get(program)}"
    problem = program_problem(program, path, root, inherited(), in_shell=False) if path else missing
    return Check(id, Verdict.FAILED if problem else Verdict.PASSED, problem or str(path))


def _commands(table: Table) -> Iterator[list[str]]:
    """Up to the point where only the running shell knows what a name means, or whether it is needed."""
    if not isinstance(table.run, str):
        yield from [list(table.run)] if table.run else []
        return
    for command in commands_in(shell_lines.statements(NATIVE.like_sh(table.run))):
        words = shell_lines.words_of(command)
        sets_path = any(re.match("(PYTHON)?PATH=", word.literal) for word in command.all_words())
        if sets_path or (words[0] if words else command.keyword) in _CHANGES_LOOKUP:
            return
        yield from [words] if words else []


def _find(program: str, table: Table, cwd: Path, env: Mapping[str, str]) -> str | None:
    is_in_cmd = WINDOWS and isinstance(table.run, str)  # which looks in the current folder first
    return (is_in_cmd and find_program(str(cwd / program), cwd, env)) or find_program(program, cwd, env)


def _module_run_by(program: str, words: list[str]) -> str | None:
    """The top package of `python -m`."""
    if words[1:2] == ["-m"] and words[2:] and re.match(r"(?i)python[\d.]*(\.exe)?$", Path(program).name):
        return name if (name := words[2].partition(".")[0]).isidentifier() else None
    return None


class Requirements:
    """Checks the requirements of tables, starting each program at most once."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._installed = cache(installed)
        self._pytest_problem = cache(pytest_problem)
        self._problems: dict[object, str | None] = {}

    def of(self, title: str, table: Table, *, after_others: bool) -> Iterator[Check]:
        """A check for each requirement. With `after_others`, earlier layers may build what is missing."""
        root = self._config.root
        remote = getattr(table, "host", None) or getattr(table, "hosts", ())
        if tool := "ssh" if remote else "Xvfb" if getattr(table, "display", False) else "":
            yield check_own_tool(f"{title}::{tool}", tool, root)
        if getattr(table, "host", None):
            return  # its programs are the host's, and a run checks those
        cwd = root / fill(table.cwd or "", {"root": str(root)})
        values = {"root": str(root), "python": project_python(root, cwd)}
        env = inherited() | {name: fill(value, values) for name, value in table.env.items()}
        found: Outcomes = {}
        if isinstance(table, Layer) and table.pytest is not None:
            spread = ("xdist",) if table.workers or table.hosts else ()
            found |= self._modules(values["python"], ("pytest", "tiercel", *spread))
        for words in _commands(table):
            program = fill(words[0], values)
            if program in getattr(table, "path", ()):
                continue
            if _BUILTINS.fullmatch(program) or re.search(r"^[-~]|[$`*<>]", program) or any(names_in(program)):
                continue
            path = _find(program, table, cwd, env)
            name = "python" if words[0] == "{python}" else words[0]
            if not path:
                found[name] = self._missing(program, cwd, after_others)
            elif problem := self._problem(program, path, table, cwd, env):
                found[name] = Verdict.FAILED, problem
                continue
            else:
                found[name] = Verdict.PASSED, shown(path)
            if path and "PYTHONPATH" not in table.env and (module := _module_run_by(path, words)):
                found |= self._modules(path, (module,), cwd)
            if name in (*MANAGERS, "npx", "bunx", "node") and not {"ci", "install", "i"} & set(words[1:2]):
                found = self._node_modules(cwd, name, after_others) | found
            after_others = True
        yield from (Check(f"{title}::{name}", verdict, message) for name, (verdict, message) in found.items())
        is_installed = found.get("node_modules", (None, "installed"))[1] == "installed"
        if isinstance(table, Layer) and table.results == "playwright" and is_installed and not table.needs:
            yield from playwright.requirements(title, cwd, env)

    def _problem(self, name: str, path: str, table: Table, cwd: Path, env: Mapping[str, str]) -> str | None:
        if self._builder(Path(path)) or "LD_LIBRARY_PATH" in str(table.run):
            return None  # a run would start another file, or with other libraries
        in_shell = isinstance(table.run, str)
        key = (name, path, cwd, in_shell, *table.env.items())
        if key not in self._problems:
            self._problems[key] = program_problem(name, path, cwd, env, in_shell=in_shell)
        return self._problems[key]

    def _builder(self, path: Path) -> str | None:
        place = [relative(path, self._config.root)]
        layers = self._config.layers.items()
        return next(
            (name for name, layer in layers for one in layer.outputs if globs.select(place, one)), None
        )

    def _missing(self, program: str, cwd: Path, after_others: bool) -> tuple[Verdict, str]:
        path = cwd / program
        if not os.path.dirname(program):
            return Verdict.FAILED, f"{program} is not on PATH. {_how_to_get(program)}"
        if path.is_file() and WINDOWS:
            return Verdict.FAILED, f"Windows cannot start {shown(path)}. Put its interpreter before it."
        if path.is_file():
            return Verdict.FAILED, f'{shown(path)} is not executable. Run "chmod +x {shown(path)}".'
        if builder := self._builder(path):
            return Verdict.PASSED, f'layer "{builder}" builds it'
        if after_others:
            return Verdict.SKIPPED, f"{shown(path)} does not exist yet. {_IF_BUILT}"
        return Verdict.FAILED, f"{shown(path)} does not exist. {_IF_BUILT}"

    def _modules(self, python: str, modules: tuple[str, ...], cwd: Path | None = None) -> Outcomes:
        if cwd and ((cwd / modules[0]).is_dir() or (cwd / f"{modules[0]}.py").is_file()):
            return {}
        if (versions := self._installed(python, modules)) is None:
            message = f"{shown(python)} does not start. Create its environment again."
            return {"python": (Verdict.FAILED, message)}
        pip, found = f"{shown(python)} -m pip install", {}
        for module in modules:
            if module in versions:
                found[module] = Verdict.PASSED, f"{versions[module] or 'found'} in {shown(python)}"
            elif module == "tiercel":
                how = f'It is not on PyPI: run "{pip} PATH" with the path of a clone, or "{pip} git+URL".'
                found[module] = Verdict.FAILED, f"{shown(python)} lacks Tiercel's pytest plugin.\n{how}"
            else:
                package = "pytest-xdist" if module == "xdist" else module
                found[module] = Verdict.FAILED, f'{shown(python)} lacks {module}. Run "{pip} {package}".'
        has_pytest = modules[0] == "pytest" and versions.keys() >= set(modules)
        if has_pytest and (problem := self._pytest_problem(python, with_plugin="tiercel" in modules)):
            what = "pytest and Tiercel" if "tiercel" in modules else "pytest"
            message = f"pytest does not start in {shown(python)}. Install {what} there again.\n{problem}"
            found["pytest"] = Verdict.FAILED, message
        return found

    def _node_modules(self, cwd: Path, program: str, after_others: bool) -> Outcomes:
        places = (cwd, *cwd.parents)
        if not (cwd / "package.json").is_file() or any((place / ".pnp.cjs").exists() for place in places):
            return {}
        wanted = sorted(read_package(cwd / "package.json").dependencies)
        lacking = [
            name for name in wanted if not any((place / "node_modules" / name).exists() for place in places)
        ]
        if not lacking:
            return {"node_modules": (Verdict.PASSED, "installed")} if wanted else {}
        installs = re.compile(r"\b(npm|pnpm|yarn|bun)\W+(ci|install|i)\b")
        if after_others and any(installs.search(str(layer.run)) for layer in self._config.layers.values()):
            return {"node_modules": (Verdict.PASSED, "a layer installs them")}
        names = ", ".join(lacking[:3]) + (f" and {len(lacking) - 3} more" if lacking[3:] else "")
        fix = f'Run "{program if program in MANAGERS else "npm"} install" in the folder "{shown(cwd)}".'
        return {"node_modules": (Verdict.FAILED, f"Not installed: {names}. {fix}")}
