"""Runs a Python program up to its first look at its arguments, and forks there once for each call.

Up to that look nothing can depend on the arguments, so each fork behaves as a fresh start would.
This file is run by the program's own Python, 3.8 or later, and imports nothing of Tiercel's.

Descriptor 3 brings the calls, a line of hex each. Descriptor 4 takes a line when the server is ready,
and then each call's exit code. The server quits when a fork might differ from a fresh start.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_CALLS, _ANSWERS = 3, 4
_PR_SET_CHILD_SUBREAPER = 36
# Loaded late by the frameworks, and the same whatever the arguments.
_PRELOADED = {"rich", "pygments", "markdown_it", "click", "typer", *getattr(sys, "stdlib_module_names", ())}
_LOOKS = (
    *("__getitem__", "__setitem__", "__delitem__", "__len__", "__iter__", "__reversed__", "__contains__"),
    *("__eq__", "__ne__", "__add__", "__iadd__", "__repr__", "__reduce_ex__"),
    *("append", "clear", "copy", "count", "extend", "index", "insert", "pop", "remove", "reverse"),
)
_report_imports: Callable[[], object] | None = None


class _Arguments(list):  # type: ignore[type-arg]
    def __radd__(self, other: list[str]) -> list[str]:
        return other + self[:]


def _trap(name: str) -> Callable[..., Any]:
    def look(self: _Arguments, *arguments: Any) -> Any:
        if not (name.endswith("item__") and arguments[0] == 0):
            for trapped in _LOOKS:
                delattr(_Arguments, trapped)
            self[1:] = _serve()
        return getattr(list, name)(self, *arguments)

    return look


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _serve() -> list[str]:
    """Returns in each fork, with its arguments."""
    global _report_imports
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    imports, report = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    calls, answer = os.fdopen(_CALLS), "ready"
    while len(os.listdir("/proc/self/task")) == 1 and not _has_children():
        gc.freeze()
        os.write(_ANSWERS, f"{answer}\n".encode())
        if not (line := calls.readline()):
            break
        if not (pid := os.fork()):
            calls.close()
            os.close(_ANSWERS)
            known = len(sys.modules)
            _report_imports = lambda: os.write(report, _loaded_since(known))  # noqa: B023, E731
            return [os.fsdecode(word) for word in bytes.fromhex(line).split(b"\0")[:-1]]
        status = os.waitpid(pid, 0)[1]
        answer = str(os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status))
        _preload(imports)
    os._exit(0)


def _loaded_since(known: int) -> bytes:
    return " ".join(
        name for name in list(sys.modules)[known:] if name.partition(".")[0] in _PRELOADED
    ).encode()


def _preload(imports: int) -> None:
    try:
        for name in os.read(imports, 1 << 16).decode().split():
            __import__(name)
    except Exception:  # nothing is waiting, or it is a name that cannot be imported on its own
        return


def _run(target: list[str]) -> None:
    module = target[0] == "-m"
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = os.getcwd() if module else os.path.dirname(os.path.realpath(target[0]))
    for name in _LOOKS:
        setattr(_Arguments, name, _trap(name))
    sys.argv = _Arguments([target[0], *target[1 + module :]])
    if module:
        import runpy

        runpy.run_module(target[1], run_name="__main__", alter_sys=True)
        return
    main = sys.modules["__main__"] = type(sys)("__main__")
    main.__file__ = target[0]
    with open(target[0], "rb") as file:
        code = compile(file.read(), target[0], "exec", dont_inherit=True)
    exec(code, main.__dict__)


def _finish(code: object) -> None:
    """What the interpreter does at its end, without taking every module apart."""
    if code is not None and not isinstance(code, int):
        print(code, file=sys.stderr)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    if _report_imports:
        _report_imports()
    os._exit(code & 0xFF if isinstance(code, int) else int(code is not None))


if __name__ == "__main__":
    _this_module = sys.modules[__name__]  # keeps our globals alive once the program is __main__
    try:
        _run(sys.argv[1:])
    except SystemExit as leaving:
        _finish(leaving.code)
    _finish(None)
