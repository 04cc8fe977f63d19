"""The text of `cargo test`, with cargo's own lines from stderr in between.

Tests can print anything, so no single line is trusted: a binary's lines count once they add up to
the number that it announced and to its summary. Its closing list of failures settles lines that
other output has torn apart.
"""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from tiercel.core.verdicts import Check, Verdict, count
from tiercel.runner.results.collector import Collector, Excerpt
from tiercel.runner.results.source import Source

_WANTED = (
    r"test |running \d| +Running | +Doc-tests |failures:|successes:|---- |ok\b|FAILED"
    r"|.*(?: \.\.\. | --- FAILED|error: (?:doc)?test failed)"
)
_HINTS = (b"test ", b"unning", b"Doc-tests", b"es:", b"FAILED", b"---- ", b"\n    ")
_HEADER = re.compile(
    # A test that ends the process leaves its line open, and cargo's next one follows on it.
    r"(?:test \S+(?: - should panic)? \.\.\.)?"
    r" +(?:Doc-tests (\S+)$|Running (?!`\S*rust(?:c|doc)\b).*[/\\]([^/\\]+?)(?:-[0-9a-f]{16})?(?:\.exe)?"
    r"(?:\)$|(?<=[0-9a-f]{16})(?:$|[` ])))"
)
_TARGET_FAILED = re.compile(r"error: (?:doc)?test failed, to rerun pass `(.+)`")
_RUNNING = re.compile(r"running (\d{1,9}) tests?$")
_SUMMARY = re.compile(
    r"test result: (?:ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; (\d{1,9}) measured"
)
_TEST = re.compile(r"test (\S.{0,2000}?) \.\.\.(?: |$)(.*)")
_MODE = re.compile(r" - (?:should panic|compile fail|compile)$")
_STATUS = re.compile(r"(ok|FAILED|ignored|bench:)(?:$|, (.*)| [ <(\d].*)")
_VERDICTS = {"ok": Verdict.PASSED, "bench:": Verdict.PASSED, "FAILED": Verdict.FAILED}
_SECTION = re.compile(r"---- (.+) std(?:out|err) ----$")
_RUST_PATH = re.compile(r"[\w#:]+$|.* \(line \d+\)$")
_LISTED = re.compile(r"^    (\S.*)$", re.MULTILINE)


class _Line(Struct):
    """What looks like a test's result."""

    name: str
    verdict: Verdict | None = None
    """None while other output stands where the result should."""
    message: str = ""
    mid_line: bool = False
    inside_another: bool = False


def read(source: Source, collector: Collector) -> None:
    """Add a check for each test, and for each target that failed outside its tests."""
    label, binary, first = "", None, 0
    printed = Excerpt()
    """Since the last header, by a target with a harness of its own or one that died as it began."""
    for noise, line in source.lines(_WANTED, _HINTS):
        header, running = _HEADER.match(line[:4000]), _RUNNING.match(line)
        if binary:
            binary.take_noise(noise)
            if binary.is_cut_off_by(line, bool(header), bool(running)) or binary.take_line(line):
                binary.close()
                binary = None
        else:
            printed.add(f"{noise}{line}\n" if line else noise)
            if (summary := _SUMMARY.match(line)) and int(summary[2]):
                collector.reject(f'"{line}" belongs to no run of a test binary')
        if binary:
            continue
        if header or running:
            printed, first = Excerpt(), len(collector.checks)
        if header:
            label = header[1] or header[2]
        elif running:
            collector.found = True
            binary = _Binary(label, int(running[1]), collector)
        elif target := _TARGET_FAILED.search(line[-1000:]):
            # A pipe may hide cargo's exit code, and a test in quarantine may seem to explain it.
            if not collector.has_failure(first) and not collector.problem:
                collector.found = True
                collector.add(
                    Check(f"cargo test {target[1]}", Verdict.FAILED, collector.message(printed.text))
                )
            printed, first = Excerpt(), len(collector.checks)
    if binary:
        binary.close()


class _Binary:
    def __init__(self, label: str, announced: int, collector: Collector) -> None:
        self._label, self._announced, self._collector = label, announced, collector
        self._lines: list[_Line] = []
        self._torn: int | None = None
        """The last line whose result has not come yet."""
        self._marks = 0
        """With -q, a test that passes or is ignored prints one character, and no name."""
        self._quiet_failures: list[str] = []
        self._in_details = False
        self._listing = False
        self._listed: dict[str, None] = {}
        self._section = ""
        self._output = Excerpt()
        self._captured: dict[str, str] = {}
        self._summary: Counter[Verdict | None] | None = None
        self._tries_left = 10
        """Each summary that might be its own is compared with all lines, so their number is limited."""

    def is_cut_off_by(self, line: str, header: bool, running: bool) -> bool:
        """Whether cargo has gone on. In a test's captured output, such lines are that test's own."""
        if self._summary is not None and self._summary.total() == self._announced:
            return header or running
        if line.startswith(("error: test failed", "error: doctest failed")) or header:
            if line.startswith("test ") and not self._in_details:
                self._take_result(line.partition(" ... ")[0] + " ...")
            return not self._in_details
        return False

    def take_noise(self, text: str) -> None:
        if self._listing:
            self._listed |= dict.fromkeys(_LISTED.findall(text))
            self._collector.spend(len(text), len(self._listed))
        elif not self._lines and not self._in_details:
            self._marks += text.count(".") + text.count("i")
        self._output.add(text)

    def take_line(self, line: str) -> bool:
        """True once the binary has given a summary that agrees with its lines."""
        if not line:
            return False
        if summary := _SUMMARY.match(line):
            passed, failed, ignored, measured = map(int, summary.groups())
            told = Counter[Verdict | None](
                {Verdict.PASSED: passed + measured, Verdict.FAILED: failed, Verdict.SKIPPED: ignored}
            )
            if told.total() == self._announced or self._summary is None:
                self._summary = told
            if told.total() == self._announced and self._tries_left:
                self._tries_left -= 1
                if self._agreeing_lines() is not None:
                    return True
        self._listing = False
        may_be_over = not self._lines or len(self._lines) >= self._announced
        if line in ("failures:", "successes:") and may_be_over:
            self._in_details, self._listing, self._listed = True, line == "failures:", {}
        elif self._in_details and (section := _SECTION.match(line)):
            self._end_section()
            self._section = section[1]
            return False
        elif not self._in_details and self._take_result(line):
            return False
        self._output.add(f"{line}\n")
        return False

    def _take_result(self, line: str) -> bool:
        if line in ("ok", "FAILED") and self._torn is not None:
            for other in self._lines[self._torn + 1 :]:
                other.inside_another = True
            torn = self._lines[self._torn]
            torn.verdict, self._torn = _VERDICTS[line], None
            torn.message = self._collector.message(self._output.text) if line == "FAILED" else ""
        elif line.endswith(" --- FAILED"):
            self._collector.spend(len(line), len(self._quiet_failures))
            self._quiet_failures.append(line.removesuffix(" --- FAILED"))
        elif found := _TEST.search(line[-4000:] if not line.startswith("test ") else line[:4000]):
            result = _Line(_MODE.sub("", found[1].rstrip()), mid_line=not line.startswith("test "))
            if status := _STATUS.match(found[2]):
                result.verdict = _VERDICTS.get(status[1], Verdict.SKIPPED)
                result.message = self._collector.message(status[2] or "")
            elif not result.mid_line:
                self._torn, self._output = len(self._lines), Excerpt()
                self._output.add(f"{found[2]}\n")
            self._collector.spend(len(result.name), len(self._lines))
            self._lines.append(result)
        else:
            return False
        return True

    def _end_section(self) -> None:
        text = self._output.text
        for title in ("\nfailures:\n", "\nsuccesses:\n"):
            head, found, tail = text.rpartition(title)
            text = head if found and not _LISTED.sub("", tail).strip() else text
        if self._section:
            self._captured[self._section] = self._collector.message(text)
        elif not self._in_details or self._lines:
            # Under --nocapture, panics are printed as they happen.
            self._captured[""] = self._collector.message(text)
        self._collector.spend(len(self._section), len(self._captured))
        self._output = Excerpt()

    def _readings(self) -> Iterator[list[_Line]]:
        """The ways to tell results from what tests printed, the plainest first."""
        whole = [line for line in self._lines if not line.mid_line]
        for lines in (whole, self._lines):
            yield lines
            yield [line for line in lines if not line.inside_another]
            yield [line for line in lines if _RUST_PATH.match(line.name)]  # trybuild reports its files so
            yield list({line.name: line for line in lines}.values())  # a test ran its own binary again
        assert self._summary is not None
        passed, skipped = self._summary[Verdict.PASSED], self._summary[Verdict.SKIPPED]
        if self._marks >= passed + skipped and not any(line.verdict is Verdict.FAILED for line in whole):
            self._collector.spend(0, passed + skipped)
            unnamed = [_Line("(unnamed)", Verdict.PASSED)] * passed
            unnamed += [_Line("(unnamed, ignored)", Verdict.SKIPPED)] * skipped
            yield unnamed + [_Line(name, Verdict.FAILED) for name in self._listed]

    def _verdict(self, line: _Line) -> Verdict:
        return Verdict.FAILED if line.name in self._listed else line.verdict or Verdict.PASSED

    def _agreeing_lines(self) -> list[_Line] | None:
        if self._summary is None or self._summary.total() != self._announced:
            return None
        if self._in_details and len(self._listed) != self._summary[Verdict.FAILED]:
            return None
        agreeing = (
            lines for lines in self._readings() if Counter(map(self._verdict, lines)) == self._summary
        )
        return next(agreeing, None)

    def close(self) -> None:
        lines = self._agreeing_lines()
        last_words = "" if self._in_details else self._output.text
        self._end_section()
        if lines is None:
            lines = [line for line in self._lines if not line.mid_line]
            lines += [_Line(name, Verdict.FAILED) for name in self._quiet_failures]
            self._reject(len(lines))
            if self._torn is not None and self._summary is None:
                self._lines[self._torn].verdict = Verdict.UNPROVEN
                self._lines[self._torn].message = self._collector.message("It never ended.", last_words)
        for line in sorted(lines, key=lambda line: line.name):
            verdict, message = self._verdict(line), line.message
            if verdict is Verdict.FAILED:
                own = self._captured.get(line.name)
                message = own or message or self._collector.message(self._captured.get("", ""))
            elif verdict is Verdict.SKIPPED:
                message = message or "ignored"
            self._collector.add(Check(line.name, verdict, message), self._label)

    def _reject(self, seen: int) -> None:
        who = f'the test binary "{self._label}"' if self._label else "a test binary"
        began = f"{who} began {count(self._announced, 'test')}"
        if self._summary is None:
            self._collector.reject(f"{began} and gave no summary")
        else:
            told = ", ".join(f"{number} {verdict}" for verdict, number in self._summary.items())
            self._collector.reject(f"{began}, and its summary ({told}) disagrees with the {seen} lines read")
