"""Installs the outside programs that tests and benchmarks run against, once, under `.peers/`."""

import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
PEERS = Path(os.environ.get("TIERCEL_PEERS") or ROOT / ".peers")
UV = (sys.executable, "-m", "uv", "--quiet", "--no-config", "--no-python-downloads")


class Unavailable(Exception):
    """A peer cannot be had without a setting that is missing. Tests skip, with this reason."""


def installed(name: str, recipe: object, install: Callable[[Path], object]) -> Path:
    """The folder that `install` filled. It is filled afresh when `recipe` changes."""
    PEERS.mkdir(parents=True, exist_ok=True)
    folder, stamp = PEERS / name, PEERS / f"{name}.recipe"
    with FileLock(PEERS / f"{name}.lock"):
        if not (folder.is_dir() and stamp.exists() and stamp.read_text() == repr(recipe)):
            print(f"Installing {name} into {folder}", file=sys.stderr)
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            stamp.write_text(repr(recipe))
    return folder


def python_env(name: str, *requirements: str) -> Path:
    """The `bin` folder of an environment of its own with these packages."""

    def install(folder: Path) -> None:
        subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
        subprocess.run([*UV, "pip", "install", "--compile-bytecode", "-p", folder, *requirements], check=True)

    return installed(name, (requirements, sys.version_info[:2]), install) / "bin"


def sdist_files(name: str, requirement: str, *paths: str) -> Path:
    """These top-level files and folders of the source distribution of `package==version`."""

    def install(folder: Path) -> None:
        options = ["-q", "--no-deps", f"--no-binary={requirement.partition('==')[0]}", "-d", folder]
        pip = python_env("pip", "pip==25.2") / "pip"
        subprocess.run([pip, "download", *options, requirement], check=True, stdout=sys.stderr)
        [archive] = folder.iterdir()
        with tarfile.open(archive) as packed:
            wanted = [one for one in packed if set(one.name.split("/")[1:2]) & set(paths)]
            packed.extractall(folder, wanted, filter="data")
        archive.unlink()

    [root] = installed(name, (requirement, paths), install).iterdir()
    return root


def git_files(name: str, repository: str, tag: str, commit: str, *patterns: str) -> Path:
    """The files of `owner/name` that match these gitignore patterns. TIERCEL_GIT says where it is."""
    template = os.environ.get("TIERCEL_GIT")
    if not template:
        raise Unavailable(
            f"the tests of {repository} are only in git: set TIERCEL_GIT=https://github.com/{{owner}}/{{name}}"
        )

    def install(folder: Path) -> None:
        owner, project = repository.split("/")
        url = template.format(owner=owner, name=project)
        little = ["--shared"] if Path(url).is_dir() else ["--depth=1", "--filter=blob:none"]
        subprocess.run(["git", "clone", "-qn", *little, "--branch", tag, url, folder], check=True)
        subprocess.run(["git", "sparse-checkout", "set", "--no-cone", *patterns], cwd=folder, check=True)
        subprocess.run(["git", "checkout", "-q", commit], cwd=folder, check=True)
        shutil.rmtree(folder / ".git")

    return installed(name, (repository, commit, patterns), install)


def npm_packages(name: str, *packages: str) -> Path:
    """The `node_modules` folder with these packages. Their install scripts are not run."""

    def install(folder: Path) -> None:
        (folder / "package.json").write_text('{"private": true}')
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
        subprocess.run(["npm", "install", *flags, *packages], cwd=folder, check=True, stdout=sys.stderr)

    return installed(name, packages, install) / "node_modules"


def conda_env(name: str, *packages: str) -> Path:
    """The `bin` folder of these conda-forge packages."""

    def install(folder: Path) -> None:
        folder.rmdir()
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages], check=True
        )

    return installed(name, packages, install) / "bin"


def debian_packages(*packages: str) -> None:
    """Install those that are missing, saying so first."""
    PEERS.mkdir(parents=True, exist_ok=True)
    with FileLock(PEERS / "apt.lock"):
        subprocess.run(["sh", ROOT / "devtools/apt-install.sh", *packages], check=True, stdout=sys.stderr)
