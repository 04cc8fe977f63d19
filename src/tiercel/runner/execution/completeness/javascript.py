"""Reads a layer's JavaScript tests for what no runner's results show: a forgotten `.only`, and an early exit.

Either looks just like tests that were deleted or skipped on purpose.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from tiercel.core.verdicts import Check, Verdict
from tiercel.project.listing import project_files
from tiercel.runner.execution.completeness.invocation import text_of

_SOURCE = re.compile(r"\.(?:[cm]?[jt]sx?|coffee)$")
_TEST_FILE = re.compile(r"(?i)(?<![a-z])(?:tests?|specs?|e2e|cy)(?![a-z])")
_NAMES_A_FILE = re.compile(r"\.(?:test|spec)\.[cm]?[jt]sx?::")
_SAMPLE = re.compile(r"(?i)(?:fixture|example|template|vendor).*/")
_HINT = re.compile(r"\.\s*only\b|\bonly\s*:\s*true|\bf(?:it|describe)\b")
_STRING = r"""'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|`(?:\\.|[^`\\])*+`"""
_REGEX = r"(?<=[(,=:]) ?/(?![*/])(?:\\.|[^/\\\n]){1,200}+/"
_TOKEN = re.compile(
    rf"//[^\n]*|/\*.*?(?:\*/|\Z)|{_STRING}|{_REGEX}"
    rf"|(?<![\w$.])(?P<callee>[\w$]++(?:\s*+\.\s*+[\w$]++)*+)\s*+(?=[(`])"
    rf"(?:\(\s*+(?P<title>{_STRING})(?P<more>\s*+,(?P<option>\s*+\{{[^{{}}]{{0,200}}\bonly\s*:\s*true)?)?)?",
    re.DOTALL,
)
_DECLARES = re.compile(r"f?(?:describe|it)|context|suite|specify|test")
_IMPORTS = {
    "@playwright/test": "playwright",
    "vitest": "vitest",
    "node:test": "node",
    "@jest/globals": "jest",
}
_NODE_IGNORED_IT = "'only' and 'runOnly' require the --test-only"


def forgotten_focus(root: Path, folder: Path, runners: Set[str], checks: Sequence[Check], output: str) -> str:
    """The reason for a layer in which a focus kept other tests from running.

    A focus counts only against the layer that ran it. Without checks, any in a test file does.
    """
    lists_the_rest = runners and runners <= {"jest", "vitest"}
    if lists_the_rest and checks and all(check.verdict is not Verdict.SKIPPED for check in checks):
        return ""
    ran = "\n".join(check.id for check in checks if check.verdict is not Verdict.SKIPPED)
    for name, text in _sources(root, folder):
        if not _HINT.search(text):
            continue
        imported = {runner for module, runner in _IMPORTS.items() if re.search(f"[\"']{module}[\"']", text)}
        if (runners and imported and imported.isdisjoint(runners)) or (
            "node" in imported and _NODE_IGNORED_IT in output
        ):
            continue
        for line, word, titles in _focuses(text):
            if _ran_one_of(titles, name, ran) if checks else _is_test_file(name):
                return f"{word} in {name}:{line} kept other tests from running\nRemove it, and run again."
    return ""


def node_file_that_exited(root: Path, folder: Path, checks: Sequence[Check]) -> str:
    """The reason for a layer in which a file of node:test ended early. If that was with 0, Node passes it."""
    reported = {part for check in checks for part in re.sub(r" #\d+$", "", check.id).split("::")}
    paths = {Path(folder, name).resolve() for name in reported if _SOURCE.search(name)}
    files = {name: _outermost_tests(text) for name, text in _sources(root, folder) if "node:test" in text}
    uses = Counter(title for titles in files.values() for title in set(titles))
    for name, titles in files.items():
        began = any(uses[title] == 1 and title in reported for title in titles)
        if titles and ((root / name).resolve() in paths or (began and titles[-1] not in reported)):
            return f'{name} ended before its test "{titles[-1]}" did\nLook for a call of process.exit().'
    return ""


def _sources(root: Path, folder: Path) -> Iterator[tuple[str, str]]:
    for name in project_files(root):
        if _SOURCE.search(name) and (root / name).is_relative_to(folder):
            yield name, text_of(root / name)


def _outermost_tests(text: str) -> list[str]:
    """The titles of those that are plain to see, and that nothing can have made conditional."""
    return [
        title
        for found in _TOKEN.finditer(text)
        if found["callee"] in ("test", "it") and found["more"] and text[found.start() - 1] == "\n"
        if (title := found["title"][1:-1]) == _fixed_part(found["title"]) and re.fullmatch(r"[^:{]+", title)
    ]


def _focuses(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each one's line and spelling, and its title, or all of the file's titles if its own is computed."""
    calls = [
        (found, re.findall(r"[\w$]+", found["callee"])) for found in _TOKEN.finditer(text) if found["callee"]
    ]
    titles = [_fixed_part(found["title"]) for found, parts in calls if _DECLARES.fullmatch(parts[0])]
    for found, parts in calls:
        is_short = parts[0] in ("fit", "fdescribe")
        if not (is_short or "only" in parts[1:] or found["option"]):
            continue
        word = parts[0] if is_short else "only: true" if found["option"] else f"{parts[0]}.only"
        line = text.count("\n", 0, found.start()) + 1
        if found["more"] and (title := _fixed_part(found["title"])):
            yield line, word, [title]
        elif _DECLARES.fullmatch(parts[0]) and (parts != ["fit"] or found["title"]):
            yield line, word, [title for title in titles if title]


def _fixed_part(literal: str | None) -> str:
    """The longest piece of a title that every runner reports as it is written."""
    pieces = re.split(r"\$\{[^}]*\}|\$\w+|%\w|\\.|\s{2,}|[#\n]", (literal or "")[1:-1])
    return max((piece.strip() for piece in pieces), key=len)


def _is_test_file(name: str) -> bool:
    return bool(_TEST_FILE.search(name) and not _SAMPLE.search(name))


def _ran_one_of(titles: Sequence[str], file: str, ran: str) -> bool:
    stem = Path(file).stem
    if _TEST_FILE.search(stem):  # where an id names its file, that must be this one
        ran = "\n".join(
            line for line in ran.split("\n") if f"{stem}." in line or not _NAMES_A_FILE.search(line)
        )
    if not titles:
        return bool(ran) and _is_test_file(file)
    # A piece of a computed title may end inside a word, but a very short one would be found anywhere.
    return any(
        title in ran if len(title) > 3 else re.search(rf"(?<![a-zA-Z]){re.escape(title)}(?![a-zA-Z])", ran)
        for title in titles
    )
