"""Hashes of what is installed: programs, and the packages of Python and Node."""

import os
import shutil
from collections.abc import Iterable

from tiercel.core.files import decoded
from tiercel.inputs.mentions import interpreter_of, start_of
from tiercel.process.platform import WINDOWS
from tiercel.project.hashes import digest_of, hashes_of
from tiercel.project.tree import Tree

_NODE_RECORDS = (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml")


def find(name: str, path: str) -> str | None:
    """The file that PATH gives for a name. On Windows, Git's sh also runs a script that has no ending."""
    if not name or "\0" in name:
        return None
    scripts = (os.path.join(folder, name) for folder in path.split(os.pathsep) if WINDOWS and folder)
    return shutil.which(name, path=path) or next(filter(os.path.isfile, scripts), None)


def program(tree: Tree, file: str, path: str) -> str:
    """The hash of a program, and of the interpreter that its first line names."""
    interpreter = find(interpreter_of(file), path)
    if WINDOWS and (home := _venv_setting(file, "home")):  # its python.exe only starts the real one
        interpreter = os.path.join(home, "python.exe")
    files = [os.path.realpath(one).replace(os.sep, "/") for one in (file, interpreter) if one]
    return digest_of(list(hashes_of(tree.snapshot(files)).values()))


def _venv_setting(program: str, key: str) -> str:
    """From the pyvenv.cfg of the virtual environment that holds a program, if any does."""
    text = decoded(start_of(os.path.join(os.path.dirname(os.path.dirname(program)), "pyvenv.cfg")), "replace")
    pairs = (line.partition("=") for line in text.splitlines())
    return next((value.strip() for name, _, value in pairs if name.strip() == key), "")


def files(tree: Tree, paths: Iterable[str]) -> str:
    """One hash for those of the files that exist; empty if none does."""
    found = hashes_of(tree.snapshot(paths))
    return digest_of(list(found.items())) if found else ""


def rust_toolchains(tree: Tree) -> str:
    """Cargo is rustup's stand-in, and stays the same when rustup changes the compiler."""
    home = os.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup")
    rustc = "rustc.exe" if WINDOWS else "rustc"
    compilers = [f"{home}/toolchains/{name}/bin/{rustc}" for name in tree.names_in(f"{home}/toolchains")]
    return files(tree, [f"{home}/settings.toml", *compilers])


def pythons_beside(file: str) -> list[str]:
    """On Windows, a package's command is an .exe in the Scripts folder of its Python, with no #! line."""
    folder = os.path.dirname(file)
    places = (folder, os.path.dirname(folder)) if os.path.basename(folder).lower() == "scripts" else ()
    return [python for place in places if os.path.isfile(python := os.path.join(place, "python.exe"))]


def site_folders(tree: Tree, python: str) -> list[str]:
    """Where an interpreter finds packages, as far as its place on disk tells."""
    folders = _own_site_folders(tree, python)
    if _venv_setting(python, "include-system-site-packages") == "true":
        folders += _own_site_folders(tree, os.path.join(_venv_setting(python, "home"), "python"))
    return folders


def _own_site_folders(tree: Tree, python: str) -> list[str]:
    prefix = os.path.dirname(os.path.dirname(python))
    prefixes = [prefix]
    if os.path.basename(os.path.dirname(python)) == "shims":  # pyenv, asdf and mise choose as it starts
        homes = (f"{prefix}/versions", f"{prefix}/installs/python")
        prefixes = [f"{home}/{name}" for home in homes for name in tree.names_in(home)]
    libraries = [f"{one}/lib" for one in prefixes]
    if "pyvenv.cfg" not in tree.names_in(prefix):
        own = os.path.expandvars("%APPDATA%/Python") if WINDOWS else os.path.expanduser("~/.local/lib")
        libraries += [f"{prefix}/local/lib", own]
    versions = [f"{one}/{name}" for one in libraries for name in _pythons_in(one)]
    folders = [f"{one}/{kind}-packages" for one in (*versions, f"{prefix}/Lib") for kind in ("site", "dist")]
    return [*filter(os.path.isdir, folders), f"{os.path.dirname(python)}/Lib/site-packages"]


def _pythons_in(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else ()
    return sorted(name for name in names if name.startswith(("py", "Python")))


def python_packages(tree: Tree, site: str) -> str:
    """Each package's record has the hash of each of its files."""
    names = tree.names_in(site)
    records = [
        f"{site}/{name}/RECORD" if name.endswith(".dist-info") else f"{site}/{name}"
        for name in names
        if name.endswith((".dist-info", ".pth", ".egg-link"))
    ]
    return digest_of([site, names, files(tree, records)]) if names else ""


def last_install(tree: Tree, folder: str) -> int:
    """When an installer last wrote its record in a site-packages or a node_modules, in ns."""
    records = [f"{name}/RECORD" for name in tree.names_in(folder) if name.endswith(".dist-info")]
    found = tree.snapshot(f"{folder}/{name}" for name in (*records, *_NODE_RECORDS))
    return max((stamp[1] for _, stamp in found.values()), default=0)


def node_packages(tree: Tree, folder: str) -> str:
    """By the package manager's record of what it installed, or else by each package's manifest."""
    modules = f"{folder}/node_modules"
    names = [name for name in tree.names_in(modules) if name[0] != "."]
    record = files(tree, [f"{folder}/.pnp.cjs", *(f"{modules}/{name}" for name in _NODE_RECORDS)])
    if names and not record:
        scoped = [
            f"{name}/{one}" for name in names if name[0] == "@" for one in tree.names_in(f"{modules}/{name}")
        ]
        record = files(tree, (f"{modules}/{name}/package.json" for name in (*names, *scoped)))
    return digest_of([names, record]) if names or record else ""
