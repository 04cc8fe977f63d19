"""Parses a line by the grammar of POSIX sh, and what bash adds to it. Anything else is refused."""

import re
from collections.abc import Container

from tiercel.shell.placeholders import names_in
from tiercel.shell.syntax import (
    ASSIGNMENT,
    BadLine,
    Command,
    Node,
    Pipeline,
    Quoting,
    Redirect,
    Statement,
    Word,
)
from tiercel.shell.words import WordReader

LONGEST_LINE = 128 * 1024 - 1  # Linux takes no longer argument
TOO_LONG = "with a check for each step, it is longer than the limit of 128 KiB. Move it into a script."
_ALONE = r"(?![^ \t\n;&|<>()])"
_OPENER = rf"(?:if|for|select|while|until|case|function|\{{|\[\[){_ALONE}|\("
_CLOSER = rf"(?:then|elif|else|fi|do|done|esac|\}}){_ALONE}|\)|;[;&]"
_REDIRECT = r"[0-9]*(?:<<<|<<-?|>>|[<>]&|<>|>\||[<>](?!\())|&>>?"


def parse(text: str, names: Container[str] = ()) -> list[Statement]:
    """`names` are the placeholders to look for. Raises BadLine."""
    return _Parser(text, names).whole()


class _Parser(WordReader):
    def __init__(self, text: str, names: Container[str], depth: int = 0) -> None:
        super().__init__(text, names, depth)
        self._documents: list[Redirect] = []
        """Here-documents whose lines start after the next line break."""

    def whole(self) -> list[Statement]:
        if "\0" in self.text:
            raise BadLine(self.text.index("\0"), "a command cannot hold a NUL character. Remove it.")
        if len(self.text) > LONGEST_LINE:
            raise BadLine(0, TOO_LONG)
        statements = self._statements()
        if self.peek():
            raise self._unexpected()
        return statements

    def substituted(self) -> list[Statement]:
        outer, self._documents = self._documents, []
        statements = self._statements()
        self._expect(")")
        if self._documents:
            raise BadLine(self.at, "a here-document that starts in $(...) must end there. Move the ).")
        self._documents = outer
        return statements

    def backticked(self, inner: str) -> list[Statement]:
        return _Parser(inner, self.names, self.depth).whole()

    def _unexpected(self, wanted: str = "") -> BadLine:
        found = self.sees(r"[;&|<>]+|[()]|[^ \t\n;&|<>()]{1,40}")
        if not found:
            return BadLine(self.at, f"the line ends too early. Add {wanted or 'a command'}.")
        return BadLine(
            self.at, f'"{found}" is unexpected. Quote it, or add {wanted or "what it needs"} first.'
        )

    def _blanks(self) -> None:
        self.take(r"(?:[ \t]|\\\n)*+(?:#.*)?")

    def _line_breaks(self) -> None:
        self._blanks()
        while self.take(r"\n"):
            waiting, self._documents = self._documents, []
            for redirect in waiting:
                self._read_document(redirect)
            self._blanks()

    def _accept(self, token: str) -> bool:
        self._blanks()
        return bool(self.take(re.escape(token) + ("" if token in "()" else _ALONE)))

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected(f'"{token}"')

    def _needed_word(self) -> Word:
        self._blanks()
        word = self.word()
        if word.end == word.start:
            raise self._unexpected("a word")
        return word

    def _statements(self) -> list[Statement]:
        statements = []
        with self.deeper():
            self._line_breaks()
            while self.peek() and not self.sees(_CLOSER):
                statements.append(statement := self._statement())
                if self.take("&"):
                    statement.ampersand = Node(self.at - 1, self.at)
                elif not (self.take(";(?![;&])") or self.peek() == "\n"):
                    break
                self._line_breaks()
        return statements

    def _block(self, closer: str = "") -> list[Statement]:
        """At least one statement, and then the closer, if one is given."""
        statements = self._statements()
        if not statements:
            raise self._unexpected("a command")
        if closer:
            self._expect(closer)
        return statements

    def _statement(self) -> Statement:
        pipelines, operators = [self._pipeline()], []
        while operator := self.take(r"&&|\|\|"):
            self._line_breaks()
            operators.append(operator)
            pipelines.append(self._pipeline())
        return Statement(pipelines[0].start, pipelines[-1].end, pipelines, operators)

    def _pipeline(self) -> Pipeline:
        pipeline = Pipeline(self.at, self.at)
        while self._accept("!"):
            pipeline.negated = not pipeline.negated
        self.take(rf"time(?:[ \t]+-p)?[ \t]+(?={_OPENER})")
        pipeline.commands.append(self._command())
        while bar := self.take(r"\|(?!\|)&?"):
            pipeline.bars.append(Node(self.at - len(bar), self.at))
            self._line_breaks()
            pipeline.commands.append(self._command())
        pipeline.end = pipeline.commands[-1].end
        return pipeline

    def _command(self) -> Command:
        command = Command(self.at, self.at)
        if self.sees(_CLOSER):
            raise self._unexpected("a command")
        if self.sees(r"\(\(") and (parts := self.arithmetic()) is not None:
            command.keyword, command.words = "((", [Word(command.start, self.at, parts)]
        elif keyword := self.take(_OPENER):
            command.keyword = keyword
            self._compound(command)
        elif self.sees(r"[\w:.+-]+[ \t]*\([ \t]*\)"):
            command.keyword = "function"
            self._compound(command)
        command.end = self.at
        while self._redirect(command) or (not command.keyword and self._simple_word(command)):
            command.end = self.at
        if command.end == command.start:
            raise self._unexpected("a command")
        return command

    def _simple_word(self, command: Command) -> bool:
        assigns = self.sees(ASSIGNMENT)
        word = self.word()
        if assigns and self.at == word.start + len(assigns) and self.take(r"\("):
            self._line_breaks()
            while not self._accept(")"):
                word.parts += [" ", *self._needed_word().parts]
                self._line_breaks()
            word.end = self.at
        if word.end > word.start:
            (command.assignments if assigns and not command.words else command.words).append(word)
        return word.end > word.start

    def _redirect(self, command: Command) -> bool:
        self._blanks()
        start, operator = self.at, self.take(_REDIRECT)
        if not operator:
            return False
        target = self._needed_word()
        command.redirects.append(redirect := Redirect(start, self.at, operator, target))
        if operator.lstrip("0123456789") in ("<<", "<<-"):
            written = self.text[target.start : target.end]
            if "\0" in target.literal or any(name in self.names for name in names_in(written)):
                raise BadLine(start, "a here-document needs a fixed delimiter. Use a word such as EOF.")
            redirect.is_raw = bool(re.search(r"""['"\\]""", written))
            self._documents.append(redirect)
        return True

    def _read_document(self, redirect: Redirect) -> None:
        tabs = r"\t*" if redirect.operator.endswith("-") else ""
        last_line = rf"{tabs}{re.escape(redirect.target.literal)}(?![^\n])"
        start = self.at
        while self.peek() and not self.sees(last_line + r"\n?"):
            self.take(r".*\n?" if redirect.is_raw else r"(?:\\[\s\S]|.)*+\n?")
        end, limit = self.at, self.limit
        self.at, self.limit = start, end
        parts = self.raw(Quoting.DOCUMENT, end) if redirect.is_raw else self.parts(Quoting.DOCUMENT, "")
        self.limit = limit
        redirect.document = Word(start, end, parts)
        redirect.closing = Node(end, end + len(self.take(last_line)))
        self.take(r"\n")

    def _compound(self, command: Command) -> None:
        match command.keyword:
            case "(" | "{":
                command.bodies.append(self._block(")" if command.keyword == "(" else "}"))
            case "if":
                self._if(command)
            case "while" | "until":
                command.conditions.append(self._block("do"))
                command.bodies.append(self._block("done"))
            case "for" | "select":
                self._for(command)
            case "case":
                self._case(command)
            case "function":
                command.words.append(self._needed_word())
                self.take(r"[ \t]*\([ \t]*\)")
                self._line_breaks()
                with self.deeper():
                    body = self._command()
                command.bodies.append(
                    [Statement(body.start, body.end, [Pipeline(body.start, body.end, [body])])]
                )
                self.at = body.end
            case _:
                self._test(command)

    def _if(self, command: Command) -> None:
        while not command.conditions or self._accept("elif"):
            command.conditions.append(self._block("then"))
            command.bodies.append(self._block())
        if self._accept("else"):
            command.bodies.append(self._block())
        self._expect("fi")

    def _for(self, command: Command) -> None:
        self._blanks()
        start = self.at
        if self.sees(r"\(\(") and (parts := self.arithmetic()) is not None:
            command.words.append(Word(start, self.at, parts))
        elif not self.take(rf"\w+{_ALONE}"):
            raise self._unexpected("the name of a variable")
        self._line_breaks()
        if self._accept("in"):
            self._blanks()
            while self.peek() not in ";\n":
                command.words.append(self._needed_word())
                self._blanks()
        self.take(";")
        self._line_breaks()
        self._expect("do")
        command.bodies.append(self._block("done"))

    def _case(self, command: Command) -> None:
        command.words.append(self._needed_word())
        self._line_breaks()
        self._expect("in")
        self._line_breaks()
        while not self._accept("esac"):
            if not self.peek():
                raise self._unexpected('"esac"')
            self._accept("(")
            command.words.append(self._needed_word())
            while self.take(r"(?:[ \t]|\\\n)*\|"):
                command.words.append(self._needed_word())
            self._expect(")")
            command.bodies.append(self._statements())
            if not self.take(";;&|;;|;&"):
                self._expect("esac")
                break
            self._line_breaks()

    def _test(self, command: Command) -> None:
        self._line_breaks()
        while not self._accept("]]"):
            if not self.peek():
                raise self._unexpected('"]]"')
            if not self.take(r"[&|<>()]"):
                command.words.append(self._needed_word())
            self._line_breaks()
