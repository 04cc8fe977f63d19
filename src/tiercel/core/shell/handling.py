"""The ways in which a line shows that it expects a step to fail, beyond `||`, `if` and `!`."""

import os
import re

from tiercel.core.shell.syntax import Command, Expansion, Statement

_TESTS = {"test", "[", "[[", "(("}
_QUESTIONS = {*_TESTS, "grep", "egrep", "fgrep", "rg", "pgrep", "cmp", "diff", "jq", "read", "which", "type"}


def is_test(command: Command) -> bool:
    return command.name in _TESTS


def is_question(command: Command) -> bool:
    """Its exit code is an answer, such as "no match", and seldom an error."""
    words = [word.literal for word in command.words[:2]]
    return os.path.basename(command.name) in _QUESTIONS or words == ["command", "-v"]


def reads_status(command: Command, line: str, pattern: str = r"\$\{?(?:\?|PIPESTATUS)") -> bool:
    """It looks at `$?` before it runs anything else."""
    for part in (part for word in command.all_words() for part in word.nested()):
        if isinstance(part, Expansion) and re.search(pattern, line[part.start : part.end]):
            return True
    if command.keyword == "((":
        return bool(re.search(pattern, line[command.start : command.end]))
    first = command.conditions or (command.bodies if command.keyword in ("{", "(") else [])
    return bool(first) and reads_status(first[0][0].pipelines[0].commands[0], line, pattern)


def is_handled_by(following: Statement, line: str) -> bool:
    """The statement keeps or tests the exit code of the one before it. Only to print that handles nothing."""
    command = following.pipelines[0].commands[0]
    to_a_file = any(not redirect.operator.endswith("&") for redirect in command.redirects)
    return reads_status(command, line) and (command.name not in ("echo", "printf") or to_a_file)


def is_guard(statement: Statement) -> bool:
    """Such as `grep -q error log && exit 1` or `ready && break`, which are short for an `if`."""
    if set(statement.operators) != {"&&"}:
        return False
    jump = statement.pipelines[-1].commands[-1]
    while jump.keyword == "{":
        jump = jump.bodies[0][-1].pipelines[0].commands[0]
    if jump.name not in ("exit", "return", "break", "continue"):
        return False
    complains = len(jump.words) == 2 and re.fullmatch(r"[1-9][0-9]*", jump.words[1].literal)
    asks = all(is_question(pipeline.commands[-1]) for pipeline in statement.pipelines[:-1])
    return jump.name in ("break", "continue") or bool(complains) or asks
