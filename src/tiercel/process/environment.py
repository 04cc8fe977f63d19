"""The environments that children get: the user's own, or a minimal one around a private HOME."""

import os
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from tiercel.core import secrets
from tiercel.core.errors import Unproven
from tiercel.process import platform
from tiercel.shell.commands import NATIVE, to_argv
from tiercel.shell.placeholders import Command, Values, fill

LOOPBACK = ("127.0.0.1", "localhost", "::1")

_MINIMAL = (
    *("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "SHELL"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "LD_LIBRARY_PATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "JAVA_HOME", "GOROOT"),
    *("SYSTEMROOT", "COMSPEC", "PATHEXT", "WINDIR", "SYSTEMDRIVE", "USERNAME", "PROCESSOR_ARCHITECTURE"),
    *("PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "NUMBER_OF_PROCESSORS"),
    *("DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "DEVELOPER_DIR", "SDKROOT"),
)
# Version managers find their toolchains through HOME, unless these say otherwise.
_TOOLCHAINS = {
    "RUSTUP_HOME": ".rustup",
    "CARGO_HOME": ".cargo",
    "PYENV_ROOT": ".pyenv",
    "PYTHONUSERBASE": "AppData/Roaming/Python" if platform.WINDOWS else ".local",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "RBENV_ROOT": ".rbenv",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
}


def home_folders(*, windows: bool = platform.WINDOWS) -> dict[str, str]:
    """The variables that say where HOME and the folders in it are."""
    folders = {"HOME": "", "XDG_CONFIG_HOME": ".config", "XDG_CACHE_HOME": ".cache"}
    folders |= {"XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"}
    if windows:
        folders |= {"USERPROFILE": "", "APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}
    return folders


def inherited() -> dict[str, str]:
    """The user's environment, in which loopback bypasses any proxy and `tiercel` is on PATH."""
    env = dict(os.environ)
    bypassed = [host.strip() for name in ("no_proxy", "NO_PROXY") for host in env.get(name, "").split(",")]
    hosts = ["*"] if "*" in bypassed else dict.fromkeys([*filter(None, bypassed), *LOOPBACK])
    env["no_proxy"] = env["NO_PROXY"] = ",".join(hosts)
    # Last, so that it never shadows the project's own tools.
    ours = [os.path.dirname(sys.executable)]
    if platform.WINDOWS and sys.prefix == sys.base_prefix:
        ours.append(os.path.join(sys.prefix, "Scripts"))
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), *ours])
    return env


def minimal(home: Path) -> dict[str, str]:
    """Only what a program needs in order to start: none of the user's keys, proxies or config."""
    kept = {name: value for name, value in inherited().items() if name in _MINIMAL}
    return {**kept, "no_proxy": ",".join(LOOPBACK), "NO_PROXY": ",".join(LOOPBACK), **private_home(home)}


def private_home(home: Path) -> dict[str, str]:
    """The variables that move HOME to `home` and leave the user's toolchains working."""
    real_home = os.path.expanduser("~")
    toolchains = {
        name: os.environ.get(name) or os.path.join(real_home, path) for name, path in _TOOLCHAINS.items()
    }
    return {
        **{name: path for name, path in toolchains.items() if os.path.isdir(path)},
        **{name: str(home / path) for name, path in home_folders().items()},
    }


def write_files(home: Path, files: Mapping[str, str], values: Values) -> None:
    """Write a table's `files` into a private HOME, with their placeholders filled."""
    for name, text in files.items():
        path = home / name.removeprefix("~/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(fill(text, values).encode())


def write_wrapper(folder: Path, name: str, command: Command, values: Values) -> Path:
    """A program called `name` that becomes `command`, with its own arguments added."""
    if not isinstance(command, str):
        values = {f"word{at}": word for at, word in enumerate(to_argv(command, values))}
        command = " ".join(f"{{{word}}}" for word in values)
    files = {folder / file: text for file, text in NATIVE.wrapper(name, command, values).items()}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    (path := next(iter(files))).chmod(0o700)
    return path


def configured(env: Mapping[str, str], values: Values) -> dict[str, str]:
    """A table's `env`, filled in. Values that are named like secrets are masked from here on."""
    filled = {name: fill(value, values) for name, value in env.items()}
    secrets.add_from(filled)
    return filled


def project_python(root: Path, cwd: Path | None = None) -> str:
    """The active environment's Python, else that of `.venv`, else Tiercel's own."""
    conda = os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else None
    for environment in (os.environ.get("VIRTUAL_ENV"), conda, (cwd or root) / ".venv", root / ".venv"):
        for name in (platform.VENV_PYTHON, "python.exe"):  # the second is conda's on Windows
            if environment and (python := Path(environment, name)).exists():
                return str(python)
    return sys.executable


def project_values(root: Path) -> Values:
    """The placeholders that work everywhere."""
    return {
        "root": str(root),
        "python": lambda: project_python(root),
        "git.commit": lambda: _ask_git(root, "HEAD"),
        "git.short": lambda: _ask_git(root, "--short", "HEAD"),
        "git.branch": lambda: _ask_git(root, "--abbrev-ref", "HEAD"),
    }


def forget_git() -> None:
    """Have {git.*} ask again, since there may be a new commit."""
    _ask_git.cache_clear()


@cache
def _ask_git(root: Path, *arguments: str) -> str:
    from tiercel.process import git

    answer = git.ask(root, "rev-parse", *arguments)
    if answer is None:
        raise Unproven(f"{{git.*}} has no value: {root} is not in a git repository with a commit.")
    return answer.decode("utf-8", "replace").strip()
