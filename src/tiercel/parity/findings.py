"""Puts faults and differences together, and says which side is right. Pure."""

from collections.abc import Container
from typing import Any, Literal

from msgspec import UNSET, Struct, structs

from tiercel.llm.faults import CAUSES, SEVERITIES, Fault, Severity
from tiercel.llm.wire import brief, contrast
from tiercel.parity.alignment import Difference, align
from tiercel.parity.diff import Place, Rules, general
from tiercel.parity.version_result import VersionResult

Kind = Literal["regression", "difference", "fault", "shared", "fix"]
"""A "fault" has nothing to be compared with: there is no old version, or it failed sooner."""
RIGHT = {"regression": "old", "difference": "unknown", "fault": "neither", "shared": "neither", "fix": "new"}
_MOST_DIFFERENCES = 20
"""Of one cause in one case."""
_EVERYWHERE = ("other-field", "added-field", "cosmetic")
"""Noise of these causes is ignored in every case, and other noise only in the case that showed it."""


class Finding(Struct, frozen=True):
    """One fault or difference in one case."""

    kind: Kind
    cause: str
    dimension: str
    path: str
    message: str
    old: Any = None
    new: Any = None
    expected: Any = None

    @property
    def severity(self) -> Severity:
        """The severity of its cause."""
        return CAUSES[self.cause].severity

    @property
    def fails(self) -> bool:
        """Whether it fails the run."""
        return self.kind != "fix" and self.severity != "minor"


class Outcome(Struct, frozen=True, gc=False):
    """The result of judging one case."""

    findings: list[Finding]
    agreed: dict[str, bool]
    """For each dimension that was compared: whether no more than cosmetic things differ."""
    ignored: list[Place]
    noise: list[str] = []


def _dimension(side: VersionResult, name: str, path: str, cause: str) -> str:
    dimension = side.bodies[name].dimension if name in side.bodies else name
    about_calls = path.startswith(f"{name}.tool_calls") or cause == "tool-call"
    return "tool_processing" if dimension == "final_response" and about_calls else dimension


def _differences(
    old: VersionResult, new: VersionResult, rules: Rules, ignored: list[Place]
) -> list[tuple[str, Difference]]:
    both_broke_off = old.broke_off and new.broke_off and bool(old.faults) == bool(new.faults)
    return [
        (name, difference)
        for name, body in new.bodies.items()
        if name in old.bodies
        for difference in align(name, old.bodies[name], body, rules, ignored)
        if not (both_broke_off and name == "final_response")
    ]


def noise_between(
    case: str, first: VersionResult, second: VersionResult, rules: Rules
) -> set[tuple[str, str]]:
    """Where two runs of one version differ. A tool call, or a whole answer, is never noise."""
    if _is_unreadable(first, "final_response") != _is_unreadable(second, "final_response"):
        return set()  # all that an answer has and a crash lacks would count
    return {
        ("" if one.cause in _EVERYWHERE else case, general(one.path))
        for name, one in _differences(first, second, rules, [])
        if not one.exact and one.path != name and one.cause not in ("tool-call", "call-id")
    }


def _by_identity(side: VersionResult | None) -> dict[tuple[str, str, str], Fault]:
    faults: dict[tuple[str, str, str], Fault] = {}
    for name, fault in side.faults if side else ():
        path = f"{name}.{fault.path}" if fault.path else name
        faults.setdefault((name, path, fault.cause), fault)
    return faults


def _is_unreadable(side: VersionResult, name: str) -> bool:
    """It has no such body, or none that could show a further fault."""
    causes = (fault.cause for body, fault in side.faults if body == name)
    return name not in side.bodies or any(cause in ("refused", "malformed") for cause in causes)


def _kind(old: VersionResult | None, new: VersionResult, name: str, *, was: bool, now: bool) -> Kind | None:
    if old is None:
        return "fault"
    if was and now:
        return "shared"
    if now:
        return "fault" if _is_unreadable(old, name) else "regression"
    return None if _is_unreadable(new, name) else "fix"


def _fault_findings(old: VersionResult | None, new: VersionResult) -> list[Finding]:
    before, after = _by_identity(old), _by_identity(new)
    findings = []
    for (name, path, cause), fault in (before | after).items():
        was, now = before.get((name, path, cause)), after.get((name, path, cause))
        if kind := _kind(old, new, name, was=bool(was), now=bool(now)):
            first, last = (one.found if one else fault.expected for one in (was, now))
            dimension = _dimension(new, name, path, cause)
            first = None if kind == "fault" else first
            findings.append(Finding(kind, cause, dimension, path, fault.message, first, last, fault.expected))
    return findings


def _is_below(path: str, parent: str) -> bool:
    return path.startswith((f"{parent}.", f"{parent}["))


def _explains(finding: Finding, name: str, difference: Difference, judged: bool) -> bool:
    body, _, inside = finding.path.partition(".")
    if body != name and (body, name) != ("final_response", "provider_response"):
        return False
    if finding.kind == "shared" and (finding.old == finding.new or not (judged and finding.fails)):
        return False
    if not inside:
        return body == name
    if difference.cause == "tool-call" and finding.cause == "stop-reason" and finding.kind != "shared":
        stop, call = (finding.old, difference.old) if finding.kind == "fix" else (finding.new, difference.new)
        return stop in ("tool_calls", "tool_use") and call is UNSET  # its stop reason tells of the lost call
    path = difference.path.partition(".")[2]
    overlap = path == inside or _is_below(path, inside) or _is_below(inside, path)
    # Against the truth, a fault of one side accounts for all that differs at its place.
    related = finding.cause == difference.cause or (judged and difference.cause not in _EVERYWHERE)
    return overlap and related


def _difference_finding(kind: Kind, dimension: str, difference: Difference) -> Finding:
    old, new = difference.old, difference.new
    if UNSET in (old, new):
        message = f"{brief(old)} is lost." if new is UNSET else f"{brief(new)} is new."
    else:
        message = "It was {}, and is now {}.".format(*contrast(old, new))
    values = [None if value is UNSET else value for value in (old, new)]
    return Finding(kind, difference.cause, dimension, difference.path, message, *values)


def _add(findings: list[Finding], fault: Finding | None, told: Finding, judged: bool) -> None:
    """Add a difference, unless the fault that explains it says it all."""
    graver = (
        fault and fault.kind != "fix" and SEVERITIES.index(told.severity) < SEVERITIES.index(fault.severity)
    )
    if fault and judged and not graver:
        findings += [] if fault in findings else [fault]
    elif fault in findings and (fault.cause, fault.path) == (told.cause, told.path):
        # With no truth to go by, only the difference has both values.
        findings[findings.index(fault)] = structs.replace(told, message=f"{fault.message} {told.message}")
    elif sum(one.cause == told.cause for one in findings) < _MOST_DIFFERENCES:
        findings.append(told)


def _precedence(fault: Finding) -> tuple[bool, int]:
    """Which fault accounts for a difference: a minor one must not turn a fix into a regression."""
    return fault.severity == "minor", list(RIGHT).index(fault.kind)


def judge(
    case: str,
    old: VersionResult | None,
    new: VersionResult,
    rules: Rules,
    *,
    noise: Container[tuple[str, str]] = (),
    faults: bool = True,
    alignment: bool = True,
) -> Outcome:
    """Find one case's faults and differences.

    Without `faults`, those only say which side of a difference is right.
    """
    ignored: list[Place] = []
    differences, agreed = [], {}
    if old and alignment:
        differences = _differences(old, new, rules, ignored)
        agreed = {body.dimension: True for name, body in new.bodies.items() if name in old.bodies}
        if "final_response" in agreed:
            agreed["tool_processing"] = True
    if not (differences or new.faults or (old and old.faults)):
        return Outcome([], agreed, ignored)
    known = sorted(_fault_findings(old, new), key=_precedence)
    findings, learned = list(known) if faults else [], []
    for name, difference in differences:
        path = general(difference.path)
        if not difference.exact and (("", path) in noise or (case, path) in noise):
            learned.append(path)
            continue
        dimension = _dimension(new, name, difference.path, difference.cause)
        agreed[dimension] = agreed.get(dimension, True) and CAUSES[difference.cause].severity == "minor"
        fault = next((one for one in known if _explains(one, name, difference, new.judged)), None)
        finding = _difference_finding(fault.kind if fault else "difference", dimension, difference)
        _add(findings, fault, finding, new.judged)
    return Outcome(findings, agreed, ignored, learned)
