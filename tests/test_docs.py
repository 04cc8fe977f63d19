"""Runs the manual's examples.

A block marked `file=NAME` is written into the page's project. In a `console` block, each `$ ` line is run
and must exit 0, or N if it ends with `# exits N`; the lines below it must be in its output, whatever their
digits and spacing. A block marked `from=PATH` is an excerpt of that file.
"""

import re

import pytest

from devtools import reference
from devtools.peers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")])
BLOCK = re.compile(r"^```(?P<info>.*)\n(?P<body>(?:.*\n)*?)```$", re.MULTILINE)


def pages_with(pattern):
    found = [page for page in PAGES if re.search(pattern, page.read_text(), re.MULTILINE)]
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(ROOT)))


def loosely(text):
    return re.sub(r"[\d\s]+", "", text)


@pages_with(r"^```(console|.* from=)")
def test_the_examples_work(project, page):
    for block in BLOCK.finditer(page.read_text()):
        if name := re.search(r"\bfile=(\S+)", block["info"]):
            project.write(name[1], block["body"].encode()).chmod(0o755)
        if source := re.search(r"\bfrom=(\S+)", block["info"]):
            assert loosely(block["body"]) in loosely((ROOT / source[1]).read_text())
        for step in (
            re.split(r"^\$ ", block["body"], flags=re.MULTILINE)[1:] if block["info"] == "console" else ()
        ):
            command, *expected = step.splitlines()
            outcome = project.run("sh", "-c", command)
            code = re.search(r"# exits (\d+)$", command)
            assert outcome.code == int(code[1] if code else 0), (command, outcome)
            for line in expected:
                assert loosely(line) in loosely(outcome.text), (command, line, outcome)


@pages_with(r"\]\(")
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("page", reference.PAGES, ids=lambda page: page.name)
def test_the_references_are_current(page):
    assert page.read_text() == reference.text_of(page), "run: python -m devtools.reference"
