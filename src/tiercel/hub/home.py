"""The private HOME and PATH in which extensions are installed."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from tiercel.core.errors import Unproven
from tiercel.hub.links import Broken
from tiercel.hub.manifest import Adapter
from tiercel.process import environment, platform
from tiercel.process.platform.short_paths import temporary_variables
from tiercel.process.supervised import find_program
from tiercel.shell.commands import NATIVE, SH
from tiercel.shell.plain import split

DOWNLOADERS = ("npx", "bunx", "uvx")
RUNTIMES = (*DOWNLOADERS, "node", "npm", "bun", "uv", "deno", "python", "python3")
"""Of the user's PATH, only these come along. An agent that is already on it must not pass for installed."""

_BIN_FOLDERS: tuple[str, ...] = (".local/bin", ".bun/bin", "bin", ".cargo/bin", "go/bin")
if platform.WINDOWS:  # npm puts its programs in the prefix itself
    _BIN_FOLDERS += (".local",)
# Installers would otherwise follow these into the user's real HOME.
_INSTALL_PLACES = {
    "npm_config_prefix": ".local",
    "PYTHONUSERBASE": ".local",
    "BUN_INSTALL": ".bun",
    "CARGO_HOME": ".cargo",
}


class Home:
    """The folders and the environment that hooks and agents get."""

    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        if os.pathsep in str(folder):
            raise Unproven(
                f'{folder}: has a "{os.pathsep}", so it cannot be on PATH. Use another folder, or TMPDIR.'
            )
        self.folder = folder
        self.extensions = folder / "extensions"
        home, tools = folder / "home", folder / "tools"
        bins = [home / name for name in _BIN_FOLDERS]
        for path in (*bins, home / ".tmp", self.extensions):
            path.mkdir(parents=True, exist_ok=True)
        usual = environment.minimal(home)
        self._wrapped: dict[Path, str] = {}
        for name in RUNTIMES:
            if program := find_program(name, Path.cwd(), usual):
                program = os.path.abspath(program)
                self._wrapped[environment.write_wrapper(tools, name, [program], {})] = program
        environment.write_wrapper(tools, "tiercel", [sys.executable, "-m", "tiercel"], {})
        system = [os.path.dirname(usual.get("COMSPEC", "")), *os.defpath.split(os.pathsep)]
        self.env = {
            **{name: value for name, value in usual.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")},
            **{name: str(home / path) for name, path in _INSTALL_PLACES.items()},
            **temporary_variables(home / ".tmp"),
            "PATH": os.pathsep.join(
                dict.fromkeys([*map(str, (*bins, tools)), *filter(os.path.isabs, system)])
            ),
            "AIONUI_EXTENSIONS_PATH": str(self.extensions),
            **variables,
        }

    def runtime(self, name: str) -> str:
        """The path of a runtime such as node. Raises `Unproven` if it is not installed."""
        if program := find_program(name, self.folder, self.env):
            return self._wrapped.get(Path(program), program)
        raise Unproven(
            f'"{name}" is required, but is not on this machine\'s PATH. Install it, and run this again.'
        )

    def resolve(self, adapter: Adapter, extension: Path, *, installs: bool) -> list[str]:
        """An adapter's command. If the extension `installs` it, the system's own copy is no proof."""
        name, *arguments = command_of(adapter, extension)
        if name in RUNTIMES:
            return [self.runtime(name), *arguments]
        program = find_program(
            name.replace("~/", f"{self.env['HOME']}/", name.startswith("~/")), extension, self.env
        )
        if program is None:
            where = "an executable file" if os.path.dirname(name) else "on the private PATH"
            raise Broken(f'The command "{name}" of "{adapter.id}" was not installed: it is not {where}.')
        foreign = not os.path.dirname(name) and not Path(program).is_relative_to(self.folder)
        if installs and foreign and not re.fullmatch(r"(ba|z|da)?sh|env|perl|ruby|java|cmd", name):
            raise Broken(
                f'The command "{name}" was not installed by the hook: only the system has it, as {program}.'
            )
        return [program, *arguments]


def command_of(adapter: Adapter, extension: Path) -> list[str]:
    """An adapter's command line, as words."""
    line = (adapter.default_cli_path or "").strip() or adapter.cli_command or ""
    try:
        is_one_path = os.path.isfile(extension / line)
        words = [line] if is_one_path else split(line, SH if "'" in line else NATIVE)
    except ValueError as error:
        raise Broken(f'The command of the adapter "{adapter.id}" cannot be read ({error}): {line}') from None
    return [*words, *adapter.acp_args]
