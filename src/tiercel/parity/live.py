"""`parity run` and `parity record`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from tiercel.core.config import Config
from tiercel.core.config.parity import Parity
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.evidence import Evidence
from tiercel.core.verdicts import Check, Verdict
from tiercel.llm import protocols
from tiercel.parity.cases import Case, all_cases
from tiercel.parity.diff import Rules
from tiercel.parity.findings import judge, noise_between
from tiercel.parity.gateway import Gateway, bench
from tiercel.parity.sides import side_of
from tiercel.parity.snapshot import TOOL_STEPS, Snapshot, as_json, write_snapshot
from tiercel.parity.tally import Tally


class Choice(Struct, frozen=True):
    """Which cases to run, and which groups to judge them in."""

    protocols: Sequence[str] = ()
    names: Sequence[str] = ()
    most: int | None = None
    tool_processing: bool = True
    conversion: bool = True
    alignment: bool = True

    def judges(self, case: Case) -> bool:
        return self.tool_processing if case.category in TOOL_STEPS else self.conversion


def chosen_cases(table: Parity, root: Path, choice: Choice) -> list[Case]:
    if not table.model:
        raise UsageError("tiercel parity: name the model to ask for, with model in [parity] or with --model.")
    names = dict.fromkeys(choice.protocols or table.protocols or protocols.PROTOCOLS)
    cases = all_cases(table, root, [protocols.named(name, "tiercel parity") for name in names])
    known = [case.name for case in cases]
    for name in choice.names:
        if name not in known:
            raise UsageError(f'There is no case "{name}". {suggest(name, known)}')
    compared = choice.alignment and table.old and table.new
    cases = [
        case for case in cases if case.name in (choice.names or known) and (compared or choice.judges(case))
    ]
    if not cases:
        raise Unproven("No case is left to run: every group that applies is skipped, or there are no cases.")
    return cases[: choice.most]


def run(config: Config, table: Parity, choice: Choice, tally: Tally) -> None:
    targets = {role: target for role, target in (("old", table.old), ("new", table.new)) if target}
    if not targets:
        raise UsageError(
            "tiercel parity: name a gateway, with old and new in [parity] or with --old and --new."
        )
    cases = chosen_cases(table, config.root, choice)
    evidence = Evidence.for_project(config.root)
    twice = len(targets) == 2 and choice.alignment and table.learn_noise
    taken: list[tuple[Case, dict[str, Snapshot]]] = []
    with bench(config, table, evidence) as opened:
        try:
            gateways = {role: Gateway(opened, role, target) for role, target in targets.items()}
            for gateway in gateways.values():
                gateway.probe(cases[0].protocol)
            gateways |= {"again": gateways["old"]} if twice else {}
            for case in cases:  # side by side in time, so that times stay within their tolerance
                taken.append((case, {role: gateway.run(case) for role, gateway in gateways.items()}))
        except Unproven as error:
            tally.unproven("gateway" if taken else "probe", str(error), tuple(evidence.files))
    tally.checks += opened.services.checks()
    _judge_all(taken, Rules(table), choice, tally, evidence)


def _judge_all(
    taken: list[tuple[Case, dict[str, Snapshot]]],
    rules: Rules,
    choice: Choice,
    tally: Tally,
    evidence: Evidence,
) -> None:
    sides = [{role: side_of(snapshot) for role, snapshot in snapshots.items()} for _, snapshots in taken]
    noise: set[tuple[str, str]] = set()
    for (case, _), side in zip(taken, sides, strict=True):
        noise |= noise_between(case.name, side["old"], side["again"], rules) if "again" in side else set()
    for (case, snapshots), side in zip(taken, sides, strict=True):
        old, new = side.get("old") if "new" in side else None, side.get("new") or side["old"]
        judged = choice.judges(case)
        outcome = judge(case.name, old, new, rules, noise=noise, faults=judged, alignment=choice.alignment)
        folder = evidence.child(case.name)
        if any(finding.fails for finding in outcome.findings):
            for role in sorted(snapshots.keys() - {"again"}, reverse=True):
                folder.write_json(f"{role}.json", as_json(snapshots[role]))
        tally.add(case.name, old, new, outcome, judged=judged, evidence=tuple(folder.files))


def record(config: Config, table: Parity, role: str | None, choice: Choice, folder: Path) -> list[Check]:
    role = role or ("new" if table.new else "old")
    if not (target := getattr(table, role)):
        raise UsageError(f"tiercel parity: name the gateway, with {role} in [parity] or with --{role}.")
    cases = chosen_cases(table, config.root, choice)
    checks = []
    with bench(config, table, Evidence.for_project(config.root)) as opened:
        gateway = Gateway(opened, role, target)
        gateway.probe(cases[0].protocol)
        for case in cases:
            snapshot, path = gateway.run(case), folder / f"{case.name}.json"
            write_snapshot(path, snapshot)
            unserved = side_of(snapshot).unserved
            verdict = Verdict.UNPROVEN if unserved else Verdict.PASSED
            checks.append(Check(case.name, verdict, unserved, evidence=(str(path.absolute()),)))
    return checks + opened.services.checks()
