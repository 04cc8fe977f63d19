"""`tiercel cli watch`: one command, in a disposable copy of a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import to_builtins

from tiercel.cli import watching
from tiercel.cli.copies import copy_folder
from tiercel.cli.execution import Call
from tiercel.cli.result import Result
from tiercel.cli.workspace import Workspace
from tiercel.core.verdicts import Check, Verdict
from tiercel.process.supervised import find_program


def watch_in_copy(
    words: Sequence[str], folder: Path, env: Mapping[str, str], timeout: float, stdin: bytes | None
) -> Result:
    """Run the command under the guard, in a disposable copy of `folder`."""
    space = Workspace.take()
    try:
        copy_folder(folder, space.cwd, link_dependencies=not watching.why_unguarded())
        environment = {**space.environment(), **env}
        # A program such as ../bin/tool lies outside the copy.
        found = (find_program(words[0], place, environment) for place in (space.cwd, folder))
        program = next(filter(None, found), words[0])
        call = Call([program, *words[1:]], words, space.cwd, environment, timeout, stdin)
        return watching.watch(call, space, space.state())
    finally:
        space.release()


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
