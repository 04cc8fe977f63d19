"""Runs a command under the guard, once the guard has shown that it works here."""

import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from msgspec import structs, to_builtins

from tiercel.cli.effects import findings
from tiercel.cli.execution import Call, execute
from tiercel.cli.result import Result
from tiercel.cli.workspace import State, Workspace
from tiercel.core.verdicts import Check, Verdict
from tiercel.process.platform import HAS_GUARD
from tiercel.process.supervised import Attempt, CannotStart, find_program

_KNOWN_LEAK = """
import sys, _socket
for leak in (lambda: open(sys.argv[1], "w"), lambda: _socket.socket(1).connect("\\0" + sys.argv[2])):
    try:
        leak()
    except OSError:
        pass
"""
_testing = threading.Lock()


def watch_in_copy(
    words: Sequence[str], folder: Path, env: Mapping[str, str], timeout: float, stdin: bytes | None
) -> Result:
    """Run the command under the guard, in a disposable copy of `folder`."""
    from tiercel.cli.copies import copy_folder

    space = Workspace.take()
    try:
        copy_folder(folder, space.cwd, link_dependencies=not why_unguarded())
        environment = {**space.environment(), **env}
        # A program such as ../bin/tool lies outside the copy.
        found = (find_program(words[0], place, environment) for place in (space.cwd, folder))
        program = next(filter(None, found), words[0])
        call = Call([program, *words[1:]], words, space.cwd, environment, timeout, stdin)
        return watch(call, space, space.state())
    finally:
        space.release()


def why_unguarded() -> str:
    """Why the guard does not work on this machine. Empty if it does."""
    with _testing:
        return _test_the_guard()


def start_testing() -> None:
    """Test the guard in the background, so that `why_unguarded` need not wait."""
    threading.Thread(target=why_unguarded).start()  # no daemon: it must end before the supervisor does


@cache
def _test_the_guard() -> str:
    if not HAS_GUARD:
        return "only Linux has the guard"
    space = Workspace.take()
    file, address = space.root / "leak", f"tiercel-{space.root.name}"
    # A socket in the abstract namespace, where the length of our folder's path does not matter.
    argv = [sys.executable, "-I", "-S", "-c", _KNOWN_LEAK]
    try:
        with socket.socket(getattr(socket, "AF_UNIX", 1)) as server:
            server.bind(f"\0{address}")
            server.listen()
            server.setblocking(False)
            _, attempts = execute(Call([*argv, str(file), address], argv, space.cwd, {}, 60), space.writable)
            if file.exists() or _was_reached(server):
                return "the guard let a known leak through"
    except CannotStart as error:
        reason = str(error).rpartition(": ")[2].rstrip(".")
        return f"the kernel refused the guard ({reason}), as it does inside another guard"
    finally:
        space.release()
    seen = {attempt.target for attempt in attempts if attempt.refused}
    return "" if seen == {str(file), f"the socket @{address}"} else "the guard did not report a known leak"


def _was_reached(server: socket.socket) -> bool:
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def doubt() -> str:
    """Why a call without effects proves nothing here. Empty if the guard works."""
    return why_unguarded() and (
        f"Effects can only be observed here: {why_unguarded()}. The working folder and the private HOME "
        "were compared before and after; other files and the network were not watched."
    )


def watch(call: Call, space: Workspace, before: State) -> Result:
    """Run a call, and find its side effects. `before` is the workspace's present state."""
    writable = structs.replace(space.writable, listening=False) if why_unguarded() else space.writable
    return with_findings(*execute(call, writable if HAS_GUARD else None), space, before)


def with_findings(result: Result, attempts: list[Attempt], space: Workspace, before: State) -> Result:
    """The result, with the effects that its attempts and the workspace show."""
    untouched = not why_unguarded() and all(attempt.refused for attempt in attempts)
    after = before if untouched else space.state()
    return replace(result, findings=findings(attempts, result.leaks, before, after, space.shown, doubt()))


def as_check(result: Result) -> Check:
    """Judge a watched call by its effects alone: a command that fails may still have written."""
    if result.effects:
        verdict, message = Verdict.FAILED, str(result.findings)
    elif result.cut_short:
        verdict, message = Verdict.UNPROVEN, f"{result.cut_short}, so the rest was not seen."
    elif result.findings.doubt:
        verdict, message = Verdict.UNPROVEN, f"showed no effects. {result.findings.doubt}"
    else:
        verdict, message = Verdict.PASSED, f"wrote nothing and reached nothing ({result.ending})."
    message = f"{result.command} {message}" + "".join(f"\nIt {note}." for note in result.findings.notes)
    extra = {"exit_code": result.exit_code, "effects": to_builtins(result.effects[:10_000])}
    return Check(f"watch:{result.command}", verdict, message, seconds=result.seconds, extra=extra)
