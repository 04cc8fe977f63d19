"""Joins the reports of shards into one, and into receipts if they are about this very tree."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import structs

from tiercel.core.config import Config
from tiercel.core.errors import UsageError
from tiercel.core.records import convert
from tiercel.core.shards import hash_of
from tiercel.core.tree import Tree
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count, judge
from tiercel.runner import fingerprint
from tiercel.runner.plan import Plan
from tiercel.runner.receipts import Receipt, Receipts, ShardRecord, Terms
from tiercel.runner.recording import Recorder

_WORST_FIRST = (Verdict.FAILED, Verdict.UNPROVEN, Verdict.PASSED, Verdict.SKIPPED)
Part = tuple[ShardRecord, LayerResult]


class Merge:
    def __init__(self, reports: Mapping[str, Report]) -> None:
        """`reports` are by the names of their files."""
        self._parts: dict[str, list[Part]] = {}
        files: dict[int, str] = {}
        counts: set[int] = set()
        for file, report in reports.items():
            for record, layer in _parts_of(file, report):
                counts.add(record.shard.count)
                if (other := files.setdefault(record.shard.index, file)) != file:
                    raise UsageError(
                        f"{other} and {file} are both shard {record.shard.index}. Give each shard once."
                    )
                self._parts.setdefault(layer.name, []).append((record, layer))
        if len(counts) > 1:
            raise UsageError(
                f"The reports are of {min(counts)} and of {max(counts)} shards. Give those of one run."
            )
        self._count = max(counts, default=0)
        self._doubts = [doubt for report in reports.values() for doubt in report.doubts]
        self._doubts += [
            f"Shard {index}/{self._count} is missing."
            for index in range(1, self._count + 1)
            if index not in files
        ]
        self._results = {name: self._join(parts) for name, parts in self._parts.items()}

    def _join(self, parts: list[Part]) -> LayerResult:
        parts.sort(key=lambda part: (_WORST_FIRST.index(part[1].verdict), part[0].shard.index))
        record, worst = parts[0]
        facts = {key: value for key, value in (worst.extra or {}).items() if key not in ("shard", "partial")}
        joined = structs.replace(
            worst, extra=facts, notes=(), seconds=max(layer.seconds for _, layer in parts)
        )
        if any(record.share for record, _ in parts):
            checks = _all_checks(parts)
            verdict, reason = judge(checks)
            if worst.verdict in _WORST_FIRST[:2] and verdict is not worst.verdict:
                verdict, reason = (
                    min(verdict, worst.verdict, key=_WORST_FIRST.index),
                    f"shard {record.shard}: {worst.reason}",
                )
            leaks = tuple(leak for _, layer in parts for leak in layer.leaks)
            joined = structs.replace(joined, verdict=verdict, reason=reason, checks=checks, leaks=leaks)
        if joined.verdict is Verdict.PASSED and (gap := self._gap(parts)):
            return structs.replace(joined, verdict=Verdict.UNPROVEN, reason=gap)
        return joined

    def _gap(self, parts: Sequence[Part]) -> str:
        """Why these parts do not add up to the whole layer."""
        if len(parts) < self._count:
            return f"{count(self._count - len(parts), 'shard')} of {self._count} did not report it"
        if (
            len({(terms.basis.config, terms.basis.files) for record, _ in parts if (terms := record.terms)})
            > 1
        ):
            return "the shards ran on different files or config"
        shares = [record.share for record, _ in parts if record.share]
        for record, layer in parts if shares else ():
            if record.share is None:
                return f"shard {record.shard} did not run it: {layer.reason}"
            if lost := set(record.share.tests) - {check.id for check in layer.checks}:
                return f"{min(lost)} ran nowhere: shard {record.shard} has no result for it"
        ran = [test for share in shares for test in share.tests]
        if len({share.all_tests for share in shares}) > 1:
            return "the shards collected different tests"
        if shares and hash_of(ran) != shares[0].all_tests:
            missing = count(shares[0].total - len(set(ran)), "test")
            return f"{missing} ran nowhere\nGive every shard the same tiercel-timings.json."
        return ""

    def record(self, config: Config, tree: Tree, run: Path) -> None:
        """Write the history, and the receipt of each layer that all shards ran on the files that are here."""
        known = [name for name in self._results if name in config.layers]
        plan = Plan(config, known)
        keys: dict[str, str] = {}
        with closing(Recorder(config.root, run.name)) as recorder:
            for name in plan.layers:
                here = fingerprint.take(plan, tree, name, keys)
                keys[name] = here.basis.key
                if name not in known:
                    continue
                result, terms = self._results[name], self._terms(name)
                if terms and terms.basis == here.basis:
                    receipts = Receipts(config.root, name)
                    receipts.write(Receipt(run.name, terms, result), here, receipts.withdraw(keys[name]))
                elif result.verdict is Verdict.PASSED:
                    result = result.noted("no receipt: not every shard earned one on the files that are here")
                self._results[name] = result if result.cached else recorder.add(result)

    def _terms(self, name: str) -> Terms | None:
        parts = self._parts[name]
        if not any(record.share for record, _ in parts):
            return parts[0][0].terms
        each = [record.terms for record, _ in parts if record.terms]
        if len(each) < len(parts) or any(terms.basis != each[0].basis for terms in each):
            return None
        gates = frozenset.intersection(*(terms.gates for terms in each))
        return structs.replace(
            each[0],
            gates=gates,
            live=any(terms.live for terms in each),
            healed=any(terms.healed for terms in each),
        )

    def report(self) -> Report:
        return Report(tuple(self._results.values()), tuple(dict.fromkeys(self._doubts)))


def _parts_of(file: str, report: Report) -> list[Part]:
    if any("shard" not in (layer.extra or ()) for layer in report.layers):
        raise UsageError(f'{file}: is not a shard\'s report. Write it with "tiercel run --shard I/N --json".')
    return [(convert((layer.extra or {})["shard"], ShardRecord, file), layer) for layer in report.layers]


def _all_checks(parts: Sequence[Part]) -> tuple[Check, ...]:
    """Each shard's own tests, and once what they all say, such as a file that could not be collected."""
    checks: list[Check] = []
    said: set[tuple[str, Verdict]] = set()
    for record, layer in sorted(parts, key=lambda part: part[0].shard.index):
        own = set(record.share.tests if record.share else ())
        checks += [
            check for check in layer.checks if check.id in own or (check.id, check.verdict) not in said
        ]
        said |= {(check.id, check.verdict) for check in layer.checks}
    return tuple(checks)
