"""Refuses the ways to write a check that can never fail, such as `assert ui.find("#saved")`."""

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    import ast

F = TypeVar("F", bound=Callable[..., object])

__tracebackhide__ = True


class NoCheck:
    """What is true whatever the product does. `assert` and `eventually` refuse it.

    Elsewhere it is true, so that `parent or ui` goes on working.
    """

    def _why_no_check(self) -> str:
        """The error's message, or "" while its truth does mean something."""
        raise NotImplementedError

    def __bool__(self) -> bool:
        if (why := self._why_no_check()) and _is_asserting(sys._getframe(1)):
            raise TypeError(why)
        return True


def _is_asserting(frame: FrameType) -> bool:
    import ast

    if frame.f_code.co_name == "assertTrue":
        return True
    for node in _asserts_in(frame.f_code.co_filename):
        if node.lineno <= frame.f_lineno <= (node.end_lineno or 0):
            outer = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
            inner = (one for part in outer for one in ast.walk(part))
            return not any(isinstance(one, ast.BoolOp | ast.IfExp) for one in inner)
    return False


@lru_cache(maxsize=64)
def _asserts_in(file: str) -> list["ast.Assert"]:
    import ast
    import linecache

    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):  # it was edited since it was loaded
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.Assert)]


class _Uncalled(partial[Any]):
    def __repr__(self) -> str:
        return self.func.__name__  # as pytest shows any other method

    def __bool__(self) -> bool:
        raise TypeError(
            f"{self.func.__name__} is a method, so it is always true. Call it: {self.func.__name__}()."
        )


class _MustBeCalled:
    def __init__(self, method: Callable[..., object]) -> None:
        self._method = method

    def __get__(self, instance: object, _: object = None) -> object:
        return self._method if instance is None else _Uncalled(self._method, instance)


def must_be_called(method: F) -> F:
    """Decorate a method that users may take for a property, as in `assert locator.is_visible`."""
    return cast(F, _MustBeCalled(method))


def is_dropped(caller: FrameType) -> bool:
    """Whether the result of this frame's running call, or an attribute of it, is a statement on its own."""
    from opcode import opname

    start = caller.f_lasti + 2
    following = (opname[one] for one in caller.f_code.co_code[start : start + 128 : 2])
    skipped = ("CACHE", "EXTENDED_ARG", "LOAD_ATTR")
    return next((name for name in following if name not in skipped), "") == "POP_TOP"


def refuse_if_always_true(value: object) -> None:
    """For what a condition returned."""
    from inspect import isroutine

    if isinstance(value, NoCheck) and (why := value._why_no_check()):
        raise TypeError(why)
    if isroutine(value) or isinstance(value, partial):
        raise TypeError("eventually() got a function from its condition, which is always true. Call it.")
    if hasattr(value, "__await__") or hasattr(value, "gi_frame") or isinstance(value, map | filter | zip):
        getattr(value, "close", str)()
        raise TypeError("eventually() got a coroutine or an iterator, which is true without having run.")
