"""The inputs that count without being named: files, variables, programs and installed packages."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from tiercel.config import Config, engines
from tiercel.config.model import in_dependency_order
from tiercel.config.tables import Layer
from tiercel.core import globs
from tiercel.core.files import relative
from tiercel.inputs import installed
from tiercel.inputs.ecosystems import ECOSYSTEMS, EVERY_LAYER, NODE, NOT_STEERING, PYTHON, RUST, select
from tiercel.inputs.mentions import Mentions, interpreter_of
from tiercel.process import environment, git
from tiercel.process.platform import VENV_PYTHON, WINDOWS
from tiercel.project.hashes import digest_of
from tiercel.project.tree import Tree
from tiercel.shell.placeholders import fill
from tiercel.shell.plain import without_ending

_HOME = os.path.expanduser("~")


class Implicit:
    """One layer's implicit inputs, as they are now."""

    def __init__(self, config: Config, tree: Tree, layer: Layer) -> None:
        self._config = config
        self._tree = tree
        self.layer = layer
        self.mentions = Mentions(config, tree, layer)
        scripts = map(posixpath.basename, self.mentions.files)
        names = [*self.mentions.programs, *self.mentions.modules, *scripts]
        names += [without_ending(name.lower()) for name in names if WINDOWS]
        self.recognised = [one for one in ECOSYSTEMS if select(names, one.programs)]
        # A command that shows no language, such as a compiled test program, may start any.
        self._ecosystems = [EVERY_LAYER, *(self.recognised or ECOSYSTEMS)]
        starts = [globs.fixed_start(pattern) for pattern in layer.inputs or () if pattern[:1] != "!"]
        places = dict.fromkeys([*self.mentions.folders, *starts])
        self._folders = {one: None for place in places for one in tree.once(_upwards, config.root, place)}

    def settings(self) -> list[str]:
        """The lock files, manifests and settings of the folders where the commands work."""
        tree, wanted = self._tree, " ".join(one.files for one in self._ecosystems)
        return [path for folder in self._folders for path in tree.once(_present, tree, folder, wanted)]

    def variables(self) -> dict[str, str]:
        """The values of those that the commands name, or that steer their programs."""
        steering = self._tree.once(_set_now, " ".join(one.variables for one in self._ecosystems))
        return values_of(self._config, self._free({*steering, *self.mentions.variables}))

    def variables_in_scripts(self) -> tuple[str, ...]:
        """The names of those that the commands' scripts may take from outside."""
        return tuple(self._free(self.mentions.variables_in_scripts - self.mentions.variables))

    def _free(self, names: set[str]) -> list[str]:
        # A layer behind a gate is never cached, and the gate's secret is absent where a release is verified.
        gates = self._config.gates
        required = in_dependency_order(self.layer.requires, lambda name: gates[name].needs)
        apart = {name for gate in required for name in (*gates[gate].env, *gates[gate].secrets)}
        free = (
            ({name.upper() for name in names} if WINDOWS else names)
            - apart
            - NOT_STEERING
            - self.layer.env.keys()
        )
        return sorted(name for name in free if not name.startswith("TIERCEL_"))

    def toolchain(self) -> dict[str, str]:
        """Hashes of the programs and packages that the commands would use on this machine."""
        if self.layer.host:
            return {}
        tree, found = self._tree, dict[str, str]()
        for name, file in self._programs().items():
            found[f'the program "{name}"'] = tree.once(installed.program, tree, file, self._path)
        for shown, site in self.python_folders().items():
            found[f"the Python packages in {shown}"] = tree.once(installed.python_packages, tree, site)
        for name in engines.VARIABLES if PYTHON in self._ecosystems else ():  # they choose the browser
            found[f"${name}"] = digest_of(value) if (value := os.environ.get(name)) else ""
        for shown, folder in self.node_folders().items():
            found[shown] = tree.once(installed.node_packages, tree, folder)
        if RUST in self.recognised:
            found["Rust's toolchain"] = tree.once(installed.rust_toolchains, tree)
        for name in " ".join(one.home for one in (EVERY_LAYER, *self.recognised)).split():
            found[f"~/{name}"] = tree.once(installed.files, tree, (f"{_HOME}/{name}",))
        return {name: state for name, state in found.items() if state}

    def python_folders(self) -> dict[str, str]:
        """The `site_folders` of commands that may start Python, by their names in messages."""
        sites = self.site_folders() if PYTHON in self._ecosystems else ()
        return {
            site.removeprefix(f"{self._config.root}{os.sep}").replace(os.sep, "/"): site for site in sites
        }

    def node_folders(self) -> dict[str, str]:
        """The folders whose node_modules the commands may use, by the path of that."""
        folders = self._folders if NODE in self._ecosystems else ()
        return {posixpath.normpath(f"{folder}/node_modules"): folder for folder in folders}

    @property
    def _path(self) -> str:
        own = self.layer.env.get("PATH")
        return fill(own, {"root": str(self._config.root)}) if own else self._tree.once(_inherited_path)

    def _programs(self) -> dict[str, str]:
        names = [*self.mentions.programs, *(one.runtime for one in self.recognised)]
        found = {name: self._tree.once(installed.find, name, self._path) for name in names}
        if "{python}" in found:
            found["{python}"] = self._python
        return {name: file for name, file in found.items() if file}

    @property
    def _python(self) -> str:
        root = self._config.root
        return self._tree.once(environment.project_python, root, root / (self.layer.cwd or "."))

    def site_folders(self) -> list[str]:
        """Where the Pythons that the commands may start keep their packages."""
        programs = [*self._programs().values(), *map(self._tree.absolute, self.mentions.files)]
        programs += [self._tree.once(interpreter_of, file) for file in programs]
        programs += [python for file in programs if WINDOWS for python in installed.pythons_beside(file)]
        pythons = [
            file
            for file in programs
            if os.path.normcase(os.path.basename(file)).startswith("python") and os.path.isabs(file)
        ]
        pythons = pythons or [self._python]
        pythons += [self._tree.absolute(f"{folder}/.venv/{VENV_PYTHON}") for folder in self._folders]
        present = dict.fromkeys(os.path.normpath(python) for python in pythons if os.path.lexists(python))
        return [
            site for python in present for site in self._tree.once(installed.site_folders, self._tree, python)
        ]


def values_of(config: Config, names: Iterable[str]) -> dict[str, str]:
    """Of the variables that are set, as another checkout would have them."""
    return {
        name: os.environ[name].replace(str(config.root), "{root}") for name in names if name in os.environ
    }


def _inherited_path() -> str:
    return environment.inherited()["PATH"]


def _set_now(wanted: str) -> list[str]:
    return select(list(os.environ), wanted)


def _upwards(root: Path, place: str) -> list[str]:
    """A folder and those above it, up to the top of the checkout: a workspace has its lock file there."""
    top = git.top_of(str(root)) or str(root)
    folder = Path(os.path.normpath(root / place))
    return [
        relative(one, root) for one in (folder, *folder.parents) if one is folder or one.is_relative_to(top)
    ]


def _present(tree: Tree, folder: str, wanted: str) -> Iterable[str]:
    names = tree.names_in(folder)
    deeper = (name for name in wanted.split() if "/" in name and name.partition("/")[0] in names)
    return [posixpath.normpath(f"{folder}/{name}") for name in (*select(names, wanted), *deeper)]
