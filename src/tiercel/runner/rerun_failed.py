"""Chooses what `tiercel run --failed` runs."""

from collections.abc import Iterable

from tiercel.core.errors import Unproven
from tiercel.runner.history.queries import failed_last
from tiercel.runner.plan import Plan

_MOST_NAMED = 200


def what_failed(plan: Plan, unfinished: Iterable[str]) -> tuple[Plan, dict[str, list[str]]]:
    """Those of the plan's layers that failed last, and the arguments that narrow each pytest layer.

    The layers that a killed run left `unfinished` run whole.
    """
    troubled = failed_last(plan.config.root) | {name: [name] for name in unfinished}
    failed = {name: tests for name, tests in troubled.items() if name in plan.layers}
    if not failed:
        raise Unproven("Nothing failed last time, so nothing was run.")
    narrowed = Plan(plan.config, list(failed), plan.profile)
    narrowed.start = plan.start
    needed = {need for layer in narrowed.layers.values() for need in layer.needs}  # these must pass whole
    return narrowed, {
        name: [f"--tiercel-only={test}" for test in tests]
        for name, tests in failed.items()
        if plan.layers[name].pytest is not None
        and name not in needed
        and len(tests) <= _MOST_NAMED
        and all("::" in test for test in tests)
    }
