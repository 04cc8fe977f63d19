"""Checks the machine for everything that a project's config needs. Nothing is written."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from tiercel.config import FILE_NAME, Config, find_config, read_config
from tiercel.config.engines import ENGINES
from tiercel.config.tables import Layer, Runnable, Service
from tiercel.config.ui import Ui
from tiercel.core.errors import Unproven
from tiercel.core.files import shown
from tiercel.core.verdicts import Check, Verdict, count
from tiercel.process import platform
from tiercel.process.supervised import find_program
from tiercel.project.gates import Gates
from tiercel.setup.detect import propose
from tiercel.setup.folders import Folder
from tiercel.setup.requirements import Requirements, check_own_tool
from tiercel.setup.smoke_tests import shell_problem, start_browser
from tiercel.shell.placeholders import names_in
from tiercel.ui.errors import UiError

_TAKES_UI = re.compile(r"def \w+\([^)]*\bui\b")
_ASKS_FOR_ENGINES = re.compile(r"--tiercel-browser\W+([\w,]+)")
_OWN_UI = re.compile(r"def ui\((?![^)]*\bui\b)")


def examine() -> list[Check]:
    """One check for the config, and for each program, module, gate and browser that it needs."""
    config, about_config = _config()
    gates = Gates(config)
    if problem := shell_problem(config.root):  # every other check would only repeat it
        return [about_config, Check("shell", Verdict.FAILED, f"No command can be started. {problem}")]
    return [
        about_config,
        *_tables(config, gates),
        *_gates(config, gates),
        _git(config),
        *_browsers(config),
        *_tauri(config),
    ]


def _config() -> tuple[Config, Check]:
    if path := find_config():
        config = read_config(path)
        return config, Check("config", Verdict.PASSED, f"{shown(path)}, {count(len(config.layers), 'layer')}")
    layers = {name: proposal.layer for name, proposal in propose(Path.cwd()).items()}
    message = f'There is no {FILE_NAME} in this folder or above it. "tiercel init" writes one.'
    return Config(Path.cwd(), layers), Check("config", Verdict.FAILED, message, advisory=True)


def _tables(config: Config, gates: Gates) -> Iterator[Check]:
    requirements = Requirements(config)
    for title, table in (*config.tables(), ("ui.app", config.ui.app)):
        if not isinstance(table, Layer | Service | Runnable):
            continue
        users = [table] if isinstance(table, Layer) else _layers_that_use(config, title)
        closed = [gates.why_closed(layer.requires) for layer in users]
        for check in requirements.of(title, table, after_others=any(layer.needs for layer in users)):
            if check.verdict is Verdict.FAILED and users and all(closed):
                message = f"{check.message}\nIt is not needed while {closed[0]}."
                yield structs.replace(check, verdict=Verdict.SKIPPED, message=message)
            elif check.verdict is Verdict.FAILED and users and all(layer.advisory for layer in users):
                yield structs.replace(check, advisory=True)
            else:
                yield check


def _layers_that_use(config: Config, title: str) -> list[Layer]:
    kind, _, name = title.partition(".")
    return [
        layer for layer in config.layers.values() if kind == "service" and name in config.services_of(layer)
    ]


def _gates(config: Config, gates: Gates) -> Iterator[Check]:
    for name in config.gates:
        why = gates.why_closed([name])
        yield Check(f"gate.{name}", Verdict.SKIPPED if why else Verdict.PASSED, why or "open")


def _git(config: Config) -> Check:
    needed = any(name.startswith("git.") for name in names_in(config))
    why = "{git.*} needs it" if needed else "it lists a large project's files faster"
    check = check_own_tool("git", "git", config.root, f"; {why}")
    return structs.replace(check, advisory=check.verdict is Verdict.FAILED and not needed)


def _browsers(config: Config) -> Iterator[Check]:
    ui, commands = config.ui, str([(layer.pytest, layer.run) for layer in config.layers.values()])
    words = re.findall(r"\w+", " ".join(_ASKS_FOR_ENGINES.findall(commands)))
    asked = [engine for engine in ENGINES if engine in words]
    if ui.kind != "browser" and not asked:
        what = "a WebDriver server" if ui.kind == "webdriver" else "an app"
        yield Check("chromium", Verdict.SKIPPED, f"not needed: [ui] drives {what}")
    for engine in dict.fromkeys([*(ui.engines if ui.kind == "browser" else ()), *asked]):
        try:
            yield Check(engine, Verdict.PASSED, start_browser(config, engine))
        except (Unproven, UiError) as error:
            needed = engine in asked or ui != Ui() or _tests_use_ui(config.root)
            yield Check(engine, Verdict.FAILED, str(error), advisory=not needed)


def _tauri(config: Config) -> Iterator[Check]:
    from tiercel.ui.desktop import DIALOG_TOOLS

    app = config.ui.app
    if not app or app.preset != "tauri" or app.host or app.tauri_webview != "webkitgtk":
        return
    if app.run and not (app.display or platform.has_display({**os.environ, **app.env})):
        yield check_own_tool("ui.app::Xvfb", "Xvfb", config.root, "; there is no display")
    for tool, package in DIALOG_TOOLS.items():
        if not find_program(tool, config.root, os.environ):
            message = (
                f'Answering dialogs that Rust code opens needs {tool}: run "sudo apt install {package}".'
            )
            yield Check(f"ui.app::{tool}", Verdict.FAILED, message, advisory=True)


def _tests_use_ui(root: Path) -> bool:
    sources = [folder.text("test_*.py", "*_test.py", "conftest.py") for folder in Folder(root).walk()]
    return any(map(_TAKES_UI.search, sources)) and not any(map(_OWN_UI.search, sources))
