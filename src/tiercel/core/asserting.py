"""Tells a function that checks by asserting from one that found nothing, or forgot its `return`.

It reads bytecode, since the source may be missing, and pytest may have rewritten it.
"""

import dis
import inspect
import re
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType, MethodType

Values = dict[str, list[object]]
"""What each name in a function may stand for."""

_ASSERTS = re.compile(
    r"_*assert.*|raise_for_status|raises|warns|fail|validate|check_(call|output|returncode)"
    r"|(not_)?to_(be|contain|have|match)(_.*)?|wait_for(_.*)?"
)
"""Libraries' functions go by name: their code is full of asserts about other things."""
_ASKS = re.compile(r"(is|has|can)_.*|exists|all|any|isinstance|(starts|ends)with|(full)?match|len|bool")
_MAY_ASK = ("count", "get", "search")
_DROPS_ON_PURPOSE = {"raises", "assertRaises", "assertRaisesRegex", "assert_that"}
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
_ANSWERS = ("COMPARE_OP", "CONTAINS_OP", "IS_OP", "UNARY_NOT", "LOAD_ATTR", "BINARY_SUBSCR", "BINARY_OP")
_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(__file__).parent.parent), "<frozen ")
_NOT_RUN_BY_A_CALL = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def only_asserts(function: object) -> bool:
    """Whether returning None is this function's way to say that all is well."""
    plain = _unwrapped(function)[0]
    return _has_such_a_name(plain) or (isinstance(plain, FunctionType) and _reads_as_a_check(function, {}))


def _has_such_a_name(function: object) -> bool:
    is_a_librarys = isinstance(function, FunctionType) and not _is_own(function)
    return is_a_librarys and bool(_ASSERTS.fullmatch(getattr(function, "__name__", "")))


def _reads_as_a_check(callable_: object, decided: dict[object, bool]) -> bool:
    function, given = _unwrapped(callable_)
    assert isinstance(function, FunctionType)
    if function not in decided:
        decided[function] = False  # in case it calls itself
        if not function.__code__.co_flags & _NOT_RUN_BY_A_CALL:
            decided[function] = _body_checks(function, _values(function, given), decided)
    return decided[function]


def _body_checks(function: FunctionType, values: Values, decided: dict[object, bool]) -> bool:
    steps = _steps(function)
    callees = dict(_callees(steps))

    def helpers(call: int) -> list[object]:
        found = values.get(callees[call], ())
        return [one for one in found if _is_own(_unwrapped(one)[0], function.__code__.co_filename)]

    def is_a_check(call: int) -> bool:
        if own := helpers(call):
            return all(_reads_as_a_check(one, decided) for one in own)
        aliased = (_unwrapped(one)[0] for one in values.get(callees[call], ()))
        return bool(_ASSERTS.fullmatch(callees[call])) or any(map(_has_such_a_name, aliased))

    def is_an_answer(at: int) -> bool:
        """A call made for its effect may return something too, so some count only at the end."""
        if at not in callees:
            return steps[at].opname in _ANSWERS
        is_last = _returns_none(steps, at + 2)
        if own := helpers(at):
            return (
                is_last and not is_a_check(at) and any(_returned(_steps(_unwrapped(one)[0])) for one in own)
            )
        return bool(_ASKS.fullmatch(callees[at])) or (is_last and callees[at] in _MAY_ASK)

    if not all(at in callees and is_a_check(at) for at in _returned(steps)):
        return False
    dropped = [at for at, step in enumerate(steps[1:]) if step.opname == "POP_TOP"]
    if _DROPS_ON_PURPOSE.isdisjoint(callees.values()) and any(map(is_an_answer, dropped)):
        return False
    return (
        any(step.opname == "RAISE_VARARGS" and step.arg for step in steps)
        or any(map(is_a_check, callees))
        or any(_runs_and_checks(function, callees[at], values) for at in dropped if at in callees)
    )


def _runs_and_checks(function: FunctionType, callee: str, values: Values) -> bool:
    """`subprocess.run(..., check=True)`, or `cli.run(...)`, which pytest's mark shows to be a check."""
    constants = function.__code__.co_consts
    keywords = (one for one in constants if isinstance(one, tuple))
    codes = (getattr(one, "__code__", None) for one in values.get(callee, ()))
    return callee == "run" and (
        (any("check" in names for names in keywords) and not any(one is False for one in constants))
        or any(code and "__tracebackhide__" in code.co_varnames for code in codes)
    )


def _unwrapped(function: object) -> tuple[object, Values]:
    """The plain function behind a partial, a method or a callable object, and its given arguments."""
    positional: list[object] = []
    named: dict[str, object] = {}
    while not isinstance(function, FunctionType):
        if isinstance(function, partial):
            positional[:0], named, function = function.args, function.keywords | named, function.func
        elif isinstance(function, MethodType):
            positional[:0], function = [function.__self__], function.__func__
        elif isinstance(call := inspect.getattr_static(type(function), "__call__", None), FunctionType):
            positional[:0], function = [function], call
        else:
            return function, {}
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
    given = defaults | (function.__kwdefaults__ or {}) | dict(zip(names, positional, strict=False)) | named
    return function, {name: [value] for name, value in given.items()}


def _is_own(function: object, callers_file: str = "") -> bool:
    """Whether it is the project's, and not a library's."""
    if not isinstance(function, FunctionType):
        return False
    file = function.__code__.co_filename
    return file == callers_file or not (
        file.startswith(_LIBRARIES) or re.search(r"\b(site|dist)-packages\b", file)
    )


def _values(function: FunctionType, given: Values) -> Values:
    """From its arguments, closure and globals, and their attributes. None of the user's code is run."""
    names = function.__code__.co_names
    values = given | {name: [function.__globals__[name]] for name in names if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = [cell.cell_contents]
    owners = {id(one): one for found in values.values() for one in found}
    for _ in range(3):
        reached = {}
        for owner in owners.values():
            for name in names:
                if (value := inspect.getattr_static(owner, name, None)) is None:
                    continue
                reached[id(value)] = value
                if isinstance(value, staticmethod):
                    value = value.__func__
                elif isinstance(value, classmethod):
                    value = MethodType(value.__func__, owner)
                elif (
                    isinstance(value, FunctionType)
                    and inspect.getattr_static(type(owner), name, None) is value
                ):
                    value = MethodType(value, owner)
                values.setdefault(name, []).append(value)
        owners = reached
    return values


def _steps(function: object) -> list[dis.Instruction]:
    assert isinstance(function, FunctionType)
    return [step for step in dis.get_instructions(function) if step.opname not in ("EXTENDED_ARG", "NOP")]


def _returns_none(steps: Sequence[dis.Instruction], at: int) -> bool:
    names = [step.opname for step in steps[at : at + 2]]
    is_constant = names[:1] == ["RETURN_CONST"] or names == ["LOAD_CONST", "RETURN_VALUE"]
    return is_constant and steps[at].argval is None


def _returned(steps: Sequence[dis.Instruction]) -> list[int]:
    """The steps that make a value other than None to return; -1 where several may."""
    return [
        -1 if step.opname == "RETURN_CONST" or step.is_jump_target else at - 1
        for at, step in enumerate(steps)
        if (step.opname == "RETURN_CONST" and step.argval is not None)
        or (step.opname == "RETURN_VALUE" and (step.is_jump_target or not _returns_none(steps, at - 1)))
    ]


def _callees(steps: Sequence[dis.Instruction]) -> Iterator[tuple[int, str]]:
    """Each call, with the last name that was loaded into the two stack slots that it calls from."""
    depth, after_jumps = 0, dict[int, int]()
    loaded: dict[int, tuple[int, str]] = {}
    for at, step in enumerate(steps):
        depth = after_jumps.get(step.offset, depth)
        if step.opcode in dis.hasjrel:
            after_jumps[step.argval] = depth + dis.stack_effect(step.opcode, step.arg, jump=True)
        depth += dis.stack_effect(step.opcode, step.arg, jump=False)
        if step.opname in _CALLS:
            yield at, max(loaded.get(slot, (-1, "")) for slot in (depth, depth + 1))[1]
            loaded[depth] = at, ""
        elif step.opname.startswith(("LOAD_", "STORE_FAST_LOAD")):
            name = "" if step.opcode in dis.hasconst else step.argval
            loaded[depth] = at, str(name[-1] if isinstance(name, tuple) else name)
