"""What a layer's commands mention, also through the scripts that they start.

The reading is generous on purpose: a word that is taken for an input by mistake only costs a rerun.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, product

import msgspec

from tiercel.config import Config
from tiercel.config.model import in_dependency_order
from tiercel.config.tables import Layer, Runnable
from tiercel.core import globs
from tiercel.core.files import decoded
from tiercel.process.platform import WINDOWS
from tiercel.project.tree import Tree
from tiercel.shell.placeholders import Command

_WORD = r"""\d*>+&?\s*[^\s;&|)]+|[^\s;&|()<>'"`=]+"""
_QUOTED = r"""'([^'\n]*)'|"([^"\n]*)\""""
_SCRIPT = r"\.(?:sh|bash|cmd|bat|ps1|py|[cm]?[jt]s|rb|pl|php)$|^\./"
_MODULE = r"""(?:\s(?:-m|--app)[ =]+["']?|[\s"'](?=[\w.]+:[A-Za-z_]))([A-Za-z_]\w*)"""
_ENTERED = r"""(?i)\b(?:cd|pushd)[ \t]+(?:/d[ \t]+)?((?:"[^"\n]*"|[^\s"&|;])+)"""
_VARIABLE = r"[$%][{(]?(?:[Ee]nv:)?([A-Za-z_]\w*)"
_LEADS_A_COMMAND = (
    r"(?:^|[;&|(`{\"]|\b(?:then|do|else|if|exec|time|env|xargs|run|call)\s)"
    r"(?=[ \t@!-]{0,80}(?:\w+=\S{0,200} +){0,9}([\w.+-]+))"
)
_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_TABLE_OF_A_CHECK = {"cli": "cli", "acp": "agent", "stress": "stress", "parity": "parity"}
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_ENDINGS = ("", ".cmd", ".bat", ".exe") if WINDOWS else ("",)
"""For "check", cmd.exe runs the check.cmd of the current folder."""
_LONGEST_SCRIPT = 1 << 18
_MOST_SCRIPTS = 50


class _Package(msgspec.Struct):
    scripts: dict[str, object] = {}


class Mentions:
    """Paths are relative to the project, or absolute."""

    def __init__(self, config: Config, tree: Tree, layer: Layer) -> None:
        self._tree = tree
        self._root = config.root.as_posix()
        self._outputs = layer.outputs
        self._read: set[tuple[str, str]] = set()
        self.programs: dict[str, None] = {}
        """Words that may name a program on PATH."""
        self.modules: set[str] = set()
        """What follows "-m"."""
        self.python_names: set[tuple[str, str]] = set()
        """Where a command or a script works, and a name that it may have Python import, as in "app:main"."""
        self.files: dict[str, None] = {}
        self.scripts: set[str] = set()
        """Those of the files that an interpreter runs. Another may as well be one that a command writes."""
        self.folders: dict[str, None] = {}
        """Where the commands work: their `cwd`, and the folders that they name."""
        self.variables: set[str] = set()
        self.variables_in_scripts: set[str] = set()
        own = layer.run or ("{python}", *layer.pytest_words(config.root))
        for command in (own, *layer.tools, *layer.path.values()):
            self._read_command(command, self._path(".", layer.cwd or "."))
        self.services = config.services_of(layer)
        if "tiercel" in self.programs or "tiercel" in self.modules:
            self._read_ready_made_checks(config)
        for service in (config.services[name] for name in self.services):
            self._read_command(service.run or (), self._path(".", service.cwd or "."))

    def _read_ready_made_checks(self, config: Config) -> None:
        """As in `run = "tiercel cli check"`: what is tested stands in another table."""
        kinds = {kind for command, kind in _TABLE_OF_A_CHECK.items() if command in self.programs}
        tables = [table for title, table in config.tables() if title.partition(".")[0] in kinds]
        files, services = ["tiercel-baseline.txt"], config.services_named_in(tables)
        for table in tables:
            if isinstance(table, Runnable):
                self._read_command(table.run, self._path(".", table.cwd or "."))
        if "parity" in kinds and (parity := config.parity):
            files += [*parity.case_files, *parity.plugins]
            services += [side for side in (parity.old, parity.new) if side in config.services]
        self._note("", [], files, ".")
        self.services = in_dependency_order([*self.services, *services], config.service_needs)

    def _path(self, folder: str, word: str) -> str:
        path = os.path.normpath(os.path.join(folder, word.replace("{root}", self._root))).replace(os.sep, "/")
        return "." if path == self._root else path.removeprefix(f"{self._root}/")

    def _read_command(self, command: Command, cwd: str) -> None:
        """Any word may be the program, as in "xvfb-run -a node", and any may be a file that it reads."""
        line = command if isinstance(command, str) else " ".join(command)
        words = [*words_in(line), *(() if isinstance(command, str) else command)]
        self.variables.update(re.findall(_VARIABLE, line) if "$" in line or "%" in line else ())
        self.folders[cwd] = None
        self.modules.update(word for before, word in pairwise(words) if before == "-m")
        programs = [word for word in words if word not in self.modules and word[:1] not in "-$"]
        self._note(line, [word for word in programs if "/" not in word and os.sep not in word], words, cwd)

    def _read_script(self, text: str, places: list[str]) -> None:
        """Here only a command's first word is a program, and only another script is followed."""
        text = re.sub(r"(?m)^[ \t]*#.*", "", text)
        self.variables_in_scripts.update(re.findall(_VARIABLE, text))
        programs = re.findall(_LEADS_A_COMMAND, text, re.MULTILINE)
        scripts = [_beside_the_script(word) for word in words_in(text) if re.search(_SCRIPT, word)]
        scripts += programs if WINDOWS else []
        entered = [_beside_the_script(word.replace('"', "")) for word in re.findall(_ENTERED, text)]
        for place in dict.fromkeys(places):
            sources = [one for one in entered if self._holds_source(self._path(place, one))]
            self._note(text, programs, [*sources, *scripts], place)

    def _holds_source(self, folder: str) -> bool:
        """A build folder is there only after the first run."""
        return any(path.startswith(f"{folder}/") for path in self._tree.paths)

    def _note(self, text: str, programs: list[str], words: list[str], cwd: str) -> None:
        self.programs.update(dict.fromkeys(programs))
        places = [cwd]
        for word in dict.fromkeys(word + ending for word in words for ending in _ENDINGS):
            for path in [self._path(place, word) for place in places if word[:1] not in "-$"]:
                full = self._tree.absolute(path)
                if os.path.isfile(full) and not full.startswith(("/proc/", "/sys/")):
                    self._add_file(path, places[-1])
                elif os.path.isdir(full) and not os.path.isabs(path) and path not in places:
                    places.append(path)  # as in "cd web && sh test.sh"
                    self.folders[path] = None
        self.python_names.update(product(places, re.findall(_MODULE, text)))
        for recipe in {recipe for program in programs for recipe in _RECIPES.get(program, ())}:
            for place in places:
                self._read_recipe(self._path(place, recipe), place, text)

    def _add_file(self, path: str, cwd: str) -> None:
        if globs.select_all([path], self._outputs):  # it is not there before the first run
            return
        self.files[path] = None
        full = self._tree.absolute(path)
        interpreter = posixpath.basename(self._tree.once(interpreter_of, full))
        self.scripts.update([path] if interpreter or re.search(_SCRIPT, path) else ())
        if interpreter and not (interpreter.startswith("python") and "{python}" in self.programs):
            self.programs[interpreter] = None
        is_shell = interpreter in _SHELLS or path.lower().endswith((".sh", ".bash", ".cmd", ".bat", ".ps1"))
        if is_shell and self._is_new(path, ""):
            self._read_script(decoded(start_of(full), "replace"), [cwd, posixpath.dirname(path) or "."])

    def _read_recipe(self, path: str, place: str, caller: str) -> None:
        if not os.path.isfile(full := self._tree.absolute(path)):
            return
        self.files[path], data = None, self._tree.once(start_of, full)
        if not path.endswith(".json"):
            if self._is_new(path, ""):
                self._read_script(text := decoded(data, "replace"), [place])
                for included in " ".join(re.findall(r"(?m)^[-s]?include +(.*)", text)).split():
                    self._read_recipe(self._path(place, included), place, caller)
            return
        with suppress(msgspec.MsgspecError, UnicodeError):
            called = {f"{stage}{word}" for word in words_in(caller) for stage in ("pre", "", "post")}
            for name, script in msgspec.json.decode(data, type=_Package).scripts.items():
                if name in called and self._is_new(path, name):
                    self._read_script(str(script), [place])

    def _is_new(self, path: str, part: str) -> bool:
        is_new = (path, part) not in self._read and len(self._read) < _MOST_SCRIPTS
        self._read.add((path, part))
        return is_new


def _beside_the_script(word: str) -> str:
    """A script finds its neighbours through a variable, as in "$HERE/lib.sh" or "$(dirname $0)/lib.sh"."""
    return re.sub(r"^.*[$)}][^/]*/|^(%~dp0)?/|^%~dp0", "", word.replace(os.sep, "/"))


def words_in(text: str) -> Iterator[str]:
    """Without the targets of redirections, which are written and not read."""
    yield from (word for word in re.findall(_WORD, text) if ">" not in word)
    if "'" in text or '"' in text:
        yield from filter(None, (single or double for single, double in re.findall(_QUOTED, text)))


def start_of(path: str, size: int = _LONGEST_SCRIPT) -> bytes:
    """As much of a script as is worth reading; nothing if there is no such file."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(size).removeprefix(b"\xef\xbb\xbf")
    return b""


def interpreter_of(path: str) -> str:
    """The program that a file's first line names: a path, or after `env` a name. Empty if there is none."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        if (start := file.read(256)).startswith(b"#!"):
            words = start[2:].partition(b"\n")[0].decode("utf-8", "surrogateescape").split()
            return next((word for word in words if not word.endswith("/env") and word[0] != "-"), "")
    return ""
