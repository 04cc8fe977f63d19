"""Fills placeholders into one command for cmd.exe, so that each value is text.

A word is read twice: by cmd.exe, and then by the program's C runtime. A value that means something to either
puts its whole word in quotes, so that it does not matter what stands next to it.
"""

import re
from collections.abc import Sequence

from tiercel.shell import nested
from tiercel.shell.cmd_parser import Simple
from tiercel.shell.placeholders import PLACEHOLDER, Values, look_up
from tiercel.shell.syntax import BadLine

_PIECE = rf"{PLACEHOLDER}|%\w[\w()]*%|\^.|."
_PLAIN = r"[\w.:/\\~@+-]*[\w.]"
_PERCENT = "\ufdd0"
"""Stands for a value's "%" until the line is whole. Unicode keeps it for internal use."""
_TAKE_THEIR_LINE_AS_IT_IS = ("echo", "set", "title")
_READ_IT_AGAIN = {"call": "%^", "start": "%"}
_ADVICE = "Pass it as an argument in a list, or set a variable to it in env."


def name_of(command: Simple) -> str:
    """Its first word, in lower case."""
    return "".join(command.tokens[:1]).lower()


def quoted(value: str) -> str:
    """`value` as one word of a line that is still to be `finished`."""
    return value if re.fullmatch(r"[\w.:/\\-]*[\w.-]", value) else _in_quotes(value.replace("%", _PERCENT))


def _in_quotes(text: str) -> str:
    """A quote is doubled, since cmd.exe would take \\" for the end. So are the backslashes before one."""
    return '"{}"'.format(re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""'))


def finished(line: str, *, in_a_file: bool) -> str:
    """A filled line, with each "%" of a value written so that it starts no variable."""
    # Nothing escapes "%" on a command line, so an expansion that is always empty follows it.
    return line.replace(_PERCENT, "%%" if in_a_file else "%%cd:~,%")


class Filler:
    """`unsafe` are the characters that a value cannot have, because cmd.exe will read the text again."""

    def __init__(self, values: Values, arguments: Sequence[str]) -> None:
        self._values = values
        self._arguments = arguments
        self._at = 0

    def command(self, command: Simple, unsafe: str = "", *, in_a_pipe: bool = False) -> str:
        """Its own parentheses are escaped, so that it can stand in a group."""
        self._at, name = command.at, name_of(command)
        unsafe += _READ_IT_AGAIN.get(name, "") + "%" * in_a_pipe
        places = [at for at, token in enumerate(command.tokens) if not token.isspace()]
        words = [re.sub(PLACEHOLDER, "\0", command.tokens[at]).replace('"', "") for at in places]
        for at in nested.code_for_windows_shells(words):
            self.must_be_plain(command.tokens[places[at]], "in code for another shell")
        for at in nested.code_in(words):
            self.must_be_plain(command.tokens[places[at]], "in code for sh", "\\")
        filled = [f"^{token}" if token in "()" else token for token in command.tokens]
        for at in (at for at in places if self._holes(command.tokens[at])):
            word, before = command.tokens[at], "".join(command.tokens[:at])
            is_target = before.rstrip().endswith(("<", ">"))
            if name in _TAKE_THEIR_LINE_AS_IT_IS and not (is_target or in_a_pipe):
                filled[at] = self._escaped(word, unsafe)
                continue
            # After \" or ^" alone, cmd.exe and the program disagree on what is inside quotes.
            if sum(len(found) % 2 for found in re.findall(r'(\\*\^?)"', before)) % 2:
                self.must_be_plain(word, "after an escaped quote")
            is_doubtful = not at or "".join(command.tokens[at + 1 : at + 2]).startswith(("<", ">"))
            filled[at] = self._word(word, unsafe, always_quote=is_doubtful)
        return "".join(filled)

    def head(self, text: str, at: int, unsafe: str) -> str:
        """The start of an `if` or a `for`."""
        self._at = at
        if re.match(r"(?i)for +/f", text):
            self.must_be_plain(text, 'in "for /f"')
        return re.sub(r'(?:"[^"]*"|[^\s"=(),;])+', lambda word: self._word(word[0], unsafe), text)

    def must_be_plain(self, text: str, place: str, unsafe: str = "") -> None:
        """Raise BadLine if a value in this text has a character that a shell could misread."""
        for name in self._holes(text):
            if not re.fullmatch(_PLAIN, self._value(name, unsafe)):
                raise BadLine(
                    self._at, f"{{{name}}} is {place}, where its value cannot be kept as text. {_ADVICE}"
                )

    def _holes(self, text: str) -> list[str]:
        names = (found[1] for found in re.finditer(_PIECE, text))
        return [name for name in names if name and (name == "args" or name in self._values)]

    def _value(self, name: str, unsafe: str = "") -> str:
        value = " ".join(self._arguments) if name == "args" else look_up(name, self._values)
        if found := next((char for char in f"\r\n{_PERCENT}{unsafe}" if char in value), ""):
            what = "a line break" if found.isspace() else f"a {found}"
            raise BadLine(
                self._at, f"{{{name}}} has {what}, which cmd.exe cannot keep as text here. {_ADVICE}"
            )
        return value.replace("%", _PERCENT)

    def _word(self, word: str, unsafe: str, *, always_quote: bool = False) -> str:
        if not (holes := self._holes(word)):
            return word
        if word == "{args}":
            self._value("args", unsafe)
            return " ".join(map(quoted, self._arguments))
        values = {name: self._value(name, unsafe) for name in holes}
        is_plain = all(re.fullmatch(_PLAIN, value) for value in values.values())
        if re.search(r'[\\^"]"|%\{', word.removeprefix('"')):
            self.must_be_plain(word, "next to a % or an escaped quote")
            always_quote = False
        if is_plain and not always_quote:
            return re.sub(_PIECE, lambda found: values.get(found[1], found[0]), word)
        text = ""
        for number, part in enumerate(word.split('"')):
            for found in re.finditer(_PIECE, part):
                is_escape = not number % 2 and found[0].startswith("^")
                text += values.get(found[1], found[0][is_escape:])
        return _in_quotes(text)

    def _escaped(self, word: str, unsafe: str) -> str:
        """For a command of cmd.exe's own, which would keep the quotes."""
        holes, text, in_quotes = self._holes(word), "", False
        if "%{" in word:
            self.must_be_plain(word, "next to a %")
        for found in re.finditer(_PIECE, word):
            if found[1] not in holes:
                in_quotes ^= found[0] == '"' or (in_quotes and found[0] == '^"')
                text += found[0]
            elif in_quotes:
                text += self._value(found[1], f'{unsafe}"')
            else:  # a digit before ">" would name a stream
                text += re.sub(r'[\^&|<>()"]|(?<!\S)\d\Z', r"^\g<0>", self._value(found[1], unsafe))
        return text
