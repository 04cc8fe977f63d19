"""The order of findings, in each form of the report."""

import re

from tiercel.parity import report
from tiercel.parity.collector import Collector
from tiercel.parity.findings import Finding, Outcome
from tiercel.parity.version_result import VersionResult


def test_a_critical_finding_is_above_a_major_one_whatever_their_kinds():
    collector = Collector(str)
    found = [("regression", "usage"), ("fix", "image"), ("shared", "text"), ("regression", "call-id")]
    for kind, cause in found:
        outcome = Outcome([Finding(kind, cause, "final_response", "p", "m")], {}, [])
        collector.add(cause, None, VersionResult({}, []), outcome)
    checks = collector.all_checks
    fields = report.fields(collector, checks)
    worst_first = ["call-id", "text", "usage", "image"]
    assert [group["cause"] for group in fields["groups"]] == worst_first
    assert [check.id.partition(":")[0] for check in checks] == worst_first
    assert re.findall(r": (\S+) at p", report.text(fields, checks)) == worst_first
