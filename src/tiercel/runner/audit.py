"""Runs a layer with a service, agent or program replaced by a stub, to find the tests that still pass."""

import time
from collections.abc import Iterator, Sequence

from msgspec import structs

from tiercel.config import Config
from tiercel.config.stubs import KINDS, Stub
from tiercel.core.errors import UsageError, suggest
from tiercel.core.fields import BLOCKED_BY, Field
from tiercel.core.verdicts import Check, LayerResult, Verdict, count, judge
from tiercel.process import scratch
from tiercel.project.evidence import Evidence
from tiercel.runner.execution.command import Execution
from tiercel.runner.fields import USED_STUB
from tiercel.runner.history.store import cases_of
from tiercel.runner.plan import Plan

Subject = tuple[str, str]
"""A kind and a name, such as ("service", "api")."""

_NOT_RUN = Field("unheard", list[str])
"""Of a layer: the ids at or below which tests may not have run. The empty one stands for all."""
_STUBS = {
    "service": "a service that answers 200 to everything",
    "agent": "an agent that never answers",
    "cli": "a program that only exits 0",
}


def audit(config: Config, names: Sequence[str], subjects: Sequence[Subject]) -> Iterator[LayerResult]:
    """One result for each layer and subject. A test that passes against the stub is a failed check."""
    for kind, name in subjects:
        if name not in (known := getattr(config, KINDS[kind])):
            raise UsageError(f"tiercel.toml has no [{kind}.{name}]. {suggest(name, known)}")
    plan = Plan(config, names)
    evidence = Evidence.for_project(config.root)
    # A layer that builds would leave outputs that were built from the stub.
    for name in names or [name for name, layer in plan.layers.items() if not layer.outputs]:
        within_reach = _subjects_of(config, name)
        for subject in (
            [one for one in subjects if names or one in within_reach] if subjects else within_reach
        ):
            title = f"{name} against {'.'.join(subject)}"
            if closed := plan.gates.why_closed(plan.layers[name].requires):
                yield LayerResult(title, Verdict.SKIPPED, closed)
            else:
                yield _audit_one(config, name, subject, title, evidence.child(f"{name}-{subject[1]}"))


def _subjects_of(config: Config, name: str) -> list[Subject]:
    layer = config.layers[name]
    services = config.services_of(layer)
    if layer.pytest is None:
        return [("service", service) for service in services]
    others = [(kind, one) for kind in ("agent", "cli") for one in getattr(config, KINDS[kind])]
    return [*(("service", service) for service in services or config.services), *others]


def _audit_one(config: Config, name: str, subject: Subject, title: str, evidence: Evidence) -> LayerResult:
    started = time.monotonic()
    with scratch.folder() as folder:
        (folder / "uses").touch()
        stub = Stub(str(config.root), *subject, str(folder / "uses"))
        # One test at a time, so that each call of the stub belongs to one test.
        layer = structs.replace(config.layers[name], workers=None, hosts=())
        layer = structs.replace(layer, env=layer.env | ({} if layer.host else stub.variables()))
        changed = structs.replace(
            stub.applied_to(config), layers={**config.layers, name: layer}, quarantine=()
        )
        result = Execution(Plan(changed, [name]), name, (), evidence, lambda _: None).run()
        used = stub.uses() > 0
    seconds = time.monotonic() - started
    if not used:
        broke = not any(check.verdict in (Verdict.PASSED, Verdict.FAILED) for check in cases_of(result))
        verdict, reason = (Verdict.UNPROVEN, result.reason) if broke else (Verdict.SKIPPED, "no test uses it")
        return LayerResult(title, verdict, reason, seconds=seconds, output=result.output)
    checks = tuple(_judge_tests(cases_of(result), name, subject))
    verdict, reason = judge(checks)
    stub_tests = sum(check.verdict is Verdict.FAILED for check in checks)
    if stub_tests:
        reason = f"{stub_tests} of {count(len(checks), 'test')} still passed"
    return LayerResult(title, verdict, reason, checks, seconds, extra=_NOT_RUN.entry(_not_run(result)))


def _not_run(result: LayerResult) -> list[str]:
    if result.verdict is Verdict.UNPROVEN or any(one.id == result.name for one in cases_of(result)):
        return [""]
    return [one.id for one in result.checks if one.verdict is not Verdict.PASSED]


def was_audited(layer: LayerResult, test: str) -> bool:
    """Whether the audit shows that this test has gone, or no longer passes against the stub."""
    if any(check.id == test for check in layer.checks):
        return True
    not_run = _NOT_RUN.of(layer)
    return not_run is not None and not any(f"{test}::".startswith(one and f"{one}::") for one in not_run)


def _judge_tests(tests: Sequence[Check], layer: str, subject: Subject) -> Iterator[Check]:
    replaced = f"with [{'.'.join(subject)}] replaced by {_STUBS[subject[0]]}"
    tracked = any(USED_STUB.of(test) is not None for test in tests)
    # Without the plugin, a call can be blamed on the tests only if none of them failed.
    none_noticed = all(test.verdict is not Verdict.FAILED for test in tests)
    for test in tests:
        extra = {"layer": layer, "replaced": ".".join(subject)}
        if BLOCKED_BY.of(test):
            yield Check(test.id, Verdict.SKIPPED, f"Not audited: it {test.message}.", extra=extra)
        elif test.verdict is Verdict.SKIPPED or (tracked and not USED_STUB.of(test)):
            continue
        elif test.verdict is not Verdict.PASSED:
            yield Check(test.id, Verdict.PASSED, f"It fails {replaced}.", extra=extra)
        elif tracked or none_noticed:
            message = f"It still passes {replaced}. Assert on what it does."
            yield Check(test.id, Verdict.FAILED, message, extra=extra)
        else:
            message = f"It still passes {replaced}. Only a pytest layer can tell whether it uses it."
            yield Check(test.id, Verdict.UNPROVEN, message, extra=extra)
