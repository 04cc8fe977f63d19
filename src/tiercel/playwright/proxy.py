"""The base of the layer's classes. It converts arguments, results and errors for every call."""

import inspect
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from functools import wraps
from opcode import opname
from typing import Any, ClassVar

from tiercel.core.errors import Unproven, UsageError
from tiercel.playwright.errors import Error, MissingCall, TimeoutError
from tiercel.playwright.run import RUN
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.errors import UiError, UiTimeout

__tracebackhide__ = True

WRAPPERS: dict[type, Callable[[Any], object]] = {}
"""For each class of `ui`, what makes its proxy. This lets proxies return each other without importing."""
_NO_TIMEOUT = "24h"
_NO_WAIT = "no_wait_after"
"""Playwright accepts it everywhere, but it has an effect only on the methods that name it."""
_TIME_LIMIT = re.compile(r"(?:within|after) ([\d.]+) (s|min)\b")
_UNKNOWN_KEYWORD = re.compile(r"unexpected keyword argument '(\w+)'")


def missing(call: str) -> MissingCall:
    """The error to raise for a call that we lack. The test is unproven even if it catches the error."""
    return RUN.doubt(MissingCall(call))


def duration(milliseconds: Any) -> Any:
    """Playwright's timeout as `ui` takes it. One that is already converted stays as it is."""
    if isinstance(milliseconds, timedelta):
        milliseconds = milliseconds.total_seconds() * 1000
    if not isinstance(milliseconds, int | float):
        return milliseconds
    return f"{milliseconds:f}ms" if milliseconds > 0 else _NO_TIMEOUT


def wrap(value: Any) -> Any:
    """What `ui` returned, as Playwright would."""
    if type(value) is list:
        return [*map(wrap, value)]
    make = next(filter(None, map(WRAPPERS.get, type(value).__mro__)), None)
    return make(value) if make else value


def unwrap(value: Any) -> Any:
    """An argument as `ui` takes it."""
    if isinstance(value, Proxy):
        return value._inner
    if type(value) in (list, tuple):
        return type(value)(map(unwrap, value))
    return Callback(value) if callable(value) and not isinstance(value, Callback) else value


class Callback:
    """A function of the suite's. It gets proxies, and only as many arguments as it takes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.__name__ = function, getattr(function, "__name__", "a function")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Callback) and other.function == self.function

    def __hash__(self) -> int:
        return hash(self.function)

    def __call__(self, *values: object) -> Any:
        try:
            kinds = [one.kind for one in inspect.signature(self.function).parameters.values()]
        except ValueError:  # a built-in
            kinds = [inspect.Parameter.VAR_POSITIONAL]
        positional = sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds)
        taken = None if inspect.Parameter.VAR_POSITIONAL in kinds else positional
        return self.function(*map(wrap, values[:taken]))


class Proxy:
    """Stands for `_inner`. A public name that a subclass lacks makes the test unproven.

    A subclass's public methods get no keyword that is None, and `timeout` as `ui` takes it.
    """

    _same_methods: ClassVar[str] = ""
    """The methods that `_inner` has with Playwright's name and meaning."""
    _same_properties: ClassVar[str] = ""
    _asserts: ClassVar[bool] = False
    """Whether its failures stay AssertionErrors."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __init_subclass__(cls, of: type | None = None) -> None:
        if of:
            WRAPPERS[of] = cls
        if not cls.__module__.startswith("tiercel."):
            return
        for name in vars(cls).get("_same_methods", "").split():
            setattr(cls, name, _forwarder(name))
        for name in vars(cls).get("_same_properties", "").split():
            setattr(cls, name, property(_reader(name)))
        for name, member in list(vars(cls).items()):
            if not name.startswith("_") and inspect.isfunction(member):
                setattr(cls, name, _translated(name, member))
            elif not name.startswith("_") and isinstance(member, property) and member.fget:
                setattr(cls, name, property(_translated(name, member.fget)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "_impl_obj":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        caller, error = sys._getframe(1), MissingCall(f"{type(self).__name__}.{name}")
        is_probe = "CALL" in opname[caller.f_code.co_code[caller.f_lasti]]  # hasattr() is no use of it
        raise error if is_probe else RUN.doubt(error)

    def __repr__(self) -> str:
        return repr(self._inner)

    def _call(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        """Call a method of `_inner` with the suite's arguments."""
        if (method := getattr(self._inner, name, None)) is None:
            raise missing(f"{type(self).__name__}.{name}")
        return method(*map(unwrap, args), **{key: unwrap(value) for key, value in keywords.items()})


def _forwarder(name: str) -> Callable[..., Any]:
    def forward(self: Proxy, /, *args: Any, **keywords: Any) -> Any:
        return self._call(name, *args, **keywords)

    return forward


def _reader(name: str) -> Callable[[Proxy], Any]:
    return lambda self: getattr(self._inner, name)


def _translated(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    ignored = None if _NO_WAIT in method.__code__.co_varnames else _NO_WAIT

    @wraps(method)
    def call(self: Proxy, /, *args: Any, **keywords: Any) -> Any:
        given = {key: one for key, one in keywords.items() if one is not None and key != ignored}
        if "timeout" in given:
            given["timeout"] = duration(given["timeout"])
        with (translating := _Translating(self, name, keywords)):
            result = method(self, *args, **given)
        return _Block(result, translating) if name.startswith("expect_") else wrap(result)

    return call


class _Block:
    """Translates the errors of entering and leaving, but not those of the suite's code in between."""

    def __init__(self, inner: AbstractContextManager[Any], translating: "_Translating") -> None:
        self._inner, self._translating = inner, translating

    def __enter__(self) -> Any:
        with self._translating:
            return wrap(self._inner.__enter__())

    def __exit__(self, *raised: Any) -> None:
        with self._translating:
            self._inner.__exit__(*raised)


class _Translating:
    """Turns the errors of one call into Playwright's. A generator would add a frame to each traceback."""

    def __init__(self, proxy: Proxy, name: str, keywords: dict[str, Any]) -> None:
        self._proxy, self._name, self._keywords = proxy, name, keywords

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        call = f"{type(self._proxy).__name__}.{self._name}"
        if isinstance(error, Unproven):
            RUN.doubt(error)
        elif isinstance(error, TypeError):
            if (found := _UNKNOWN_KEYWORD.search(str(error))) and found[1] in self._keywords:
                raise missing(f"{call}({found[1]}=)") from None
        elif isinstance(error, UiTimeout) and not self._proxy._asserts:
            found = _TIME_LIMIT.search(str(error))
            limit = f" {float(found[1]) * (1000 if found[2] == 's' else 60_000):g}ms" if found else ""
            raise TimeoutError(f"{call}: Timeout{limit} exceeded. {error}") from None
        elif isinstance(error, UiError | UsageError | ValueError) and not self._proxy._asserts:
            raise Error(f"{call}: {error}") from None


class EventInfo(Proxy, of=Awaited):
    """What `with page.expect_...() as info` yields."""

    _same_properties = "value"

    def is_done(self) -> bool:
        """Whether the event has come."""
        return bool(self._inner._found)
