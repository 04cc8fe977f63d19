"""Finds the test's own lines in a stack, and reads them."""

import ast
import linecache
import os
import sysconfig
from functools import lru_cache
from pathlib import Path
from traceback import walk_tb

from tiercel.core.files import shown
from tiercel.ui.state.history import Callers
from tiercel.ui.trace.format import SourceLine

_MOST_LINES = 8
_LONGEST_STATEMENT = 6
_PACKAGES = {"site-packages", "dist-packages"}
_RUNNERS = {"_pytest", "pytest", "pluggy", "xdist", "execnet", "anyio", "pytest_asyncio", "pytest_bdd"}
_OURS, _PYTHONS = str(Path(__file__).parents[2]) + os.sep, sysconfig.get_path("stdlib") + os.sep


def is_the_users(file: str) -> bool:
    """Whether it is neither Tiercel's, Python's nor pytest's. An installed package may hold page objects."""
    parts = file.split(os.sep)
    if file.startswith((_OURS, "<frozen")):
        return False
    if _PACKAGES.intersection(parts):
        return not _RUNNERS.intersection(parts)
    return not file.startswith(_PYTHONS)


def callers_of(error: BaseException) -> Callers:
    """Where it was raised."""
    return [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)][::-1]


def lines(callers: Callers, test_file: str) -> tuple[SourceLine, ...]:
    """From the outside in, without the decorators around the test. They are not masked."""
    own = [(code, line) for code, line in reversed(callers) if line and is_the_users(code.co_filename)]
    own = own[next((at for at, (code, _) in enumerate(own) if code.co_filename == test_file), 0) :]
    del own[1 : 1 - _MOST_LINES]
    return tuple(
        SourceLine(shown(code.co_filename), line, code.co_name, _statement(code.co_filename, line))
        for code, line in own
    )


@lru_cache(maxsize=32)
def _nodes(file: str) -> list[ast.stmt | ast.ExceptHandler]:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return []
    return [one for one in ast.walk(tree) if isinstance(one, ast.stmt | ast.ExceptHandler)]


def _around(file: str, line: int) -> list[ast.stmt | ast.ExceptHandler]:
    """From the outside in."""
    return [one for one in _nodes(file) if one.lineno <= line <= (one.end_lineno or 0)]


@lru_cache(maxsize=1024)
def _statement(file: str, line: int) -> str:
    """A short statement is shown whole: one line of it may be only a bracket."""
    first = last = line
    for node in _around(file, line)[-1:]:
        if not hasattr(node, "body") and (node.end_lineno or line) - node.lineno < _LONGEST_STATEMENT:
            first, last = node.lineno, node.end_lineno or line
    return " ".join(linecache.getline(file, one).strip() for one in range(first, last + 1))


def may_go_on(error: BaseException) -> bool:
    """Whether the code that is handling it will raise it again, as a `finally` does."""
    if not error.__traceback__:
        return False
    frame = error.__traceback__.tb_frame
    return is_the_users(frame.f_code.co_filename) and _raises_again(frame.f_code.co_filename, frame.f_lineno)


@lru_cache(maxsize=1024)
def _raises_again(file: str, line: int) -> bool:
    handlers = [one for one in _around(file, line) if isinstance(one, ast.ExceptHandler)]
    return not handlers or any(isinstance(one, ast.Raise) for one in ast.walk(handlers[-1]))
