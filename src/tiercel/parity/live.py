"""`parity run` and `parity record`."""

import json
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from tiercel.config import Config
from tiercel.config.parity import Parity
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.files import Replacement, shown, write_atomically
from tiercel.core.validation import too_deep
from tiercel.core.verdicts import Check, Verdict, count
from tiercel.llm import protocols
from tiercel.llm.protocol import Protocol
from tiercel.llm.reading import read
from tiercel.parity.cases import Case, all_cases
from tiercel.parity.collector import Collector
from tiercel.parity.diff import Rules
from tiercel.parity.findings import judge, noise_between
from tiercel.parity.gateway import Gateway, Harness
from tiercel.parity.snapshot import (
    TOOL_STEPS,
    Snapshot,
    as_json,
    read_snapshots,
    without_secrets,
)
from tiercel.parity.version_result import VersionResult, result_of
from tiercel.process import scratch
from tiercel.project.evidence import Evidence

_Taken = tuple[Case, dict[str, Snapshot], dict[str, VersionResult]]


class Selection(Struct, frozen=True):
    """Which cases to run, and which groups to judge them in."""

    protocols: Sequence[str] = ()
    names: Sequence[str] = ()
    most: int | None = None
    tool_processing: bool = True
    conversion: bool = True
    alignment: bool = True

    def judges(self, case: Case) -> bool:
        """Whether the case's group is checked for faults."""
        return self.tool_processing if case.category in TOOL_STEPS else self.conversion


def chosen_cases(table: Parity, root: Path, choice: Selection) -> list[Case]:
    """The cases that the command line selects."""
    if not table.model:
        raise UsageError("tiercel parity: name the model to ask for, with model in [parity] or with --model.")
    names = dict.fromkeys(choice.protocols or table.protocols or protocols.PROTOCOLS)
    cases = all_cases(table, root, [protocols.named(name, "tiercel parity") for name in names])
    known = {case.name for case in cases}
    for name in choice.names:
        if name not in known:  # a name without its protocol is nearest to the same case in the first
            whole = name if "/" in name else f"{next(iter(names))}/{name}"
            raise UsageError(f'There is no case "{name}". {suggest(whole, known)}')
    compared = choice.alignment and table.old and table.new
    wanted = set(choice.names) or known
    cases = [case for case in cases if case.name in wanted and (compared or choice.judges(case))]
    if not cases:
        raise Unproven("No case is left to run: every group that applies is skipped, or there are no cases.")
    return cases[: choice.most]


def _surest(table: Parity, cases: list[Case]) -> Protocol:
    """The protocol for the probe. The old version may lack one that was added later."""
    return protocols.named(table.protocols[0], "[parity] protocols") if table.protocols else cases[0].protocol


def run(config: Config, table: Parity, choice: Selection, collector: Collector) -> None:
    """Send each case through the gateways, and collect the findings."""
    targets = {role: target for role, target in (("old", table.old), ("new", table.new)) if target}
    if not targets:
        raise UsageError(
            "tiercel parity: name a gateway, with old and new in [parity] or with --old and --new."
        )
    cases = chosen_cases(table, config.root, choice)
    evidence = Evidence.for_project(config.root)
    twice = len(targets) == 2 and choice.alignment and table.learn_noise
    taken: list[_Taken] = []
    with Harness(config, table, evidence) as opened:
        try:
            gateways = {role: Gateway(opened, role, target) for role, target in targets.items()}
            for gateway in gateways.values():
                gateway.probe(_surest(table, cases))
            gateways |= {"again": gateways["old"]} if twice else {}
            # Both gateways get each case in turn, so that times stay within their tolerance.
            for case in cases:
                try:
                    snapshots = {role: gateway.run(case) for role, gateway in gateways.items()}
                    taken.append((case, snapshots, {role: result_of(one) for role, one in snapshots.items()}))
                except RecursionError:
                    collector.unproven(case.name, str(too_deep(f"An answer to {case.name}")))
        except Unproven as error:
            collector.unproven("gateway" if taken else "probe", str(error), tuple(evidence.files))
    collector.checks += opened.services.checks()
    _judge_all(taken, Rules(table), choice, collector, evidence)


def _judge_all(
    taken: list[_Taken], rules: Rules, choice: Selection, collector: Collector, evidence: Evidence
) -> None:
    logs = tuple(evidence.files)
    noise: set[tuple[str, str]] = set()
    for case, _, side in taken:
        noise |= noise_between(case.name, side["old"], side["again"], rules) if "again" in side else set()
    for case, snapshots, side in taken:
        old, new = side.get("old") if "new" in side else None, side.get("new") or side["old"]
        judged = choice.judges(case)
        outcome = judge(case.name, old, new, rules, noise=noise, faults=judged, alignment=choice.alignment)
        folder = evidence.child(case.name)
        if any(finding.fails for finding in outcome.findings):
            for role in sorted(snapshots.keys() - {"again"}, reverse=True):
                folder.write_json(f"{role}.json", as_json(without_secrets(snapshots[role])))
        refused = any(finding.cause == "refused" for finding in outcome.findings)
        files = (*folder.files, *(logs if refused else ()))
        collector.add(case.name, old, new, outcome, judged=judged, evidence=files)


def record(config: Config, table: Parity, role: str | None, choice: Selection, folder: Path) -> list[Check]:
    """Save a snapshot of each case from one gateway in `folder`."""
    role = role or ("new" if table.new else "old")
    if not (target := getattr(table, role)):
        raise UsageError(f"tiercel parity: name the gateway, with {role} in [parity] or with --{role}.")
    cases = chosen_cases(table, config.root, choice)
    checks: list[Check] = []
    evidence = Evidence.for_project(config.root)
    with scratch.folder() as staged:
        with Harness(config, table, evidence) as opened:
            try:
                gateway = Gateway(opened, role, target)
                gateway.probe(_surest(table, cases))
                for case in cases:
                    checks.append(_record_case(gateway, case, _file(staged, case), is_last=case is cases[-1]))
            except Unproven as error:
                name = "gateway" if checks else "probe"
                checks.append(Check(name, Verdict.UNPROVEN, str(error), evidence=tuple(evidence.files)))
        return _publish(cases, checks, staged, folder) + opened.services.checks()


def _file(folder: Path, case: Case) -> Path:
    return folder / f"{case.name}.json"


def _publish(cases: Sequence[Case], checks: list[Check], staged: Path, folder: Path) -> list[Check]:
    """Replace all of the earlier snapshots or none, so that none is lost and two versions never mix."""
    recorded = {check.id for check in checks if check.verdict is Verdict.PASSED}
    at_risk = [case for case in cases if case.name not in recorded and _has_answer(_file(folder, case))]
    if at_risk:
        message = (
            f"{shown(folder)} is unchanged, since {count(len(at_risk), 'snapshot')} in it could not be "
            f"recorded again, such as {at_risk[0].name}. Fix the cause, or record into a new folder."
        )
        return [*checks, Check("snapshots", Verdict.UNPROVEN, message)]
    written = {}
    with Replacement() as replacement:
        for case in (case for case in cases if _file(staged, case).exists()):
            with replacement.open(path := _file(folder, case)) as file:
                file.write(_file(staged, case).read_bytes())
            written[case.name] = (str(path.absolute()),)
    return [structs.replace(check, evidence=written.get(check.id, check.evidence)) for check in checks]


def _has_answer(path: Path) -> bool:
    try:
        return path.exists() and not result_of(read_snapshots(str(path), str(path))[0]).unserved
    except (UsageError, RecursionError):
        return True


def _outline(snapshot: Snapshot) -> list[object]:
    reading = read(snapshot)
    asked = (part for message in reading.request.messages for part in message.parts)
    kinds = [type(part) for part in (*asked, *reading.answer.parts)]
    return [kinds, reading.answer.stop, [fault.cause for _, fault in result_of(snapshot).faults]]


def _record_case(gateway: Gateway, case: Case, path: Path, *, is_last: bool) -> Check:
    try:
        snapshot = gateway.run(case)
        stored = without_secrets(snapshot)
        side = result_of(snapshot)
    except RecursionError:
        return Check(case.name, Verdict.UNPROVEN, str(too_deep(f"The answer to {case.name}")))
    if is_last and snapshot.broken:
        gateway.probe(case.protocol)  # no later case will show whether it has died
    if stored != snapshot and _outline(stored) != _outline(snapshot):
        why = "Masking secrets would change what this snapshot shows. Use keys that occur in no other text."
        return Check(case.name, Verdict.UNPROVEN, why)
    write_atomically(path, (json.dumps(as_json(stored), indent=1, ensure_ascii=False) + "\n").encode())
    verdict = Verdict.UNPROVEN if side.unserved else Verdict.PASSED
    return Check(case.name, verdict, side.unserved)
