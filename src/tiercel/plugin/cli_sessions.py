"""Ties a `cli` session to its test: gates, evidence, leftovers, and the calls that coverage counts."""

import os
import warnings
from collections import deque

import pytest

from tiercel.cli.calls import Recorded, save_calls
from tiercel.cli.result import Result
from tiercel.cli.session import Cli, Session
from tiercel.core.files import safe_name, shown
from tiercel.core.secrets import mask, mask_name
from tiercel.core.verdicts import Check, Verdict
from tiercel.plugin import marks
from tiercel.plugin.project import project, record

_CALLS = pytest.StashKey[dict[str, list[Recorded]]]()
_CALLS_KEPT_AS_EVIDENCE = 20


def open_cli(request: pytest.FixtureRequest) -> Cli:
    item, awake = request.node, project(request.config)
    attempt = record(item)
    gates = [str(name) for mark in marks.ours(item, "requires") for name in mark.args]
    name = item.nodeid.partition("::")[2]
    session = Session(
        awake.config,
        awake.services.values,
        awake.gates.variables(gates),
        item.path.parent / "snapshots" / item.path.stem / safe_name(name.replace("::", ".")),
        update=request.config.option.tiercel_update_snapshots,
    )
    calls: dict[Recorded, None] = {}
    latest: deque[Result] = deque(maxlen=_CALLS_KEPT_AS_EVIDENCE)
    journey = "journey" in request.fixturenames

    def hear(program: str, result: Result) -> None:
        latest.append(result)
        words = tuple(mask_name(word)[:80] for word in result.words[1:40])
        calls[Recorded(program, words, result.exit_code, bool(gates), journey)] = None
        if result.leaks and not result.effects:
            left = ", ".join(leak.command for leak in result.leaks)
            message = f"{result.command} left a process behind, which was ended: {mask(left)}"
            attempt.add_check(Check(f"{item.nodeid}::leftover", Verdict.FAILED, message, advisory=True))
            warnings.warn(message, stacklevel=3)

    def explain() -> str | None:
        if not latest:
            return None
        path = attempt.evidence.write_text(
            "cli-calls.txt", "\n".join(result.transcript() for result in latest)
        )
        return f"The last calls and their output: {shown(path)}"

    def close() -> None:
        session.close()
        if attempt.verdict is not Verdict.SKIPPED and awake.config.programs:
            test = f"{os.path.relpath(item.path, awake.config.root)}::{name}"
            _all_calls(request.config)[test] = [] if attempt.failed else list(calls)

    session.listeners.append(hear)
    if journey:
        from tiercel.plugin.journey import JOURNEY

        session.listeners.append(
            lambda _, result: item.stash[JOURNEY].record(result) if JOURNEY in item.stash else None
        )
    attempt.on_failure(explain)
    request.addfinalizer(close)
    return Cli(session)


def _all_calls(config: pytest.Config) -> dict[str, list[Recorded]]:
    if _CALLS not in config.stash:
        config.stash[_CALLS] = {}
        project(config).at_exit(lambda: save_calls(project(config).config.root, config.stash[_CALLS]))
    return config.stash[_CALLS]
