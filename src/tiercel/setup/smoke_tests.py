"""Smoke tests for `tiercel doctor`: starts the tools that a run would start, without side effects."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tiercel.config import Config
from tiercel.config.engines import Engine
from tiercel.process import platform, scratch
from tiercel.process.environment import inherited
from tiercel.process.start_problems import obstacle
from tiercel.process.supervised import CannotStart, capture
from tiercel.shell.commands import to_argv

# Version managers put shims for these on PATH, which fail only when they are run.
_TOOLCHAINS = re.compile(r"python[\d.]*|node|npm|cargo|rustc|go|ruby|pytest")
_NO_DOWNLOADS = {"RUSTUP_AUTO_INSTALL": "0", "GOTOOLCHAIN": "local", "COREPACK_ENABLE_NETWORK": "0"}
_NO_TESTS = 5


def _failure(argv: Sequence[str], cwd: Path, env: Mapping[str, str], code: int = 0) -> str | None:
    try:
        ended, output = capture(argv, cwd=cwd, env=env, timeout=60)
    except CannotStart as error:
        return str(error)
    return None if ended.code == code else "\n".join([f"It ended with {ended}.", *output.splitlines()[-5:]])


def shell_problem(root: Path) -> str | None:
    """This also shows that the supervisor works under this Python."""
    return _failure(to_argv("exit 0", {}), root, inherited())


def program_problem(name: str, path: str, cwd: Path, env: Mapping[str, str], *, in_shell: bool) -> str | None:
    """Only a toolchain on PATH is run, for its version. Any other program might ignore such an option."""
    if not cwd.is_dir():  # an earlier layer may make it
        return None
    if problem := obstacle(path, cwd, env, in_shell=in_shell):
        return problem
    if not _TOOLCHAINS.fullmatch(name):
        return None
    with scratch.folder() as empty:  # pytest would import the project's conftest.py
        argv = [path, "version" if name == "go" else "--version"]
        problem = _failure(argv, empty if name == "pytest" else cwd, {**_bare(env), **_NO_DOWNLOADS})
    return problem and f"{path} does not start. Install it again, or choose an installed version.\n{problem}"


def pytest_problem(python: str, *, with_plugin: bool) -> str | None:
    """pytest gets an empty folder, and none of the project's plugins, whose start may have effects."""
    with scratch.folder() as empty:
        (empty / "pytest.ini").touch()
        ours = ["-p", "tiercel", f"--tiercel-results={empty / 'results'}"] if with_plugin else []
        (empty / "tiercel.toml").touch()
        return _failure([python, "-B", "-m", "pytest", "-q", *ours], empty, _bare(inherited()), _NO_TESTS)


def _bare(env: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in env.items() if not name.startswith(("PYTEST_", "TIERCEL_"))}
    return {**kept, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def start_browser(config: Config, engine: Engine) -> str:
    """Says which browser started, and which did not. Raises `Unproven` if none does."""
    from tiercel.ui.targets import try_browser

    program, failures = try_browser(config.ui.on(engine), config.root)
    is_bare = engine == "chromium" and platform.is_root()
    note = ", without its sandbox, which does not work as root" if is_bare else ""
    return "\n".join([program + note, *failures])
