"""What a layer's command comes down to, through package scripts, shell scripts and Makefiles."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from tiercel.config.tables import Layer
from tiercel.core.files import MIB
from tiercel.inputs.mentions import start_of
from tiercel.shell.commands import NATIVE
from tiercel.shell.steps import ShellStep, steps

JS_RUNNERS = frozenset(
    {"vitest", "jest", "mocha", "playwright", "node", "bun", "ava", "jasmine", "tape", "karma", "cypress"}
)
_RUNNERS = {
    "pytest": r"py\.?test",
    "go": r"go test|gotestsum",
    "nextest": r"cargo(?: \+\S+)? nextest",
    "cargo": r"cargo(?: \+\S+)? test",
    "jest": r"jest|react-scripts test",
    "mocha": r"_?mocha",
    "playwright": r"playwright test",
    "node": r"(?:node|tsx)(?: \S+)* --test",
    "bun": r"bun test",
    "karma": r"karma start|ng test",
    "cypress": r"cypress run",
    **{name: name for name in ("vitest", "ava", "jasmine", "tape", "ctest")},
}
_ONLY_MENTIONS = frozenset({"echo", "printf", "rm", "mkdir", "cp", "cat", "tee", "cd", "which", "command"})
MANAGERS = ("npm", "pnpm", "yarn", "bun")
_DEEPEST = 5


class Call(Struct, frozen=True):
    """One command, and those of the script that it starts, if that can be read."""

    step: ShellStep
    folder: Path
    inner: list["Call"]

    @property
    def has_hooks(self) -> bool:
        """Whether it starts a package script that has a `pre` or `post` script."""
        return any(
            key != _script_name(self.step.words) for key in _package_scripts(self.step.words, self.folder)
        )

    @property
    def runner(self) -> str:
        """The test runner that this very command starts, if it is a known one."""
        words = [re.sub(r".*[/\\]|\.(?:[mc]?js|exe|cmd)$", "", word) for word in self.step.words]
        if not words or words[0] in _ONLY_MENTIONS or "install" in words[:4]:
            return ""
        line = " ".join(words)
        return next(
            (name for name, sign in _RUNNERS.items() if re.search(rf"(?<!\S)({sign})(?!\S)", line)), ""
        )


def calls_of(layer: Layer, folder: Path) -> list[Call]:
    """The commands of a layer's `run`, which starts in this folder."""
    line = NATIVE.like_sh(layer.run) if isinstance(layer.run, str) else shlex.join(layer.run or ["pytest"])
    return _calls(line, folder, _DEEPEST)


def flattened(calls: Sequence[Call]) -> Iterator[Call]:
    """Each call, followed by those inside it."""
    for call in calls:
        yield call
        yield from flattened(call.inner)


def runners_in(calls: Sequence[Call]) -> set[str]:
    """The known test runners that these calls start, at any depth."""
    return {runner for call in flattened(calls) if (runner := call.runner)}


def text_of(path: Path) -> str:
    """The start of a file, or nothing if it is none."""
    return start_of(str(path), MIB).decode("utf-8", "replace").replace("\r\n", "\n")


def _calls(line: str, folder: Path, depth: int) -> list[Call]:
    calls = []
    for step in steps(line):
        if step.words[:1] == ("cd",) and step.words[1:]:
            folder = folder / step.words[-1]
        script = _script(step.words, folder) if depth and step.words else ""
        calls.append(Call(step, folder, _calls(script, folder, depth - 1) if script else []))
    return calls


def _script(words: Sequence[str], folder: Path) -> str:
    program, *rest = words
    operands = [word for word in rest if not word.startswith("-")]
    if scripts := _package_scripts(words, folder):
        return NATIVE.like_sh("\n".join(scripts.values()))
    if program == "make":
        recipes = (_recipe(target, text_of(folder / "Makefile")) for target in operands)
        return "\n".join(recipes)
    if program in ("sh", "bash", "dash") and operands:
        return operands[0] if "-c" in rest else text_of(folder / operands[0])
    text = text_of(folder / program) if "/" in program else ""
    return text if re.match(r"#!.*\b(ba|da)?sh\b", text) else ""


def _script_name(words: Sequence[str]) -> str:
    name = next((word for word in words[1:] if word[:1] != "-" and word not in ("run", "run-script")), "")
    return "test" if name == "t" else name


def _package_scripts(words: Sequence[str], folder: Path) -> dict[str, str]:
    if not words or words[0] not in MANAGERS or words[:2] == ("bun", "test"):
        return {}
    name = _script_name(words)
    try:
        scripts = json.loads(text_of(folder / "package.json"))["scripts"]
        return {key: str(scripts[key]) for key in (f"pre{name}", name, f"post{name}") if key in scripts}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _recipe(target: str, makefile: str) -> str:
    rule = re.search(rf"^{re.escape(target)} *:(?!=)([^\n#]*).*((?:\n\t.*)*)", makefile, re.MULTILINE)
    if not rule:
        return ""
    first = [f"make {shlex.join([need])}" for need in rule[1].split()]
    recipe = re.sub(r"\$\((\w+)\)", r"${\1}", re.sub(r"\n\t[@+-]*", "\n", rule[2])).replace("$$", "$")
    return "\n".join([*first, recipe])
