"""Runs the manual's examples, and checks its links and its wording.

A block marked `file=NAME` is written into the page's project. A block marked `from=PATH` is an excerpt of
that file. In a `console` block, each `$ ` line is run and must exit 0, or N if it ends with `# exits N`. Each
line below it must be in its output, with the same numbers. Only spacing and what `VARIES` lists may differ,
and `...` stands for any text.
"""

import ast
import re

import pytest

from devtools import reference
from devtools.peers import ROOT
from tests.limits import needs_guard, skip_if, windows_lacks
from tiercel.commands.main import COMMANDS, build_parser

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")])
BLOCK = re.compile(r"^```(?P<info>.*)\n(?P<body>(?:.*\n)*?)```$", re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
README = ROOT / "README.md"
MANUAL = [page for page in PAGES if page.parent != ROOT or page == README]

VARIES = [
    r"\d+\.\d+ ?s\b|\d+ ms\b",  # a measured duration; a timeout such as "5 s" must match
    r"(?:127\.0\.0\.1|localhost):\d+",
    r"\bport \d+",
    r"\bpid \d+",
    r"\d+(?:\.\d+){2,}",  # a version
]
JARGON = re.compile(
    r"(?<![\w./-])(mend(s|ed|ing)?|owe[ds]?|hollow(s|ed|ing)?|(steward|keeper|warden)s?"
    r"|in\s+order\s+of\s+need|scripted\s+models?|(their|its)\s+kin)(?![\w/-]|\.\w)",
    re.IGNORECASE,
)


def pages_with(pattern, pages=PAGES):
    found = [page for page in pages if re.search(pattern, page.read_text("utf-8"), re.MULTILINE)]
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(ROOT)))


def shows(output, line):
    """Whether the output has this line of the manual, in which `...` stands for any text."""

    def pattern(token):
        if token == "...":
            return ".*"
        exact = next((kind for kind in VARIES if re.fullmatch(kind, token)), re.escape(token))
        return rf"(?<!\d)(?<!\d\.)(?:{exact})(?!\.?\d)" if re.search(r"\d", token) else exact

    tokens = re.findall("|".join([*VARIES, r"\.\.\.|\d+(?:\.\d+)?|\S"]), line)
    return bool(re.search(r"\s*".join(map(pattern, tokens)), output))


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("3 passed", "== 3 passed in 0.21s ==", True),
        ("3 passed", "1 passed", False),
        ("3 passed", "13 passed", False),
        ("3 passed", "0.3 passed", False),
        ("exit 1", "exit 12", False),
        ("exit 1", "It ended with exit 1.", True),
        ("rate 0.8", "rate 0.85", False),
        ("rate 1", "rate 1.5", False),
        ("12 tests", "1 2 tests", False),
        ("passed  unit  2 tests  0.1 s", "passed    unit   2 tests    12.4 s", True),
        ("passed  unit  2 tests  0.1 s", "passed    unit   3 tests    0.1 s", False),
        ("passed  unit  2 tests  0.1 s", "passed    unit   2 tests    cached", False),
        ("within 5 s.", "within 6 s.", False),
        ("http://127.0.0.1:8000/a", "http://127.0.0.1:41873/a", True),
        ("pid 12 holds port 80", "pid 3456 holds port 8080", True),
        ("Python 3.11.2", "Python 3.14.0", True),
        ('version "1.9"', 'version "2.0"', False),
        ("commit ... has 2 files", "commit 9f3c has 2 files", True),
        ("commit ... has 2 files", "commit 9f3c has 12 files", False),
        ("a wrapped line", "a wrapped\n    line", True),
    ],
)
def test_numbers_must_match_unless_they_vary(line, output, expected):
    assert shows(output, line) is expected


@pages_with(r"^```(console|.* from=)")
def test_the_examples_work(project, page):
    for block in BLOCK.finditer(page.read_text("utf-8")):
        if name := re.search(r"\bfile=(\S+)", block["info"]):
            project.write(name[1], block["body"].encode()).chmod(0o755)
        if source := re.search(r"\bfrom=(\S+)", block["info"]):
            assert "".join(block["body"].split()) in "".join((ROOT / source[1]).read_text("utf-8").split())
        for step in (
            re.split(r"^\$ ", block["body"], flags=re.MULTILINE)[1:] if block["info"] == "console" else ()
        ):
            skip_if(windows_lacks("the shell that the manual's examples are written for"))
            command, *expected = step.splitlines()
            if re.search(r"tiercel cli (check|watch)", command):
                skip_if(needs_guard)
            outcome = project.run("sh", "-c", command)
            code = re.search(r"# exits (\d+)$", command)
            assert outcome.code == int(code[1] if code else 0), (command, outcome)
            for line in expected:
                assert shows(outcome.text, line), f"{command}\ndid not print\n{line}\nbut\n{outcome}"


@pages_with(r"\]\(")
def test_links_lead_somewhere(page):
    for target, anchor in LINK.findall(BLOCK.sub("", page.read_text("utf-8"))):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], f"{target}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = {ROOT / target for target, _ in LINK.findall(README.read_text("utf-8"))}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def test_the_messages_in_troubleshooting_exist():
    files = [path.read_text("utf-8") for path in ROOT.glob("src/**/*.py")]
    texts = [text for source in files for text in _strings(ast.parse(source))]
    quoted = re.findall(r"^### `(.*)`$", (ROOT / "docs/troubleshooting.md").read_text("utf-8"), re.MULTILINE)
    patterns = {message: re.compile(".+".join(map(re.escape, message.split("...")))) for message in quoted}
    assert len(quoted) > 30
    assert [message for message, pattern in patterns.items() if not any(map(pattern.search, texts))] == []


def _strings(module):
    """Without docstrings, and with "{}" for each value in an f-string."""
    docstrings = {node.value for node in ast.walk(module) if isinstance(node, ast.Expr)}
    for node in ast.walk(module):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node.value


def jargon_in(text):
    """Identifiers may keep their names: a word alone in backticks or quotes, or part of a longer name."""
    return [found[0] for found in JARGON.finditer(re.sub(r'`\w+`|"\w+"', "", text))]


def test_jargon_is_told_from_identifiers():
    assert jargon_in("Mend it: `owed: a.sh changed`. The scripted\nmodel is hollow.") == [
        "Mend",
        "owed",
        "scripted\nmodel",
        "hollow",
    ]
    assert jargon_in('We recommend `owed`, {"owed": 1}, --hollow, keeper.log and is_hollow.') == []


@pages_with("", MANUAL)
def test_the_manual_has_no_jargon(page):
    assert jargon_in(page.read_text("utf-8")) == []


def test_the_help_has_no_jargon():
    parsers = [build_parser(list(COMMANDS)), *reference.parsers()]
    assert {one.prog: words for one in parsers if (words := jargon_in(one.format_help()))} == {}


@pytest.mark.parametrize("page", reference.PAGES, ids=lambda page: page.name)
def test_the_references_are_current(page):
    assert page.read_text("utf-8") == reference.text_of(page), "run: python -m devtools.reference"
