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
from tiercel.runner.results import Reading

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


def forgotten_focus(root: Path, folder: Path, runners: Set[str], reading: Reading | None, output: str) -> str:
    """The reason for a layer in which a focus kept other tests from running.

    A focus counts only against the layer that ran its file. Without results, any in a test file does.
    """
    checks = reading.checks if reading else ()
    lists_the_rest = runners and runners <= {"jest", "vitest"}
    if lists_the_rest and checks and all(check.verdict is not Verdict.SKIPPED for check in checks):
        return ""
    ran = "\n".join(check.id for check in checks if check.verdict is not Verdict.SKIPPED)
    names = _source_files(root, folder)
    suspects = {name: text for name in names if _HINT.search(text := text_of(root / name))}
    loaded = _reported(names, reading) if suspects and reading else set()
    loaded_text = "\n".join(text_of(root / name) for name in loaded)
    for name, text in suspects.items():
        imported = {runner for module, runner in _IMPORTS.items() if re.search(f"[\"']{module}[\"']", text)}
        if (runners and imported and imported.isdisjoint(runners)) or (
            "node" in imported and _NODE_IGNORED_IT in output
        ):
            continue
        for line, word, title, is_certain in _focuses(text):
            if not checks:
                counts = _is_test_file(name)
            elif name in loaded:
                counts = is_certain or _ran(title, name, ran)
            elif title:  # of a helper or of a compiled file, unless a file that ran has that title too
                counts = _ran(title, name, ran) and (title not in loaded_text or _imports(loaded_text, name))
            else:
                counts = _imports(loaded_text, name) if loaded else _is_test_file(name)
            if counts:
                return f"{word} in {name}:{line} kept other tests from running\nRemove it, and run again."
    return ""


def sets_bail(root: Path, reading: Reading) -> str:
    """The test file that calls mocha's `bail()`, which silently drops the rest of a suite after a failure."""
    names = _source_files(root, root)
    tests = sorted(_reported(names, reading)) or filter(_is_test_file, names)
    return next((name for name in tests if re.search(r"\.bail\((?!false)", text_of(root / name))), "")


def node_file_that_exited(root: Path, folder: Path, checks: Sequence[Check]) -> str:
    """The reason for a layer in which a file of node:test ended early. If that was with 0, Node passes it."""
    reported = {part for check in checks for part in re.sub(r" #\d+$", "", check.id).split("::")}
    paths = {Path(folder, name).resolve() for name in reported if _SOURCE.search(name)}
    texts = ((name, text_of(root / name)) for name in _source_files(root, folder))
    files = {name: _outermost_tests(text) for name, text in texts if "node:test" in text}
    uses = Counter(title for titles in files.values() for title in set(titles))
    for name, titles in files.items():
        began = any(uses[title] == 1 and title in reported for title in titles)
        if titles and ((root / name).resolve() in paths or (began and titles[-1] not in reported)):
            return f'{name} ended before its test "{titles[-1]}" did\nLook for a call of process.exit().'
    return ""


def _source_files(root: Path, folder: Path) -> list[str]:
    return [
        name for name in project_files(root) if _SOURCE.search(name) and (root / name).is_relative_to(folder)
    ]


def _reported(names: Sequence[str], reading: Reading) -> set[str]:
    """Those of these files that the results name: by an absolute path, or from some folder above them."""
    paths = {*reading.files, *(check.id.partition("::")[0] for check in reading.checks)}
    ends = {f"/{path}".replace("\\", "/") for path in paths if _SOURCE.search(path)}
    endings = {end[slash.start() + 1 :] for end in ends for slash in re.finditer("/", end)}
    relative = tuple(ends)
    return {name for name in names if name in endings or name.endswith(relative)}


def _imports(text: str, file: str) -> bool:
    return bool(re.search(rf"/{re.escape(Path(file.removesuffix('/index.js')).stem)}(\.\w+)?[\"']", text))


def _outermost_tests(text: str) -> list[str]:
    """The titles of those that are plain to see, and that nothing can have made conditional."""
    return [
        title
        for found in _TOKEN.finditer(text)
        if found["callee"] in ("test", "it") and found["more"] and text[found.start() - 1] == "\n"
        if (title := found["title"][1:-1]) == _fixed_part(found["title"]) and re.fullmatch(r"[^:{]+", title)
    ]


def _focuses(text: str) -> Iterator[tuple[int, str, str, bool]]:
    """Each one's line, spelling and title, if that is not computed; and whether it surely declares a test."""
    for found in _TOKEN.finditer(text):
        first, *rest = re.findall(r"[\w$]+", found["callee"] or "") or [""]
        is_short = first in ("fit", "fdescribe")
        if not (is_short or "only" in rest or found["option"]):
            continue
        word = first if is_short else "only: true" if found["option"] else f"{first}.only"
        title = _fixed_part(found["title"]) if found["more"] else ""
        is_certain = bool(_DECLARES.fullmatch(first) and (first != "fit" or rest or found["title"]))
        if title or is_certain:
            yield text.count("\n", 0, found.start()) + 1, word, title, is_certain


def _fixed_part(literal: str | None) -> str:
    """The longest piece of a title that every runner reports as it is written."""
    pieces = re.split(r"\$\{[^}]*\}|\$\w+|%\w|\\.|\s{2,}|[#\n]", (literal or "")[1:-1])
    return max((piece.strip() for piece in pieces), key=len)


def _is_test_file(name: str) -> bool:
    return bool(_TEST_FILE.search(name) and not _SAMPLE.search(name))


def _ran(title: str, file: str, ran: str) -> bool:
    stem = Path(file).stem
    if _TEST_FILE.search(stem):  # where an id names its file, that must be this one
        ran = "\n".join(one for one in ran.split("\n") if f"{stem}." in one or not _NAMES_A_FILE.search(one))
    # A piece of a computed title may end inside a word, but a very short one would be found anywhere.
    pattern = re.escape(title) if len(title) > 3 else rf"(?<![a-zA-Z]){re.escape(title)}(?![a-zA-Z])"
    return bool(re.search(pattern, ran))
