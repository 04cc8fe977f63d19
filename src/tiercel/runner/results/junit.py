"""JUnit XML, in the dialects that test runners write, and any number of documents in a row.

Parsing starts at the first <testsuite>, so no DOCTYPE is ever read and no entity can be defined.
"""

import re
import socket
from collections.abc import Iterable, Iterator
from xml.parsers import expat

from msgspec import Struct, field

from tiercel.core.fields import FAILED_ATTEMPTS, FLAKY, FailedAttempt
from tiercel.core.files import MIB
from tiercel.core.verdicts import Check, Verdict
from tiercel.runner.results.collector import (
    LONGEST_GROUP,
    Collector,
    Excerpt,
    Unreadable,
    outside_tests,
    to_seconds,
)
from tiercel.runner.results.source import Source, to_utf8

LONGEST_TAG = 16 * MIB
DEEPEST = 100
_LONGEST_PROLOG = 4096

_START = re.compile(rb"<testsuites?[\s>/]|<testcase[\s>/]|</testsuites?>")
_REST_OF_A_COMMENT = re.compile(rb"(?:(?!--|<\?xml).)*+-->", re.DOTALL)
_ONLY_BEGUN = re.compile(rb"<\?xml\s[^<>]*(?:>\s*(?:<[a-z]*)?)?\Z")
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']((?i:iso-?8859|windows-|cp|gb|big5|shift|euc)[\w-]*)""")
# Runners copy control characters into their XML, which forbids them. DEL is allowed, and stands in for ESC.
_CONTROLS = bytes.maketrans(
    bytes([27, *range(9), 11, 12, *range(14, 27), *range(28, 32)]), b"\x7f" + b" " * 28
)
_ESCAPE_REFERENCE = re.compile(rb"&#(?:27|x0{0,2}1[bB]);")
_CONTROL_REFERENCE = re.compile(rb"&#(?:[0-8]|1[124-9]|2\d|3[01]|x0{0,3}(?:[0-8bcefBCEF]|1[\da-fA-F]));")

_NOT_A_TEST = re.compile(r'"(?:before|after) (?:all|each)" hook|^[^ :]+\.[cm]?[jt]sx?$')
"""Mocha's name for a hook, and vitest's for a file that did not load."""
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_ATTACHMENT = re.compile(r"\[\[ATTACHMENT\|([^\n]{1,4096}?)\]\]\n?")
_ATTACHING_PROPERTY = re.compile(r"attachment\d*|playwright_(?:screenshot|trace|video)")
_MOST_ATTACHMENTS = 200
_BROWSERS = ("chromium", "firefox", "webkit")
_CTEST_COULD_NOT = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
_SUITES = ("testsuite", "testsuites")
_FAILURES = ("failure", "error")
_OUTPUTS = ("system-out", "system-err")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_STATUSES = {
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored", "broken", "timeout"), Verdict.FAILED),
    **dict.fromkeys(
        ("skip", "skipped", "notrun", "disabled", "ignored", "pending", "suppressed", "untested", "filtered"),
        Verdict.SKIPPED,
    ),
    **dict.fromkeys(("aborted", "cancelled", "canceled", "interrupted", "undefined"), Verdict.UNPROVEN),
}


class _Node(Struct):
    """A suite or a case that is still open."""

    name: str
    attributes: dict[str, str]
    depth: int
    failures_before: int
    tags: set[str] = field(default_factory=set)
    said: Excerpt = field(default_factory=Excerpt)
    printed: Excerpt = field(default_factory=Excerpt)
    files: dict[str, None] = field(default_factory=dict)
    attempts: list[FailedAttempt] = field(default_factory=list)


class _RootClosed(Exception):
    """Carries the place of the root's last tag."""


def read(source: Source, collector: Collector) -> None:
    """Add a check for each test case, and for each suite that failed outside its cases."""
    if not _next_document(source):
        return
    collector.found = True
    if b"<!ENTITY" in source.passed_over:
        raise Unreadable("the JUnit XML defines entities, which are refused")
    source = Source(_well_formed(to_utf8(source, _encoding(source.passed_over))))
    while _next_document(source):
        _Document(collector).parse(source)
    collector.skip_empty_go_parents()


def _next_document(source: Source) -> bool:
    """What remains of a document that has lost its start or its body must not pass for noise."""
    tag = source.skip_to(_START, (b"<test", b"</test"))
    prolog = source.passed_over
    while tag and prolog.rfind(b"<!--") > prolog.rfind(b"-->"):
        ahead = next(source)
        ahead += next(source, b"")
        comment = _REST_OF_A_COMMENT.match(ahead)
        source.put_back(ahead[comment.end() if comment else 0 :])
        if not comment:  # other output only looked like the start of one
            break
        tag = source.skip_to(_START, (b"<test", b"</test"))
        source.passed_over = prolog = prolog[-_LONGEST_PROLOG:] + b"-->" + source.passed_over
    if tag and not tag.startswith(b"<testsuite"):
        raise Unreadable(f"the JUnit XML is malformed: {tag[:-1].decode()}> lies outside any <testsuite>")
    if not tag and _ONLY_BEGUN.search(source.passed_over):
        raise Unreadable("the JUnit XML is cut short: nothing follows its last <?xml ...?>")
    return bool(tag)


def _encoding(prolog: bytes) -> str:
    declared = _ENCODING.search(prolog)
    name = declared[1].decode() if declared else "utf-8"
    try:
        b"<".decode(name)
    except LookupError:
        raise Unreadable(f'the JUnit XML declares the unknown encoding "{name}"') from None
    return name


def _well_formed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for block in blocks:
        block = (held + block).translate(_CONTROLS)
        if b"&#" in block:
            block = _CONTROL_REFERENCE.sub(b" ", _ESCAPE_REFERENCE.sub(b"\x7f", block))
        cut = block.rfind(b"&", -8)
        block, held = (block, b"") if cut < 0 else (block[:cut], block[cut:])
        yield block
    yield held


class _Document:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        # Newer expats may put events off to a later block, and what follows the root would be lost.
        if defer := getattr(self._parser, "SetReparseDeferralEnabled", None):
            defer(False)
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._depth = 0
        self._open: list[_Node] = []
        self._failures = 0
        self._heading = ""
        self._is_playwright = False
        self._root: dict[str, str] = {}
        self._text: Excerpt | None = None
        self._unscanned = ""
        self._files: list[str] = []
        """The attachments in the open element's text."""

    def parse(self, source: Source) -> None:
        fed, block = 0, b""
        try:
            for block in source:
                self._parser.Parse(block)
                fed += len(block)
                if fed - self._parser.CurrentByteIndex > LONGEST_TAG:
                    raise Unreadable(f"the JUnit XML has a tag longer than {LONGEST_TAG // MIB} MiB")
            block = b""
            self._parser.Parse(block, True)
        except _RootClosed as closed:
            source.put_back(block[max(0, closed.args[0] - fed) :].removeprefix(b"</"))
        except expat.ExpatError as error:
            place = f"{expat.ErrorString(error.code)}, in line {error.lineno} from its first <testsuite>"
            raise Unreadable(f"the JUnit XML is {'malformed' if block else 'cut short'}: {place}") from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise Unreadable(f"the JUnit XML is nested deeper than the limit of {DEEPEST}")
        if tag == "testcase" or tag in _SUITES:
            name = attributes.get("name", "").strip()
            self._open.append(_Node(name, attributes, self._depth, self._failures))
            self._root = attributes if self._depth == 1 else self._root
            self._is_playwright |= self._depth == 1 and attributes.get("id") == attributes.get("name") == ""
        elif tag == "property" and attributes.get("name") in ("skip", "fixme"):
            self._open[-1].tags.add("meant")
        elif tag == "property" and _ATTACHING_PROPERTY.fullmatch(attributes.get("name", "")):
            self._attach(self._open[-1], [attributes.get("value", "")[:4096]])
        elif self._depth == self._open[-1].depth + 1:
            # Node's runner gives a failing "todo" both a <skipped> and a <failure>, and does not count it.
            self._open[-1].tags.add("todo" if tag == "skipped" and attributes.get("type") == "todo" else tag)
            if tag in _FAILURES or tag in _OUTPUTS or tag in _RETRIES or tag == "skipped":
                self._heading = attributes.get("message", "")
                self._text, self._unscanned, self._files = Excerpt(), "", []
                self._parser.CharacterDataHandler = self._add_text

    def _add_text(self, text: str) -> None:
        """Attachments are looked for here, since the middle of a long output is not kept."""
        assert self._text
        self._text.add(text)
        *pieces, rest = _ATTACHMENT.split(self._unscanned + text)
        self._files += pieces[1::2][: _MOST_ATTACHMENTS - len(self._files)]
        self._unscanned = rest[-4200:]

    def _attach(self, node: _Node, files: list[str]) -> tuple[str, ...]:
        kept = tuple(filter(None, map(str.strip, files[: _MOST_ATTACHMENTS - len(node.files)])))
        self._collector.spend(sum(map(len, kept)))
        node.files |= dict.fromkeys(kept)
        return kept

    def _end(self, tag: str) -> None:
        node = self._open[-1]
        if self._depth == node.depth:
            self._open.pop()
            (self._end_case if tag == "testcase" else self._end_suite)(node)
        elif self._depth == node.depth + 1 and self._text:
            self._parser.CharacterDataHandler = None
            heading, body = self._heading.strip(), _ATTACHMENT.sub("", self._text.text).strip("\n")
            files, self._text = self._attach(node, self._files), None
            said = f"{body}\n" if heading[:200] in body else f"{heading}\n{body}\n"
            if tag in _OUTPUTS:
                node.printed.add(f"--- std{tag[-3:]} ---\n{body}\n" if body.strip() else "")
            elif tag not in _RETRIES:
                node.said.add(said)
            elif said.strip() and len(node.attempts) < _MOST_ATTACHMENTS:
                node.attempts.append(FailedAttempt(self._message(said.strip()), files))
        self._depth -= 1
        if not self._depth:
            raise _RootClosed(self._parser.CurrentByteIndex)

    def _end_case(self, case: _Node) -> None:
        stated = {_STATUSES.get(case.attributes.get(key, "").lower()) for key in ("status", "result")}
        failed = Verdict.FAILED in stated or not case.tags.isdisjoint(_FAILURES)
        retried = not case.tags.isdisjoint(_RETRIES)
        self._failures += failed or retried
        said, printed = case.said.text, case.printed.text
        if failed and "todo" not in case.tags:
            verdict, message = Verdict.FAILED, self._message(said, printed)
        elif case.attributes.keys() == {"time"} and not case.tags:  # pytest's, when it is stopped in a test
            self._collector.reject("the run was stopped in the middle of a test")
            return
        elif case.attributes.get("status") == "notrun" and said.startswith(_CTEST_COULD_NOT):
            verdict, message = Verdict.UNPROVEN, self._message(said, printed)
        elif Verdict.SKIPPED in stated or not case.tags.isdisjoint(("skipped", "todo")):
            verdict, message = Verdict.SKIPPED, self._message(said.strip() or "skipped")
        elif Verdict.UNPROVEN in stated:
            verdict, message = Verdict.UNPROVEN, self._message("It did not run to its end.", printed)
        else:
            verdict, message = Verdict.PASSED, ""
        owner = case.attributes.get("classname", "").strip()
        name = "::".join(dict.fromkeys(filter(None, (owner, case.name)))) or "(unnamed)"
        seconds = to_seconds(case.attributes.get("time"))
        extra = FLAKY.entry(True) if retried and verdict is Verdict.PASSED else None
        project = self._project(case)
        check = Check(
            name + project, verdict, message, evidence=tuple(case.files), seconds=seconds, extra=extra
        )
        check = FAILED_ATTEMPTS.added(check, tuple(case.attempts)) if case.attempts else check
        if message.startswith(("collection failure", "collection skipped")) or (
            failed and _NOT_A_TEST.search(name)
        ):
            check = outside_tests(check)
        # Playwright gives a property to each test that it skips on purpose.
        if verdict is Verdict.SKIPPED and self._is_playwright and "meant" not in case.tags:
            self._collector.stopped = f"{check.id[:200]} did not run"
        self._collector.files.add(case.attributes.get("file", "")[-LONGEST_GROUP:])
        self._collector.add(check, self._group())

    def _end_suite(self, suite: _Node) -> None:
        claimed = sum(to_seconds(suite.attributes.get(key)) for key in ("failures", "errors"))
        if not suite.tags.isdisjoint(_FAILURES):
            said = suite.said.text
        elif claimed and self._failures == suite.failures_before:
            said = f"The suite's totals count {claimed:.0f} as failed, but none of its cases shows a failure."
        else:
            return
        self._failures += 1
        message = self._message(said, suite.printed.text)
        self._collector.add(
            outside_tests(
                Check(suite.name or "(suite)", Verdict.FAILED, message, evidence=tuple(suite.files))
            ),
            self._group(),
        )

    def _project(self, case: _Node) -> str:
        """The end of its id. Playwright puts the project in `hostname`, where others put the machine."""
        name = self._open[-1].attributes.get("hostname", "").strip() if self._open else ""
        if not name or case.name.startswith(f"[{name}] "):
            return ""
        by_file = _SCRIPT.search(self._group()) and self._group() == case.attributes.get("classname")
        # vitest and bun name their suites after files too, but name the root, and give it no id.
        is_bare = not self._root.get("name") and name != socket.gethostname()
        is_project = name in _BROWSERS or (by_file and ("id" in self._root or is_bare))
        return f"[{name}]" if is_project else ""

    def _group(self) -> str:
        return self._open[-1].name if self._open else ""

    def _message(self, *parts: str) -> str:
        return self._collector.message(*(part.replace("\x7f", "\x1b") for part in parts))
