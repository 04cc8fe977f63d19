"""Runs this checkout on a Windows Python under Wine, with a cleared environment and only loopback.

    python -m devtools.wine [PYTEST ARGUMENT...]   some tests; `wine_suite` is quicker for many
    python -m devtools.wine --run COMMAND...       a Windows command, in the current folder
    python -m devtools.wine --shell COMMAND...     a Linux command that calls `wine` itself
    python -m devtools.wine --wrapper              print the path of a script that does as --shell does

Each checkout has a Wine prefix of its own, where commands take turns. What a command leaves running is ended.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from devtools import linux_programs, peers
from devtools.isolation import isolated
from devtools.peers import ROOT

# Python 3.12 calls functions that Wine 8 lacks.
_PROGRAMS = ("python=3.11", "nodejs")
_SITE = "Lib/site-packages"
_FOR_WINDOWS = ("--python-platform=windows", "--python-version=3.11", "--link-mode=copy")
_SETTINGS = {
    "WINEDEBUG": "-all",
    # No installers, menus or crash dialogs, and Microsoft's C runtime rather than Wine's.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b",
    "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
    "DBUS_SESSION_BUS_ADDRESS": "disabled:",
}
# Wine's own services and its desktop start first, to inherit neither the command's output nor its job.
# The output is a pipe, because Python cannot start under Wine with a Linux file as a standard stream.
# A process that is ended while Wine loads it hangs in the loader, unknown to the server.
_SESSION = """
unset TMPDIR
set -o pipefail
trap 'wineserver --kill; wineserver --wait' EXIT
wineserver --persistent
wineboot </dev/null >/dev/null 2>&1
desktop='import ctypes, time; ctypes.windll.user32.GetDesktopWindow(); print(flush=True); time.sleep(1e6)'
read -r _ < <(wine python -S -c "$desktop" </dev/null 2>&1)
{ "$@"; code=$?; wineserver --kill; pkill -KILL --ns $$ --nslist net -x wine64; exit $code; } 2>&1 | cat
"""
# Rust's standard library, and so several wheels, import a function that Wine 8 lacks.
_RANDOM_BYTES = """
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *buffer, SIZE_T size) {
    return RtlGenRandom(buffer, size);
}
"""
_MAKE_COMMANDS = """
import importlib.metadata, sysconfig
from pip._vendor.distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sysconfig.get_path("scripts"))
maker.variants = {""}
for command in importlib.metadata.entry_points(group="console_scripts"):
    maker.make(f"{command.name} = {command.value}")
"""


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def in_wine(folder: Path, argv: list[str], *, real_root: bool = False, **env: str) -> list[str]:
    """The arguments that run a Linux command while the Wine of this installation is up."""
    on_path = (folder / name for name in ("venv/Scripts", "python", "python/Library/bin"))
    env |= _SETTINGS | {
        "WINEPREFIX": str(folder / "prefix"),
        "LINUX_PROGRAMS": windows_path(linux_programs.installation()),
        "WINEPATH": ";".join(map(windows_path, on_path)),
    }
    session = ["flock", "--close", folder, "bash", "-c", _SESSION, "wine", *argv]
    return isolated(session, home=folder / "home", env=env, real_root=real_root)


def pytest_command(folder: Path, words: list[str]) -> list[str]:
    """pytest's bytecode holds the paths of the tests, so Linux and Windows cannot share it."""
    pytest = ["wine", "python", "-m", "pytest", "-o", f"cache_dir={windows_path(folder / 'cache')}"]
    bytecode = windows_path(folder / "bytecode")
    return in_wine(folder, [*pytest, *words], PYTHONPYCACHEPREFIX=bytecode, PYTHONIOENCODING="utf-8")


def installation(number: int = 0) -> Path:
    """The folder with one of this checkout's Wine prefixes, its Python and its virtual environment."""
    if not all(map(shutil.which, ("wine", "wineserver", "pkill", "x86_64-w64-mingw32-gcc"))):
        peers.debian_packages("wine", "wine64", "procps", "gcc-mingw-w64-x86-64-win32")
    recipe = (_PROGRAMS, (ROOT / "requirements-dev.txt").read_text())
    python = peers.installed("windows-python", recipe, _install_python)
    name = f"wine-{hashlib.sha256(bytes(ROOT)).hexdigest()[:8]}-{number}"
    return peers.installed(name, (recipe, _metadata()), lambda folder: _install_checkout(folder, python))


def _metadata() -> str:
    return (ROOT / "pyproject.toml").read_text().partition("[dependency-groups]")[0]


def _install_python(folder: Path) -> None:
    if not shutil.which("micromamba"):
        sys.exit("The Windows builds of Python and Node come from conda-forge. Install micromamba first.")
    folder.rmdir()
    create = ["micromamba", "create", "-qy", "-p", folder, "--platform=win-64", "-c", "conda-forge"]
    subprocess.run([*create, *_PROGRAMS], check=True, stdout=sys.stderr)
    for for_linux in ("bin", "lib"):  # "lib" would hide "Lib"
        shutil.rmtree(folder / for_linux, ignore_errors=True)
    _pip_install(folder, "--only-binary=:all:", "pip", "--requirement", ROOT / "requirements-dev.txt")


def _pip_install(python: Path, *arguments: str | Path) -> None:
    target = ("--python", sys.executable, "--target", python / _SITE)
    subprocess.run([*peers.UV, "pip", "install", *_FOR_WINDOWS, *target, *arguments], check=True)


def _install_checkout(folder: Path, python: Path) -> None:
    for name in ("home", "prefix"):
        (folder / name).mkdir()
    shutil.copytree(python, folder / "python", copy_function=os.link)
    _pip_install(folder / "python", "--no-deps", "--editable", ROOT)
    steps = 'wine winecfg -v win10 && wine python -m venv --system-site-packages --without-pip "$1"'
    steps += ' && wine "$1/Scripts/python.exe" -c "$2"'
    set_up = ["sh", "-c", steps, "sh", windows_path(folder / "venv"), _MAKE_COMMANDS]
    subprocess.run(in_wine(folder, set_up), check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    library = folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    compile_it = ["x86_64-w64-mingw32-gcc", "-shared", "-o", library, "-xc", "-", "-ladvapi32"]
    subprocess.run(compile_it, input=_RANDOM_BYTES, text=True, check=True)


def _write_wrapper(folder: Path) -> Path:
    wrapper = folder / "wrapper"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(in_wine(folder, []))} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


def main(words: list[str]) -> None:
    folder = installation()
    match words:
        case ["--wrapper"]:
            print(_write_wrapper(folder))
            return
        case ["--shell", *command]:
            argv = in_wine(folder, command)
        case ["--run", *command]:
            argv = in_wine(folder, ["wine", *command])
        case _:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            argv = pytest_command(folder, words)
    os.execvp(argv[0], argv)


if __name__ == "__main__":
    main(sys.argv[1:])
