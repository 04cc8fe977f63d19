"""The parity report, as JSON fields and as text."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any, get_args

from tiercel.config.parity import Dimension
from tiercel.core.files import shown
from tiercel.core.verdicts import Check, ExitCode, Verdict, count
from tiercel.llm.faults import CAUSES, SEVERITIES
from tiercel.llm.wire import contrast
from tiercel.parity.collector import SEVERITY, Collector, Group
from tiercel.parity.diff import same
from tiercel.project.baseline import NEW_SYMPTOMS

_HEADINGS = {
    "regression": "Regressions: the old version is right",
    "difference": "Differences: nothing shows which version is right",
    "fault": "Faults",
    "shared": "Faults of both versions",
    "fix": "Fixes: the new version is right",
    "known": "Known, and listed in the baseline",
    "minor": "Minor",
}
_IGNORED = {"rule": "Ignored", "learned": "Ignored, since two runs of the old version differ there"}
_MOST_GROUPS = 25
_MOST_OTHERS = 10


def _rate(good: int, bad: int, word: str) -> dict[str, Any]:
    return {word: good, "total": good + bad, "rate": round(good / (good + bad), 4) if good + bad else None}


def _group(group: Group, collector: Collector, known: set[str]) -> dict[str, Any]:
    fresh = (failure for failure in group.failures if failure[0].id not in known)
    check, case, first = next(fresh, (None, group.cases[0], group.first))
    return first | {
        "known": bool(group.failures) and not check,
        "suggestion": CAUSES[first["cause"]].suggestion,
        "case": case,
        "cases": group.cases,
        "replay": collector.replay(case),
        "evidence": check.evidence if check else (),
    }


def fields(collector: Collector, checks: list[Check]) -> dict[str, Any]:
    """The report's JSON fields. `checks` are the collector's, after the baseline."""
    known = {check.id for check in checks if check.advisory}
    groups = [_group(group, collector, known) for group in collector.groups]
    open_groups = [group for group in groups if not group["known"]]
    kinds = Counter(group["kind"] for group in open_groups if group["severity"] != "minor")
    severities = Counter(group["severity"] for group in open_groups if group["kind"] != "fix")
    sound: dict[str, dict[str, Any]] = {}
    for category, role, _ in sorted(collector.sound, key=lambda key: (key[0], key[1] != "old")):
        rate = _rate(collector.sound[category, role, True], collector.sound[category, role, False], "sound")
        sound.setdefault(category, {})[role] = rate
    return {
        "summary": {
            "cases": len(collector.proven),
            "regressions": kinds["regression"],
            "differences": kinds["difference"],
            "faults": kinds["shared"] + kinds["fault"],
            "fixes": kinds["fix"],
            **{severity: severities[severity] for severity in SEVERITIES},
            "known": len(groups) - len(open_groups),
            "unproven": sum(check.verdict is Verdict.UNPROVEN for check in checks),
        },
        "agreement": {
            dimension: _rate(collector.agreed[dimension, True], collector.agreed[dimension, False], "agreed")
            for dimension in (get_args(Dimension) if collector.agreed else ())
        },
        "soundness": sound,
        "groups": groups,
        "ignored": [
            {"path": path, "times": times, "why": why}
            for why, paths in (("rule", collector.ignored), ("learned", collector.noise))
            for path, times in sorted(paths.items())
        ],
    }


def exit_code(checks: list[Check], otherwise: ExitCode) -> ExitCode:
    """2 if only major findings failed, and else `otherwise`."""
    failed = (check for check in checks if check.verdict is Verdict.FAILED and not check.advisory)
    severities = {SEVERITY.of(check) for check in failed}
    return ExitCode.MAJOR_DIFFERENCES if severities == {"major"} else otherwise


def summary_line(summary: dict[str, int]) -> str:
    """The counts of cases and findings, on one line."""
    words = {"regressions": "regression", "differences": "difference", "faults": "fault"}
    parts = [count(summary["cases"], "case")]
    parts += [count(summary[key], word) for key, word in words.items() if summary[key]]
    parts += [f"{summary['fixes']} fix{'es' * (summary['fixes'] > 1)}"] if summary["fixes"] else []
    parts += [f"{summary[key]} {key}" for key in ("minor", "known", "unproven") if summary[key]]
    return ", ".join(parts)


def _percent(rate: dict[str, Any], word: str) -> str:
    if not rate["total"]:
        return "not compared"
    return f"{100 * rate[word] // rate['total']:3}% ({rate[word]} of {rate['total']})"


def _rates(report: dict[str, Any]) -> Iterator[str]:
    if report["soundness"]:
        yield "Cases without a fault"
        for category, sides in report["soundness"].items():
            cells = [
                f"{role if len(sides) > 1 else ''} {_percent(rate, 'sound'):18}"
                for role, rate in sides.items()
            ]
            yield f"  {category:33}{'  '.join(cells)}".rstrip()
        yield ""
    if report["agreement"]:
        yield "Agreement between the versions"
        for dimension, rate in report["agreement"].items():
            yield f"  {dimension.replace('_', ' '):33}{_percent(rate, 'agreed')}"
        yield ""


def _section(group: dict[str, Any]) -> str:
    return "known" if group["known"] else "minor" if group["severity"] == "minor" else str(group["kind"])


def _described(group: dict[str, Any]) -> Iterator[str]:
    others = [case for case in group["cases"] if case != group["case"]]
    if _section(group) in ("minor", "known"):
        yield f"  {group['kind']}: {group['cause']} at {group['path']} ({count(len(others) + 1, 'case')})"
        yield f"    {group['case']}: {group['message']}"
        return
    yield f"  {group['severity']}: {group['cause']} at {group['path']}"
    yield f"    {group['message']}"
    if group["kind"] != "fault" and group["cause"] != "refused" and not same(group["old"], group["new"]):
        yield from map("    {}: {}".format, ("old", "new"), contrast(group["old"], group["new"]))
    if others:
        yield f"    also in: {_some(others, 3)}"
    if group["kind"] != "fix" and group["suggestion"]:
        yield f"    suggestion: {group['suggestion']}"
    if group["evidence"]:
        yield f"    evidence: {', '.join(map(shown, group['evidence']))}"
    yield f"    replay: {group['replay']}"


def _more(items: list[Any], most: int) -> list[str]:
    return [f"... and {len(items) - most} more; --json lists them all."] if items[most:] else []


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _groups(groups: list[dict[str, Any]]) -> Iterator[str]:
    """The groups come worst first, so a heading recurs where another kind has a worse finding."""
    last = {"fix": 1, "known": 2, "minor": 3}
    for section, run in groupby(sorted(groups, key=lambda group: last.get(_section(group), 0)), _section):
        inside, most = list(run), _MOST_OTHERS if section in ("minor", "known") else _MOST_GROUPS
        yield _HEADINGS[section]
        for group in inside[:most]:
            yield from _described(group)
        yield from (f"  {line}" for line in _more(inside, most))
        yield ""


def _others(checks: list[Check]) -> Iterator[str]:
    """What no group tells of: cases that showed nothing, crashes, and what the baseline has wrong."""
    ungrouped = (one for one in checks if not SEVERITY.of(one) or NEW_SYMPTOMS.of(one) is not None)
    troubled = [one for one in ungrouped if one.verdict is not Verdict.PASSED]
    for check in troubled[:_MOST_OTHERS]:
        yield f"{check.verdict}{' (advisory)' * check.advisory} {check.id}"
        yield from (f"    {line}" for line in check.message.splitlines())
        yield from (f"    Evidence: {shown(path)}" for path in check.evidence)
    yield from _more(troubled, _MOST_OTHERS)


def text(report: dict[str, Any], checks: list[Check]) -> str:
    """The report, for the terminal."""
    lines = [*_groups(report["groups"]), *_rates(report)]
    for why, heading in _IGNORED.items():
        if paths := [one["path"] for one in report["ignored"] if one["why"] == why]:
            lines += [f"{heading}: {_some(paths, _MOST_GROUPS)}", ""]
    return "\n".join([*lines, *_others(checks)])
