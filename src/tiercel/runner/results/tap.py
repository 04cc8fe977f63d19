"""The Test Anything Protocol, versions 12 to 14, and any number of documents in a row."""

import re
import textwrap

from msgspec import Struct, field, structs

from tiercel.core.verdicts import Check, Verdict, count
from tiercel.runner.results.collector import (
    Collector,
    Excerpt,
    Unreadable,
    as_an_empty_parent,
    outside_tests,
    shorten_name,
    to_seconds,
)
from tiercel.runner.results.source import Source

DEEPEST = 100

_PROVE_FAILED = "Result: FAIL"
_WANTED = (
    r" *+(?:(?:not )?ok(?![^ \n])|1\.\.\d|(?i:bail out!)|TAP version |(?:---|\.\.\.|\}) *(?=\n))"
    f"|{_PROVE_FAILED}"
)
_HINTS = (b"ok", b"1..", b"!", b"TAP ", b"---", b"...", b"}", _PROVE_FAILED.encode())
_POINT = re.compile(r"(not )?ok(?: +(\d{1,9})\b)?(?: +|$)(?:- |-$)?(.*)")
_PLAN = re.compile(r"1\.\.(\d{1,9}) *(?:#.*)?$")
_DIRECTIVE = re.compile(
    r"(?:^|\s)#[ \t]*+(?:(skip\S*|todo\S*)[\s:]*(.*)|time=([\d.]+)(m?)s\b.*)", re.IGNORECASE
)
_HASH = re.compile(r"(?:^|\s)#\s")
_DURATION = re.compile(r"^ *duration_ms: ([\d.]+)\n", re.MULTILINE)
_SUITE = re.compile(r"^ *type: 'suite'", re.MULTILINE)
_NOT_A_TEST = re.compile(
    r"""^ *(?:exitCode: |failureType: 'hookFailed')|"(?:before|after) \w+" hook""", re.MULTILINE
)
_SUBTEST_TITLE = re.compile(r"^ *# Subtest\b.*\n", re.MULTILINE)


class _Level(Struct):
    """A document, or the subtests of one test."""

    first: int
    """Where its checks start in the collector."""
    plan: int | None = None
    seen: int = 0
    numbers: set[int] = field(default_factory=set)


class _Point(Struct):
    """A test's line, while more may follow about it."""

    check: Check
    indent: int
    first_child: int
    is_parent: bool = False
    is_suite: bool = False
    yaml: str = ""
    before: str = ""


def read(source: Source, collector: Collector) -> None:
    """Add a check for each test point. A subtest's id starts with its parent's."""
    reader, prove_failed = _Reader(collector), False
    for noise, line in source.lines(_WANTED, _HINTS):
        reader.output.add(noise)
        if line:
            prove_failed |= line == _PROVE_FAILED and reader.is_after_a_document()
            reader.take(line)
    reader.end_document()
    if prove_failed and not collector.has_failure(0):  # as when a file dies before it prints anything
        collector.reject(f'prove says "{_PROVE_FAILED}", but shows no test that failed')


class _Reader:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._levels: list[_Level] = []
        self._point: _Point | None = None
        self._yaml_indent: int | None = None
        self._braces: dict[int, _Point] = {}
        """Tests whose subtests follow them in braces, as vitest's do, by indent."""
        self.output = Excerpt()

    def take(self, line: str) -> None:
        text = line.lstrip(" ")
        indent = len(line) - len(text)
        if self._take_yaml(line, text, indent):
            return
        if text[:9].lower() == "bail out!":
            self._collector.found = True
            self._end_point()
            raise Unreadable(f"the tests gave up: {text}")
        if indent % 4 or indent > 4 * DEEPEST:
            self.output.add(f"{line}\n")
        elif point := _POINT.match(text):
            self._take_point(indent, not point[1], point[2], point[3])
        elif plan := _PLAN.match(text):
            self._take_plan(indent // 4, int(plan[1]))
        elif text == "}" and indent in self._braces:
            self._end_point()
            self._leave(indent // 4 + 1)
            self._point = self._braces.pop(indent)
        elif line.startswith("TAP version "):
            self._start_document()
        else:
            self.output.add(f"{line}\n")

    def is_after_a_document(self) -> bool:
        return bool(self._levels) and self._levels[0].plan == self._levels[0].seen

    def _start_document(self) -> None:
        self._end_point()
        if self._levels and (top := self._levels[0]).plan is None and not top.numbers:
            before = self._collector.checks[top.first :]
            if all(check.verdict is Verdict.PASSED for check in before):  # a build step said "ok"
                self._collector.forget(top.first)
                self._levels.clear()
        self.end_document()
        self._level(0)

    def _take_yaml(self, line: str, text: str, indent: int) -> bool:
        point = self._point
        if not point:
            return False
        if self._yaml_indent is None:
            opens = text == "---" and indent > point.indent and not self.output.text.strip()
            self._yaml_indent = indent if opens else None
            return opens
        if indent < self._yaml_indent or (text == "..." and indent == self._yaml_indent):
            point.yaml, self.output, self._yaml_indent = self.output.text, Excerpt(), None
            return text == "..."
        self.output.add(f"{line}\n")
        return True

    def _take_plan(self, depth: int, planned: int) -> None:
        self._end_point()
        if not depth and self._levels and self._levels[0].plan is not None:
            self.end_document()
        self._level(depth).plan = planned

    def _take_point(self, indent: int, ok: bool, number: str | None, rest: str) -> None:
        depth = indent // 4
        if self._levels and not self._braces and (top := self._levels[0]).plan == top.seen:
            if ok and not (number or rest) and (top.numbers or not top.seen):
                return  # prove -v says "ok" after each file
            if number == "1" or depth:
                self.end_document()
        self._end_point()
        has_children = len(self._levels) > depth + 1
        first_child = self._levels[depth + 1].first if has_children else len(self._collector.checks)
        self._leave(depth + 1)
        level = self._level(depth)
        level.seen += 1
        if number and int(number) in level.numbers:
            self._collector.reject(f"the TAP output has test {number} twice")
        level.numbers.update([int(number)] if number else [])
        check = self._check(ok, rest, f"test {number or level.seen}")
        point = _Point(check, indent, first_child, has_children, before=self.output.text)
        self.output = Excerpt()
        if rest.endswith(" {") and _DIRECTIVE.search(rest):
            point.is_suite, self._braces[indent] = True, point
        else:
            self._point = point

    def _check(self, ok: bool, rest: str, unnamed: str) -> Check:
        verdict, message, seconds = Verdict.PASSED if ok else Verdict.FAILED, "", 0.0
        directive = _DIRECTIVE.search(rest)
        # Only the first " # " starts a directive. Some runners leave one in a name, so a pass may be lenient.
        if directive and (ok or directive[3] or not _HASH.search(rest, 0, directive.start())):
            rest, kind, why = rest[: directive.start()], (directive[1] or "").upper(), directive[2]
            seconds = to_seconds(directive[3]) / (1000 if directive[4] else 1)
            is_todo = kind.startswith("TODO")
            if is_todo or (kind and ok):
                verdict = Verdict.SKIPPED
                message = f"TODO {why}" if is_todo else why.removesuffix("{") or "skipped"
        name = re.sub(r"\\([\\#])", r"\1", rest).strip() if "\\" in rest else rest.strip()
        return Check(name or unnamed, verdict, message and self._collector.message(message), seconds=seconds)

    def _end_point(self) -> None:
        point, self._point, self._yaml_indent = self._point, None, None
        if not point:
            return
        check, checks = point.check, self._collector.checks
        if duration := _DURATION.search(point.yaml):
            check = structs.replace(check, seconds=to_seconds(duration[1]) / 1000)
        if check.verdict is Verdict.FAILED:
            parts = _DURATION.sub("", point.yaml), point.before, self.output.text
            message = self._collector.message(*(textwrap.dedent(_SUBTEST_TITLE.sub("", p)) for p in parts))
            check, self.output = structs.replace(check, message=message), Excerpt()
        failed_inside, prefix = False, shorten_name(check.id, 500)
        for index in range(point.first_child, len(checks)):
            child = structs.replace(checks[index], id=f"{prefix}::{checks[index].id}")
            if child.verdict is Verdict.FAILED and check.message.startswith("TODO"):
                child = structs.replace(child, verdict=Verdict.SKIPPED, message=check.message)
            failed_inside |= child.verdict is Verdict.FAILED
            self._collector.spend(len(child.id) - len(checks[index].id))
            checks[index] = child
        children = checks[point.first_child :]
        if point.is_parent and all(child.verdict is Verdict.SKIPPED for child in children):
            check = as_an_empty_parent(check)
        # Node's runner reports a file that did not load, or that crashed, as a test.
        if check.verdict is Verdict.FAILED and _NOT_A_TEST.search(f"{point.yaml}\n{check.id}"):
            check = outside_tests(check)
        # A suite is not a test, but nothing else may tell of its failure, such as that of a hook.
        own_failure = check.verdict is Verdict.FAILED and (not failed_inside or "'hookFailed'" in point.yaml)
        if own_failure or not (point.is_suite or _SUITE.search(point.yaml)):
            self._collector.add(check)

    def _level(self, depth: int) -> _Level:
        self._collector.found = True
        while len(self._levels) <= depth:
            self._levels.append(_Level(len(self._collector.checks)))
        return self._levels[depth]

    def _leave(self, depth: int) -> None:
        """Close the levels from this depth on, and compare each with its plan."""
        for level in self._levels[depth:]:
            if level.plan is not None and level.plan != level.seen:
                self._collector.reject(f"the TAP plan is {count(level.plan, 'test')}, but {level.seen} ran")
            elif level.plan is not None and (outside := level.numbers - set(range(1, level.plan + 1))):
                self._collector.reject(f"TAP test {max(outside)} is outside the plan 1..{level.plan}")
        del self._levels[depth:]

    def end_document(self) -> None:
        self._end_point()
        unfinished = len(self._levels) > 1 or self._braces
        if self._levels and self._levels[0].plan is None:
            self._collector.reject("the TAP output has no plan (1..N), so it may be cut short")
        self._leave(0)
        if unfinished:
            self._collector.reject("the TAP output ends inside a subtest")
        self._braces.clear()
