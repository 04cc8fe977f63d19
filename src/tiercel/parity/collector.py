"""Gathers the outcomes of cases into checks, groups and rates. It keeps nothing of a case's bodies."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from tiercel.core.fields import Field
from tiercel.core.validation import is_too_deep, too_deep
from tiercel.core.verdicts import Check, Verdict
from tiercel.llm.faults import CAUSES, SEVERITIES
from tiercel.llm.wire import brief, dumps
from tiercel.parity.diff import Place, general, shown_place
from tiercel.parity.findings import RIGHT, Finding, Outcome
from tiercel.parity.snapshot import TOOL_STEPS
from tiercel.parity.version_result import VersionResult
from tiercel.project.symptoms import field, heading, without_tokens

SEVERITY = Field("severity", str)
"""Of a check that stands for findings, and of no other."""
_LONGEST_VALUE = 2000
_KINDS = tuple(RIGHT)
_VALUES_VARY = ("call-id", "stream-id", "other-field")
_TYPES = {str: "text", int: "a number", float: "a number", list: "a list", dict: "an object"}


def _kept(value: Any) -> Any:
    unwieldy = is_too_deep(value) or len(dumps(value)) > _LONGEST_VALUE
    return brief(value, _LONGEST_VALUE) if unwieldy else value


def as_json(finding: Finding) -> dict[str, Any]:
    """A finding's JSON fields, with long values shortened."""
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "cause": finding.cause,
        "dimension": finding.dimension,
        "path": finding.path,
        "old": _kept(finding.old),
        "new": _kept(finding.new),
        "expected": _kept(finding.expected),
        "right": RIGHT[finding.kind],
        "message": finding.message,
    }


def _symptom(finding: Finding) -> str:
    """What the new version does. Not the finding's kind: that changes once it becomes the old one."""
    value = _kept(finding.new)
    if value is None:
        return "nothing" if "." in finding.path else heading(finding.message) or "nothing"
    if finding.cause in _VALUES_VARY and type(value) in _TYPES:
        return _TYPES[type(value)]
    return without_tokens(re.sub(r'("(?:\w*_)?id": ?)"[^"]*"', r'\1"*"', dumps(value)))


def _line(finding: Finding) -> str:
    return f"{finding.severity} {finding.kind} at {finding.path}: {finding.message}"


class Group:
    """The findings that have one cause. The first stands for all."""

    def __init__(self, first: Finding) -> None:
        self.first = as_json(first)
        self.cases: list[str] = []
        self.failures: list[tuple[Check, str, dict[str, Any]]] = []
        """Each failed check, with its case and the JSON of its first finding."""
        order = SEVERITIES.index(first.severity), _KINDS.index(first.kind), [*CAUSES].index(first.cause)
        self.rank = first.severity == "minor", first.kind == "fix", *order


def _group_key(finding: Finding) -> tuple[str, ...]:
    # One stop reason that is mapped wrongly is another fault than a second one.
    values = repr((finding.expected, finding.old, finding.new)) if finding.cause == "stop-reason" else ""
    return finding.kind, finding.cause, general(finding.path), values


class Collector:
    """The results of a run so far."""

    def __init__(self, replay: Callable[[str], str]) -> None:
        self.replay = replay
        """Gives the command that runs one case again."""
        self.checks: list[Check] = []
        """Those that belong to no group."""
        self.proven: list[str] = []
        self.unreadable: set[str] = set()
        """The cases whose answer was an error or malformed, and so could show no other fault."""
        self.agreed: Counter[tuple[str, bool]] = Counter()
        self.sound: Counter[tuple[str, str, bool]] = Counter()
        """By category, side, and whether it had no more than minor faults."""
        self.noise: Counter[str] = Counter()
        self._ignored: Counter[Place] = Counter()
        self._groups: dict[tuple[str, ...], Group] = {}

    def unproven(self, name: str, why: str | Exception, evidence: tuple[str, ...] = ()) -> None:
        """Record a case that could not be judged."""
        why = too_deep(name) if isinstance(why, RecursionError) else why
        self.checks.append(Check(name, Verdict.UNPROVEN, str(why), evidence=evidence))

    def add(
        self,
        name: str,
        old: VersionResult | None,
        new: VersionResult,
        outcome: Outcome,
        *,
        judged: bool = True,
        evidence: tuple[str, ...] = (),
    ) -> None:
        """Record one judged case."""
        if new.unserved and (old is None or old.unserved):
            self.unproven(
                name, f"{new.unserved} That shows nothing; see protocols and api_key_env in [parity]."
            )
            return
        self.proven.append(name)
        if any(one.fails and one.cause in ("refused", "malformed") for one in outcome.findings):
            self.unreadable.add(name)
        for key in outcome.agreed.items():
            self.agreed[key] += 1
        for place in outcome.ignored:
            self._ignored[place] += 1
        if outcome.noise:
            self.noise.update(outcome.noise)
        if new.category and judged:
            group = "tool processing" if new.category in TOOL_STEPS else "protocol conversion"
            for role, side in (("old", old), ("new", new)):
                if side:
                    sound = all(CAUSES[fault.cause].severity == "minor" for _, fault in side.faults)
                    self.sound[f"{group}: {new.category}", role, sound] += 1
        if outcome.findings:
            self._add_findings(name, outcome.findings, evidence)
        else:
            self.checks.append(Check(name, Verdict.PASSED))

    def _add_findings(self, name: str, findings: list[Finding], evidence: tuple[str, ...]) -> None:
        """Each cause and path that fails is a check of its own, so a baseline accepts no more than that."""
        failing: dict[str, list[Finding]] = {}
        for finding in findings:
            key = _group_key(finding)
            group = self._groups.get(key) or self._groups.setdefault(key, Group(finding))
            group.cases += [] if group.cases[-1:] == [name] else [name]
            if finding.fails:
                failing.setdefault(f"{name}: {finding.cause} at {general(finding.path)}", []).append(finding)
        for check_id, alike in failing.items():
            first, message = as_json(alike[0]), "\n".join(map(_line, alike))
            extra = {"case": name, **first, "replay": self.replay(name), **field(map(_symptom, alike))}
            check = Check(check_id, Verdict.FAILED, message, evidence=evidence, extra=extra)
            self._groups[_group_key(alike[0])].failures.append((check, name, first))
        if not failing:
            self.checks.append(Check(name, Verdict.PASSED, "\n".join(map(_line, findings))))

    @property
    def groups(self) -> list[Group]:
        """Worst first: by severity, then by kind. Fixes and minor findings are last."""
        return sorted(self._groups.values(), key=lambda group: (group.rank, -len(group.cases)))

    @property
    def all_checks(self) -> list[Check]:
        """The failed checks of each group, and then all others."""
        return [*(check for group in self.groups for check, _, _ in group.failures), *self.checks]

    @property
    def ignored(self) -> Counter[str]:
        """How often each path was ignored."""
        paths: Counter[str] = Counter()
        for place, times in self._ignored.items():
            paths[general(shown_place(place))] += times
        return paths
