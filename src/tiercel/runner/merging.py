"""Joins the reports of shards into one, and into receipts if they are about this very tree."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import reduce
from operator import or_
from pathlib import Path

from msgspec import structs

from tiercel.config import Config
from tiercel.core.errors import UsageError
from tiercel.core.verdicts import Check, LayerResult, Origin, Report, Verdict, count
from tiercel.project.hashes import hashes_of
from tiercel.project.shards import hash_of
from tiercel.project.tree import Tree
from tiercel.runner.cache import reads
from tiercel.runner.cache.fingerprint import Fingerprint, Fingerprints
from tiercel.runner.cache.receipts import SHARD, Receipt, Receipts, ShardRecord, Terms
from tiercel.runner.execution.verdict import judge_tests
from tiercel.runner.fields import PARTIAL
from tiercel.runner.history.recording import Recorder
from tiercel.runner.history.roster import with_lost_tests
from tiercel.runner.plan import Plan

_WORST_FIRST = (Verdict.FAILED, Verdict.UNPROVEN, Verdict.PASSED, Verdict.SKIPPED)
Part = tuple[ShardRecord, LayerResult]


class Merge:
    """The shards of one run."""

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
        self._origins = [report.origin for report in reports.values() if report.origin]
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
        facts = {
            key: value for key, value in (worst.extra or {}).items() if key not in (SHARD.name, PARTIAL.name)
        }
        joined = structs.replace(
            worst, extra=facts, notes=(), seconds=max(layer.seconds for _, layer in parts)
        )
        if any(record.share for record, _ in parts):
            checks = _all_checks(parts)
            verdict, reason = judge_tests(checks)
            if worst.verdict in _WORST_FIRST[:2] and verdict is not worst.verdict:
                verdict = min(verdict, worst.verdict, key=_WORST_FIRST.index)
                reason = f"shard {record.shard}: {worst.reason}"
            leaks = tuple(leak for _, layer in parts for leak in layer.leaks)
            joined = structs.replace(joined, verdict=verdict, reason=reason, checks=checks, leaks=leaks)
        if joined.verdict is Verdict.PASSED and (gap := self._gap(parts)):
            return structs.replace(joined, verdict=Verdict.UNPROVEN, reason=gap)
        return joined

    def _gap(self, parts: Sequence[Part]) -> str:
        """Why these parts do not add up to the whole layer."""
        if len(parts) < self._count:
            return f"{count(self._count - len(parts), 'shard')} of {self._count} did not report it"
        if not _are_of_one_tree(
            [record for record, layer in parts if record.share or layer.verdict is Verdict.PASSED]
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
        prints = Fingerprints(plan, tree)
        matched: set[str] = set()
        with closing(Recorder(config.root, run.name)) as recorder:
            for name, layer in plan.layers.items():
                here = prints.take(name)
                if name not in known:
                    continue
                result = with_lost_tests(config.root, self._results[name])
                if matched.issuperset(layer.needs) and (terms := self._terms_here(prints, name, here)):
                    matched.add(name)
                    receipts = Receipts(config.root, name)
                    receipts.write(Receipt(run.name, terms, result), here, receipts.withdraw(here.basis.key))
                elif result.verdict is Verdict.PASSED:
                    result = result.noted("no receipt: not every shard earned one on the files that are here")
                self._results[name] = result if result.cached else recorder.add(result)

    def _terms_here(self, prints: Fingerprints, name: str, here: Fingerprint) -> Terms | None:
        """What the shards proved, if it is about these files. Their toolchains were their own."""
        records = [record for record, _ in self._parts[name]]
        records = records if any(record.share for record in records) else records[:1]
        each = [record.terms for record in records if record.terms]
        sources, basis = prints.sources(here), here.basis.condensed()
        if here.problem or len(each) < len(records) or any(sources not in one.sources for one in records):
            return None
        all_reads = reduce(or_, (terms.reads for terms in each))
        read = reads.state_of(all_reads, prints, name)
        known = read | hashes_of(here.files)
        for terms in each:
            is_alike = (terms.basis.built, terms.basis.variables) == (basis.built, basis.variables)
            if not (is_alike and terms.read_hashes.items() <= known.items()):
                return None
        if (read.keys() & set(prints.tree.paths)).difference(here.files, *(one.read_hashes for one in each)):
            return None
        return structs.replace(
            each[0],
            basis=here.basis,
            gates=frozenset.intersection(*(terms.gates for terms in each)),
            # With other programs or ignored files than these, it verifies, and is no hit.
            live=any(terms.live or terms.basis != basis for terms in each),
            healed=any(terms.healed for terms in each),
            has_patch=any(terms.has_patch for terms in each),
            reads=all_reads,
            read_hashes=read,
        )

    def report(self, origin: Origin | None = None) -> Report:
        """The joined report. Its origin has this command, and what all the shards say of their checkouts."""
        if origin:
            shards = self._origins
            commits, profiles = {one.commit for one in shards}, {one.profile for one in shards}
            commit = commits.pop() if len(commits) == 1 else None
            origin = structs.replace(
                origin,
                commit=commit,
                clean=all(one.clean for one in shards) if commit else None,
                profile=profiles.pop() if len(profiles) == 1 else None,
                left_out=tuple(
                    {name: None for one in shards for name in one.left_out if name not in self._results}
                ),
            )
        return Report(tuple(self._results.values()), tuple(dict.fromkeys(self._doubts)), origin)


def _are_of_one_tree(records: Sequence[ShardRecord]) -> bool:
    """Shards that ran in turn in one folder agree by the state that one left and the next found."""
    read = {item for record in records if record.terms for item in record.terms.read_hashes.items()}
    shared = [set(record.sources) for record in records]
    return len(dict(read)) == len(read) and (not shared or bool(set.intersection(*shared)))


def _parts_of(file: str, report: Report) -> list[Part]:
    parts = [(record, layer) for layer in report.layers if (record := SHARD.of(layer))]
    if len(parts) < len(report.layers):
        raise UsageError(f'{file}: is not a shard\'s report. Write it with "tiercel run --shard I/N --json".')
    return parts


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
