"""What a line says about its own failures: which it expects, and which it would lose."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from tiercel.shell.nested import PRINTING
from tiercel.shell.parser import parse
from tiercel.shell.syntax import (
    JUMPS,
    LOOPS,
    BadLine,
    Command,
    Expansion,
    Pipeline,
    Statement,
    Substitution,
    Word,
    commands_in,
)

_TESTS = {"test", "[", "[[", "(("}
_YES_OR_NO = {*_TESTS, "grep", "egrep", "fgrep", "rg", "pgrep", "cmp", "diff"}
"""They answer with 0 or 1. Any other exit code is an error."""
_QUESTIONS = {*_YES_OR_NO, "jq", "read", "which", "type"}
_FILTERS = {"tee", "cat", "head", "tail", "sed", "sort", "uniq", "tr", "cut", "ts", "gzip"}
_STATUS = r"\$\{?(?:\?|PIPESTATUS)"


def is_question(command: Command) -> bool:
    """Its exit code is an answer, such as "no match", and seldom an error."""
    words = [word.literal for word in command.words[:2]]
    return posixpath.basename(command.name) in _QUESTIONS or words == ["command", "-v"]


def error_codes(command: Command) -> str:
    """A `case` pattern of the exit codes that do not mean "no": an error, a missing program or a signal."""
    name, words = posixpath.basename(command.name), [word.literal for word in command.words]
    looks_up = name in ("type", "hash") or words[:2] in (["command", "-v"], ["command", "-V"])
    if command.keyword or looks_up or name == "wait":
        return ""  # for these, 127 is an answer
    allows_missing_files = name.endswith("grep") and any(
        re.match(r"-[a-zA-Z]*s|--no-m", one) for one in words
    )
    return "[2-9]|??*" if name in _YES_OR_NO and not allows_missing_files else "12[679]|1[3-5]?"


def exit_trap(command: Command) -> Word | None:
    """The code that a command such as `trap cleanup EXIT` sets."""
    words = [word for word in command.words[1:] if word.literal != "--"] if command.name == "trap" else []
    is_for_exit = any(word.literal.upper() in ("EXIT", "0") for word in words[1:])
    return words[0] if is_for_exit and not re.fullmatch(r"-.*|\d*", words[0].literal) else None


def reads_status(command: Command, line: str) -> bool:
    """It looks at `$?` before it runs anything else."""
    for part in (part for word in command.all_words() for part in word.nested()):
        if isinstance(part, Expansion) and re.compile(_STATUS).match(line, part.start):
            return True
        if isinstance(part, Substitution) and _starts_by_reading(part.body, part.inner or line):
            return True
    first = command.conditions or (command.bodies if command.keyword in ("{", "(") else [])
    return bool(first) and _starts_by_reading(first[0], line)


def _starts_by_reading(statements: list[Statement], line: str) -> bool:
    return bool(statements) and reads_status(statements[0].pipelines[0].commands[0], line)


def is_handled_by(following: Statement, line: str) -> bool:
    """The statement keeps or tests the exit code of the one before it. Only to print that handles nothing."""
    command = following.pipelines[0].commands[0]
    to_a_file = any(not redirect.operator.endswith("&") for redirect in command.redirects)
    return reads_status(command, line) and (command.name not in PRINTING or to_a_file)


def needs_its_stages(pipeline: Pipeline, line: str, *, is_checked: bool) -> bool:
    """Any stage's failure is the pipe's. In a condition, only if the last has no answer of its own."""
    if re.compile(r"[\s;]*[^\n;]*PIPESTATUS").match(line, pipeline.end):
        return False
    return is_checked or posixpath.basename(pipeline.commands[-1].name) in _FILTERS


def _jump(statement: Statement) -> Command:
    command = statement.pipelines[-1].commands[-1]
    while command.keyword == "{":
        command = command.bodies[0][-1].pipelines[0].commands[0]
    return command


def _complains(jump: Command) -> bool:
    return len(jump.words) == 2 and bool(re.fullmatch(r"[1-9][0-9]*", jump.words[1].literal))


def _only_asks(statement: Statement) -> bool:
    return all(is_question(pipeline.commands[-1]) for pipeline in statement.pipelines[:-1])


def is_guard(statement: Statement) -> bool:
    """Such as `grep -q error log && exit 1` or `ready && break`, which are short for an `if`."""
    jump = _jump(statement)
    if set(statement.operators) != {"&&"} or jump.name not in JUMPS:
        return False
    return jump.name == "break" or _complains(jump) or _only_asks(statement)


def is_well_if_not_taken(guard: Statement) -> bool:
    """Unlike `pytest && break`, which must still fail its loop if it is the last thing that ran."""
    jump = _jump(guard)
    return _only_asks(guard) if jump.name in ("break", "continue") else _complains(jump)


def complains(statement: Statement) -> bool:
    """It ends in something like `exit 1`."""
    jump = _jump(statement)
    return jump.name in ("exit", "return") and _complains(jump)


def assertion_in(command: Command, number: int) -> Statement | None:
    """X, if that condition is as in `if ! X; then exit 1; fi`, which says the same as `X || exit 1`."""
    statement, *more = command.conditions[number]
    if command.keyword != "if" or more or statement.operators:
        return None
    pipeline = statement.pipelines[0]
    has_else = number + 1 == len(command.conditions) < len(command.bodies)
    branch = number + (not pipeline.negated)
    if not (pipeline.negated or has_else) or not complains(command.bodies[branch][-1]):
        return None
    return replace(statement, pipelines=[replace(pipeline, negated=False)])


def sets_errexit(statement: Statement) -> bool | None:
    """True for `set -e`, False for `set +e`, and otherwise None."""
    command = statement.pipelines[0].commands[0]
    options = " ".join(word.literal for word in command.words).partition(" -- ")[0]
    found = re.search(r" ([-+])(?:[a-zA-Z]*e|[a-zA-Z]*o errexit)", options) if command.name == "set" else None
    return found[1] == "-" if found else None


def killed_by(statement: Statement, line: str) -> set[str]:
    """The variables with the pids that it stops, and "*" if it finds its jobs in another way."""
    if statement.pipelines[0].commands[0].keyword == "function":
        return set()
    kills = (one for one in commands_in([statement]) if one.name in ("kill", "pkill", "killall"))
    real = (one for one in kills if all(word.literal != "-0" for word in one.words))
    return {name for command in real for name in _variables(command, line) or {"*"}}


def waits_for_killed(command: Command, killed: frozenset[str], line: str) -> bool:
    """How a job ends after `kill` says nothing about it."""
    if command.name != "wait" or not killed:
        return False
    return "*" in killed or _variables(command, line) <= killed


def _variables(command: Command, line: str) -> set[str]:
    return set(re.findall(r"\$\{?(\w+|!)", line[command.start : command.end]))


def named_in_traps(statements: list[Statement]) -> set[str]:
    """Functions that clean up must get to their end, whatever fails in them."""
    names = set()
    for command in commands_in(statements):
        for word in command.words[1:] if command.name == "trap" else ():
            with suppress(BadLine):
                names |= {one.name for one in commands_in(parse(word.literal.replace("\0", "x")))}
    return names


def breaks_out(command: Command, loops: int = 0) -> bool:
    """It has a `break` or `continue` for a loop around it."""
    if command.name in ("break", "continue"):
        level = command.words[1].literal if command.words[1:] else "1"
        return not re.fullmatch(r"[0-9]{1,2}", level) or int(level) > loops
    statements = (statement for inner in (*command.conditions, *command.bodies) for statement in inner)
    inside = (
        one for statement in statements for pipeline in statement.pipelines for one in pipeline.commands
    )
    return any(breaks_out(one, loops + (command.keyword in LOOPS)) for one in inside)


def can_run_first(command: Command, substitution: Substitution, conditions: Sequence[str], line: str) -> bool:
    """The substitution means the same before its command as in it, and its failure is no answer."""
    text = line[substitution.start : substitution.end]
    if text[0] in "<>" or not substitution.body or any(one.endswith("?") for one in conditions):
        return False
    if reads_status(command, line):
        return False
    if command.name in _TESTS and is_question(substitution.body[-1].pipelines[-1].commands[-1]):
        return False
    if substitution.start >= command.end:  # in a here-document, whose lines must stay where they are
        return "\n" not in text
    if command.keyword in ("[[", "((") or line.startswith("for ((", command.start):
        return not re.search(r"&&|\|\||;", line[command.start : substitution.start])
    if command.keyword:
        is_a_pattern = command.keyword == "case" and substitution.start >= command.words[0].end
        return not is_a_pattern and all(one.operator in (">", ">>") for one in command.redirects)
    # An assignment sees those before it.
    is_assigned = any(substitution.start < word.end for word in command.assignments)
    earlier = (
        word.literal.partition("=")[0] for word in command.assignments if word.end <= substitution.start
    )
    return not (is_assigned and any(name == "PATH" or name in text + "".join(conditions) for name in earlier))
