"""Turns a line from tiercel.toml into the one that cmd.exe gets.

cmd.exe has no `set -e` and no `pipefail`, so each step is followed by a check of its error level. A failure
is kept in a variable until `||` clears it, or else it ends the line. Steps stay outside parentheses where
they can, since a ")" in the value of a %VARIABLE% would close them.
"""

import os
import re
from collections.abc import Callable, Sequence
from zlib import crc32

from tiercel.shell import nested
from tiercel.shell.cmd_filling import Filler, finished, name_of
from tiercel.shell.cmd_parser import Block, Chain, Node, Simple, nodes_in, parse
from tiercel.shell.lines import RefusedLine, refusing
from tiercel.shell.placeholders import PLACEHOLDER, Values, names_in
from tiercel.shell.syntax import BadLine

_LONGEST_LINE = 8100
_LONGEST_SHOWN = 60
_FAILED = "_tiercel"
# The whole line is expanded before it starts. The caret puts that off until "call" expands it again.
_KEEP_THE_CODE = f"call set {_FAILED}=%^errorlevel%"
_IF_NEGATIVE = f"(if not errorlevel 0 {_KEEP_THE_CODE})"
_IF_POSITIVE = f"(if errorlevel 1 {_KEEP_THE_CODE})"
_RESET = "(call )"
"""Most of cmd.exe's own commands leave an earlier error level as it is."""
_SET_THE_LEVEL = "||echo off"
"""A failed "rd" or redirection sets the error level only if "||" follows."""


def prepared(
    line: str, values: Values, arguments: Sequence[str] = (), *, strict: bool = False, in_a_file: bool = False
) -> str:
    """`arguments` go where `{args}` stands, or else to the last command."""
    with refusing(line):
        tree = parse(line)
        if arguments and "args" not in names_in(line):
            _last_command(tree).tokens.extend([" ", "{args}"])
        _check_variables(tree)
        _check_handlers(tree)
        writer = _Writer(line, values, arguments)
        text = writer.whole(tree) if strict and not isinstance(tree, Simple) else writer.as_written(tree)
        if len(text := finished(text, in_a_file=in_a_file)) > _LONGEST_LINE:
            raise BadLine(0, "with Tiercel's checks, it is too long for cmd.exe. Move it into a script.")
    return text


def batch_files(name: str, line: str, values: Values) -> dict[str, str]:
    """cmd.exe reads a batch file in its console's code page. So what is not ASCII comes from file names."""
    files: dict[str, str] = {}
    lines = ["@echo off", "setlocal"]

    def as_a_variable(found: re.Match[str]) -> str:
        key = f"_tiercel_{crc32(ascii(found[0]).encode()):x}"
        files[f"{key}/{found[0]}.text"] = ""
        lines.extend([f'pushd "%~dp0{key}"', f'for %%f in (*.text) do set "{key}=%%~nf"', "popd"])
        lines.append(
            f"if not defined {key} (>&2 echo tiercel: this wrapper cannot find its folder {key}& exit /b 1)"
        )
        return f"%{key}%"

    text = re.sub(r"[^\0-\x7f]{1,40}", as_a_variable, prepared(line, values, in_a_file=True))
    return {f"{name}.cmd": "\r\n".join([*lines, f"{text} %*", ""]), **files}


def problem_with(line: str, values: Values) -> str:
    """Why the line would be refused, or nothing."""
    try:
        prepared(line, values, strict=True)
    except RefusedLine as error:
        return error.detail
    return ""


def check_words(words: Sequence[str], values: Values, arguments: Sequence[str]) -> None:
    """Refuse a list of arguments that would give cmd.exe or PowerShell a value as a part of its code."""
    code = " ".join(words[at] for at in nested.code_for_windows_shells(words))
    if not re.fullmatch(PLACEHOLDER, code):
        with refusing(code):
            Filler(values, arguments).must_be_plain(code, "in code for another shell")


def refuse_pipes(line: str) -> None:
    """A checked pipe goes through a file, so its stages cannot run side by side for good."""
    with refusing(line):
        for node in nodes_in(parse(line)):
            if isinstance(node, Chain) and node.operator == "|":
                raise BadLine(node.at, "under cmd.exe, a service cannot have a pipe. Move it into a script.")


def _last_command(node: Node) -> Simple:
    if isinstance(node, Block):
        raise BadLine(
            node.at, "it does not end in a command that can take arguments. Write {args} where they belong."
        )
    return node if isinstance(node, Simple) else _last_command(node.parts[-1])


def _check_variables(tree: Node) -> None:
    """Refuse a variable that would be expanded too early, or in the wrong place."""
    changed: set[str] = set()
    for node in (node for node in nodes_in(tree) if not isinstance(node, Chain)):
        text = node.head if isinstance(node, Block) else "".join(node.tokens)
        for name in re.findall(r"%(\w+)[%:]", text):
            if name.lower() in changed:
                fix = (
                    'Write "if errorlevel 1".'
                    if name.lower() == "errorlevel"
                    else "Set it in env, or use a script."
                )
                raise BadLine(node.at, f"cmd.exe expands %{name}% before the earlier steps run. {fix}")
        if isinstance(node, Block) and (found := re.match(r"(?i:for) .*?(%[e_]) +(?i:in) ", text)):
            raise BadLine(
                node.at, f"the loop's {found[1]} would hide a variable of Tiercel's checks. Rename it."
            )
        if isinstance(node, Simple):
            changed.update(["errorlevel"], re.findall(r'^set +(?:/[ap] +)?"?(\w+)', text.lower()))
            changed.update(["cd"] if name_of(node) in ("cd", "chdir", "pushd", "popd") else [])


def _check_handlers(tree: Node) -> None:
    """Refuse `a || (echo failed & exit /b)`: each step's check resets the error level, so it would pass."""
    for node in nodes_in(tree):
        handlers: list[Node] = []
        if isinstance(node, Chain) and node.operator == "||":
            handlers += node.parts[1:]
        elif isinstance(node, Block) and re.match(r"(?i)if +errorlevel ", node.head):
            handlers.append(node.body)
        for handler in handlers:
            steps = [one for one in nodes_in(handler) if isinstance(one, Simple)]
            for step in filter(_passes_the_level_on, steps[1:]):
                raise BadLine(step.at, 'this "exit" would lose the failure\'s exit code. Write "exit /b 1".')


def _reads_the_level(node: Node) -> bool:
    return isinstance(node, Block) and bool(re.match(r"(?i)if +(not +)?errorlevel ", node.head))


def _is_exit(node: Node) -> bool:
    return isinstance(node, Simple) and name_of(node) == "exit"


def _passes_the_level_on(node: Node) -> bool:
    return isinstance(node, Simple) and bool(re.fullmatch(r"(?i)exit( +/b)?", "".join(node.tokens)))


def _last_step(node: Node) -> Node:
    return _last_step(node.parts[-1]) if isinstance(node, Chain) else node


class _Writer:
    def __init__(self, line: str, values: Values, arguments: Sequence[str]) -> None:
        self._line = line
        self._filler = Filler(values, arguments)
        self._folder = "{tmp}" if "tmp" in values else "%TIERCEL_SCRATCH%"
        self._unsafe = ""
        self._note = self._filler.command(Simple(0, ['"{tmp}\\..\\unfinished"'])) if "tmp" in values else ""
        self._last: Node | None = None

    def whole(self, tree: Node) -> str:
        """A batch file's `exit 0` ends cmd.exe itself. So a note exists for as long as steps are left."""
        self._last = last = _last_step(tree)
        start = [f"type nul >{self._note}"] if self._note else []
        is_a_threshold = isinstance(last, Block) and _reads_the_level(last) and _is_exit(last.body)
        return "& ".join([*start, self.checked(tree), *[_RESET] * is_a_threshold, self._leaving()])

    def _finishing(self) -> list[str]:
        return [f"del {self._note} 2>nul"] if self._note else []

    def _leaving(self) -> str:
        """With the present error level."""
        return "& ".join([_KEEP_THE_CODE, *self._finishing(), f"call exit %^{_FAILED}%"])

    def as_written(self, node: Node, *, in_a_pipe: bool = False) -> str:
        """With cmd.exe's own rules for failures."""
        if isinstance(node, Simple):
            return self._filler.command(node, self._unsafe, in_a_pipe=in_a_pipe)
        if isinstance(node, Chain):
            parts = (self.as_written(one, in_a_pipe=in_a_pipe or node.operator == "|") for one in node.parts)
            return f"{node.operator.strip() or '&'} ".join(parts)
        return self._block(node, lambda body: self.as_written(body, in_a_pipe=in_a_pipe))

    def _block(self, block: Block, write: Callable[[Node], str]) -> str:
        outside = self._unsafe
        head = self._filler.head(block.head, block.at, outside)
        self._unsafe += "%" * head.lower().startswith("for")  # a loop's variable is expanded even in quotes
        body = block.body
        if head and isinstance(body, Block) and not (body.head or body.redirections):
            body = body.body
        text = f"({write(body)})" + (f" else ({write(block.otherwise)})" if block.otherwise else "")
        self._unsafe = outside
        if block.redirections:
            return f"{text} {self._filler.command(block.redirections, outside)}"
        return f"({head} {text})" if head else text

    def checked(self, node: Node, *, handled: bool = False) -> str:
        """A failure ends the line. If it is `handled`, it only skips the rest of this node."""
        if isinstance(node, Simple):
            return self._step(node, self.as_written(node), handled=handled)
        if isinstance(node, Block):
            if not (node.head or node.redirections):
                return self.checked(node.body, handled=handled)
            text = self._block(
                node, lambda body: self._unless_failed(self.checked(body, handled=handled), handled)
            )
            return self._step(node, text, handled=handled) if node.redirections else text
        if node.operator == "|":
            return self._pipe(node, handled)
        if node.operator == "||":
            *tried, last = node.parts[:-1] if _passes_the_level_on(node.parts[-1]) else node.parts
            first, *rest = [
                *(self.checked(one, handled=True) for one in tried),
                self.checked(last, handled=handled),
            ]
            return "& ".join([first, *(f"(if defined {_FAILED} (set {_FAILED}=& {one}))" for one in rest)])
        steps: list[str] = []
        for part, following in zip(node.parts, [*node.parts[1:], None], strict=True):
            if (
                isinstance(part, Simple)
                and following
                and node.operator != "&&"
                and _reads_the_level(following)
            ):
                text = self._step(part, self.as_written(part), handled=handled, only_crashes=True)
            else:
                text = self.checked(part, handled=handled)
            steps.append(self._unless_failed(text, handled and bool(steps)))
        return "& ".join(steps)

    def _unless_failed(self, text: str, may_have: bool) -> str:
        return f"(if not defined {_FAILED} ({text}))" if may_have else text

    def _step(self, node: Node, text: str, *, handled: bool, only_crashes: bool = False) -> str:
        checks = [_IF_NEGATIVE] if only_crashes else [_IF_POSITIVE, _IF_NEGATIVE]
        if _passes_the_level_on(node):
            return self._leaving()
        before = self._finishing() if node is self._last or _is_exit(node) else []
        after = [] if handled else [self._ending(node)]
        return "& ".join([*before, _RESET, text + _SET_THE_LEVEL, *checks, *after])

    def _pipe(self, pipe: Chain, handled: bool) -> str:
        """cmd.exe's pipes keep only their last exit code. So the stages run in turn, with files between."""
        steps, source = list[str](), ""
        for stage in pipe.parts:
            target = ""
            if stage is not pipe.parts[-1]:
                file = Simple(pipe.at, [f'"{self._folder}\\pipe-{os.urandom(4).hex()}"'])
                target = self._filler.command(file, self._unsafe)
            ends = "".join(f"{sign}{file} " for sign, file in (("<", source), (">", target)) if file)
            if isinstance(stage, Simple):
                text = self._step(stage, ends + self.as_written(stage), handled=True)
            else:
                text = f"({self.checked(stage, handled=True)}) {ends}".rstrip()
            text += f"& del {source}" if source else ""
            text += f"& (if defined {_FAILED} (type {target}& del {target}))" if target else ""
            text += "" if handled else f"& {self._ending(stage)}"
            steps.append(self._unless_failed(text, handled and bool(steps)))
            source = target
        return "& ".join(steps)

    def _ending(self, node: Node) -> str:
        shown = ""
        # A word stands whole or not at all: a secret that was altered or cut would not be masked.
        for word in node.tokens if isinstance(node, Simple) else ["..."]:
            if len(shown + word) > _LONGEST_SHOWN or not re.fullmatch(r'[\w \t.:/\\{}=,+*@\'"-]+', word):
                shown += "..."
                break
            shown += word.replace('"', "'")
        number = self._line.count("\n", 0, node.at) + 1
        where = f"line {number}: " if "\n" in self._line.strip() else ""
        told = f'>&2 call echo tiercel: {where}"{shown}" failed with exit %^{_FAILED}%'
        return f"(if defined {_FAILED} ({told}& call exit %^{_FAILED}%))"
