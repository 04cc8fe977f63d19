"""Fills placeholders into a shell line, so that each value is text wherever it stands.

A value is assigned to a variable before the line starts, and the line only refers to it. A shell does not
read a variable's value as code, so even a line that we misread cannot run one. A value is written into the
line itself only if it has no character that means anything to a shell.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from tiercel.shell import nested
from tiercel.shell.parser import parse
from tiercel.shell.placeholders import PLACEHOLDER, Values, look_up
from tiercel.shell.syntax import (
    ASSIGNMENT,
    BadLine,
    Command,
    Edits,
    Expansion,
    Hole,
    Part,
    Quoting,
    Redirect,
    Statement,
    Substitution,
    Word,
    in_backticks,
    single_quoted,
)

_PLAIN = r"[\w@%+=:,./-]+"
_COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_UNCHECKABLE = "in code for another shell that Tiercel cannot check"
_STAND_IN = "(\ufdd0[0-9]+\ufdd1)"
"""Stands for an expansion while the code around it is filled. Unicode keeps these two for internal use."""
_stand_ins = count()


class Filler:
    """Fills lines for one shell. Its `assignments` must run before them."""

    def __init__(self, values: Values, arguments: Sequence[str]) -> None:
        self._values = values
        self._arguments = arguments
        self.names = ChainMap({"args": ""}, values)  # type: ignore[arg-type]
        self.placed_arguments = False
        self._variables: dict[tuple[str, str], str] = {}

    def fill(self, line: str) -> str:
        """The line with its placeholders filled. Raises BadLine if a value could not stay text."""
        return self._filled(line, parse(line, self.names))

    def fill_plainly(self, line: str) -> str:
        """Fill a line that cannot be parsed, which is safe only with values that no shell could misread."""

        def replace(found: re.Match[str]) -> str:
            hole = Hole(*found.span(), found[1], Quoting.BARE)
            return self._plain(hole, _UNCHECKABLE) if hole.name in self.names else found[0]

        return re.sub(PLACEHOLDER, replace, line)

    def assignments(self) -> str:
        """They take no line of their own, so that the shell's errors name the right one."""
        text = "".join(f"{name}={single_quoted(value)}; " for (_, value), name in self._variables.items())
        if "\n" not in text:
            return text
        define = "_tiercel_nl=$(printf '\\nx'); _tiercel_nl=${_tiercel_nl%x}; "
        return define + text.replace("\n", "'\"$_tiercel_nl\"'")

    def shown(self, text: str) -> str:
        """Filled text, with placeholders in place of our variables again."""
        names = {variable: f"{{{name}}}" for (name, _), variable in self._variables.items()}
        return re.sub(r'("?)\$\{(_tiercel_[0-9]+)\}\1', lambda found: names.get(found[2], found[0]), text)

    def _reference(self, name: str, value: str) -> str:
        variable = self._variables.setdefault((name, value), f"_tiercel_{len(self._variables) + 1}")
        return f"${{{variable}}}"

    def _value(self, hole: Hole) -> str:
        self.placed_arguments |= hole.name == "args"
        return " ".join(self._arguments) if hole.name == "args" else look_up(hole.name, self._values)

    def _filled(self, line: str, statements: list[Statement]) -> str:
        self._statements(edits := Edits(line), statements)
        return edits.applied()

    def _statements(self, edits: Edits, statements: list[Statement]) -> None:
        for pipeline in (pipeline for statement in statements for pipeline in statement.pipelines):
            runs_input = [nested.runs_its_input(_literals(edits, command)) for command in pipeline.commands]
            for at, command in enumerate(pipeline.commands):
                feeds_a_shell = any(runs_input[at + 1 : at + 2])
                if feeds_a_shell and command.name in nested.PRINTING:
                    self._must_be_plain(command.words, "in text that is piped to a shell")
                self._words(edits, command)
                for redirect in command.redirects:
                    self._redirect(
                        edits, redirect, runs_input[at] or (feeds_a_shell and command.name == "cat")
                    )
                for inner in (*command.conditions, *command.bodies):
                    self._statements(edits, inner)

    def _words(self, edits: Edits, command: Command) -> None:
        for word in _arithmetic_words(command):
            for hole in _holes(word):
                self._number(hole)
        code = [command.words[at] for at in nested.code_in(_literals(edits, command))]
        if not self._code(edits, code, same_shell=command.name in nested.SAME_SHELL):
            code = []
        for word in command.assignments:
            self._parts(edits, word.parts, splits=edits.of(word).endswith(")") and "=(" in edits.of(word))
        for at, word in enumerate(command.words):
            if code and code[0].start <= word.start <= code[-1].start:
                continue
            if not command.keyword and (plain := self._as_plain_word(edits, word, is_first=not at)):
                edits.replace(word, plain)
            else:
                is_one = command.keyword in ("case", "[[") or re.match(ASSIGNMENT, edits.of(word))
                self._parts(edits, word.parts, splits=not is_one)

    def _as_plain_word(self, edits: Edits, word: Word, *, is_first: bool) -> str:
        """The filled word, if no shell could read it as anything else: a keyword, an assignment, `2>`."""
        holes = _holes(word)
        if not holes or not re.fullmatch(r"[\w@%+=:,./{}-]+", edits.of(word)):
            return ""
        text = "".join(self._value(part) if isinstance(part, Hole) else str(part) for part in word.parts)
        is_doubtful = (is_first and not text.startswith("/")) or edits.text.startswith(("<", ">"), word.end)
        return text if re.fullmatch(_PLAIN, text) and not is_doubtful else ""

    def _parts(self, edits: Edits, parts: Sequence[Part], *, splits: bool = False) -> None:
        """`splits` says that `{args}` may become several words here."""
        for part in parts:
            if isinstance(part, Hole):
                edits.replace(part, self._text_for(part, edits.of(part), splits))
            elif isinstance(part, Expansion):
                self._parts(edits, part.parts, splits=splits)
            elif isinstance(part, Substitution) and part.inner is None:
                self._statements(edits, part.body)
            elif isinstance(part, Substitution) and part.inner:
                try:
                    inner = self._filled(part.inner, part.body)
                except BadLine as error:
                    raise BadLine(part.start, str(error)) from None
                if inner != part.inner:
                    edits.replace(part, in_backticks(inner))

    def _text_for(self, hole: Hole, written: str, splits: bool) -> str:
        if hole.quoting is Quoting.ARITHMETIC:
            return self._number(hole)
        if hole.quoting is Quoting.ESCAPES:
            return self._plain(hole, hole.quoting.value)
        if hole.quoting is Quoting.BARE and hole.name == "args" and splits:
            self.placed_arguments = True
            words = (f'"{self._reference("args", argument)}"' for argument in self._arguments)
            return " ".join(words) or "${_tiercel_no_args-}"
        reference = self._reference(hole.name, self._value(hole))
        if hole.quoting is Quoting.BARE:
            return f'"{reference}"'
        if hole.quoting is Quoting.SINGLE:
            return f"'\"{reference}\"'"
        return f"\\\\{reference}" if written.startswith("\\") else reference

    def _number(self, hole: Hole) -> str:
        value = self._value(hole)
        if not re.fullmatch(r"-?[0-9]+", value):
            raise BadLine(
                hole.start,
                f"{{{hole.name}}} is in arithmetic, where a shell runs anything but a whole number as code. "
                "Move it out of the arithmetic.",
            )
        return f"({value})" if value.startswith("-") else value

    def _plain(self, hole: Hole, place: str) -> str:
        value = self._value(hole)
        if not re.fullmatch(_PLAIN, value):
            raise BadLine(
                hole.start,
                f"{{{hole.name}}} is {place}, where its value cannot be kept as text. "
                'Pass it as an argument, or set a variable to it in env and write "$NAME".',
            )
        return value

    def _must_be_plain(self, words: Sequence[Word], place: str) -> None:
        for hole in (hole for word in words for hole in _holes(word)):
            self._plain(hole, place)

    def _redirect(self, edits: Edits, redirect: Redirect, is_code: bool) -> None:
        document = redirect.document
        if not document:
            if not (is_code and redirect.operator == "<<<" and self._code(edits, [redirect.target])):
                self._parts(edits, redirect.target.parts)
            return
        tabs = redirect.operator.endswith("-")
        text = self._recoded(edits, [document], _in_document, str, strips_tabs=tabs) if is_code else None
        if text is None and redirect.is_raw and _holes(document):
            text = "".join(
                self._text_for(part, "", False) if isinstance(part, Hole) else _in_document(str(part))
                for part in document.parts
            )
        if text is None:
            self._parts(edits, document.parts)
            return
        edits.replace(document, text)
        if redirect.is_raw and redirect.closing:  # only an unquoted delimiter lets our variables expand
            delimiter = next(word for number in count() if (word := f"TIERCEL_END_{number}") not in text)
            edits.replace(redirect.target, delimiter)
            if redirect.closing.start < len(edits.text):
                edits.replace(redirect.closing, delimiter)

    def _code(self, edits: Edits, words: Sequence[Word], *, same_shell: bool = False) -> bool:
        """Fill words that a shell will read as a line. False if they are to be filled like any others."""
        if len(words) == 1 and words[0].literal == "\0" and not same_shell:
            return False  # as in `sh -c {input}`, which asks for the value itself to be run
        values = (self._value(hole) for word in words for hole in _holes(word))
        if len(words) > 1 and not same_shell and all(re.fullmatch(_PLAIN, value) for value in values):
            return False  # the shell at the other end of ssh need not be sh
        text = self._recoded(edits, words, single_quoted, '"{}"'.format, same_shell=same_shell)
        if text is not None:
            for word in words:
                edits.replace(word, text if word is words[0] else "")
        return text is not None

    def _recoded(
        self,
        edits: Edits,
        words: Sequence[Word],
        quote_text: Callable[[str], str],
        quote_expansion: Callable[[str], str],
        *,
        same_shell: bool = False,
        strips_tabs: bool = False,
    ) -> str | None:
        """Take the quotes off code, fill it as a line of its own, and quote it again."""
        if not any(map(_holes, words)):
            return None
        expansions: dict[str, str] = {}

        def decoded(part: Part) -> str:
            if isinstance(part, str | Hole):
                return part if isinstance(part, str) else f"{{{part.name}}}"
            self._parts(own := edits.afresh(), [part])
            quote = quote_expansion if isinstance(part, Expansion) and part.quoted else str
            expansions[stand_in := f"\ufdd0{next(_stand_ins)}\ufdd1"] = quote(own.applied(part))
            return stand_in

        code = " ".join("".join(map(decoded, word.parts)) for word in words)
        inner = self if same_shell else Filler(self._values, self._arguments)
        try:
            filled = inner.fill(re.sub(r"(?m)^\t+", "", code) if strips_tabs else code)
        except BadLine:
            self._must_be_plain(words, _UNCHECKABLE)
            return None
        self.placed_arguments |= inner.placed_arguments
        first = "" if same_shell else inner.assignments()
        pieces = (
            expansions.get(piece) or quote_text(piece) for piece in re.split(_STAND_IN, filled) if piece
        )
        return (first and quote_expansion(self._reference("...", first))) + (
            "".join(pieces) or quote_text("")
        )


def _literals(edits: Edits, command: Command) -> list[str]:
    words = [] if command.keyword else command.words
    return ["sh" if re.match(r'"?\$\{?(?:SHELL|BASH)\b', edits.of(word)) else word.literal for word in words]


def _holes(word: Word) -> list[Hole]:
    return [part for part in word.nested() if isinstance(part, Hole)]


def _in_document(text: str) -> str:
    return re.sub(r"[\\$`]", r"\\\g<0>", text)


def _arithmetic_words(command: Command) -> Iterator[Word]:
    """Those that bash evaluates although they do not look like arithmetic."""
    if command.name == "let":
        yield from command.words
    for at, word in enumerate(command.words):
        if command.keyword == "[[" and word.literal in _COMPARISONS:
            yield from command.words[max(at - 1, 0) : at + 2]
    for word in command.assignments:
        if re.match(r"\w+\[[^\]]*\0", word.literal):
            yield Word(word.start, word.end, word.parts[: word.parts.index("]")])
