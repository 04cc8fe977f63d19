"""Layers for Python projects. They need pytest in the project's environment, but not Tiercel."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tiercel.config.tables import Layer
from tiercel.process import scratch
from tiercel.process.environment import inherited, project_python
from tiercel.process.supervised import CannotStart, capture
from tiercel.setup.folders import Folder
from tiercel.setup.proposal import Proposal

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "manage.py", "Pipfile")
_WEAK_SIGNS = ("requirements*.txt", "tox.ini")
_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml")
_TESTS = ("test_*.py", "*_test.py")
_COVERAGE_REPORTS = {
    "html": "htmlcov/",
    "xml": "coverage.xml",
    "json": "coverage.json",
    "lcov": "coverage.lcov",
}
_ASK_FOR_VERSIONS = """
import json, sys
from importlib import metadata, util
owners = {"xdist": "pytest-xdist"}
def version(name):
    try:
        return metadata.version(owners.get(name, name))
    except metadata.PackageNotFoundError:
        return ""
print(json.dumps({name: version(name) for name in sys.argv[1:] if util.find_spec(name)}))
"""


def installed(python: str, modules: Iterable[str]) -> dict[str, str] | None:
    """The version of each of these modules that a Python has, or None if it does not start."""
    with suppress(CannotStart), scratch.folder() as empty:
        ended, output = capture([python, "-B", "-c", _ASK_FOR_VERSIONS, *modules], cwd=empty, env=inherited())
        if not ended.code and (answer := re.search(r"^\{.*\}$", output, re.MULTILINE)):
            return dict(json.loads(answer[0]))
    return None


def proposals(folders: Sequence[Folder]) -> Iterator[Proposal]:
    """Tests for each project, and the linters that it configures and has installed."""
    tested: list[Folder] = []
    for folder in folders:
        has_manifest = folder.has(*_MANIFESTS, *_WEAK_SIGNS)
        if (folder.name and not has_manifest) or any(_collects(above, folder) for above in tested):
            continue
        settings = folder.text(*_SETTINGS)
        # Without a manifest, a stray test_x.py deep in another language's project makes no Python project.
        near = [folder, *(child for child in folder.children if child.path.name in ("test", "tests", "e2e"))]
        places = folder.walk(stop_at=(*_MANIFESTS, *_WEAK_SIGNS)) if has_manifest else near
        has_tests = any(place.has(*_TESTS) for place in places) or bool(
            re.search(r"^[ \t]*(testpaths|python_files)\s*=", settings, re.MULTILINE)
        )
        if folder.has("manage.py") and "pytest" not in settings + folder.text("requirements*.txt"):
            layer = Layer("{python} manage.py test --noinput", cwd=folder.name or None)
            yield Proposal(
                "python", layer, comment="The exit code decides. pytest-django can report each test."
            )
        elif has_tests or folder.has(*_MANIFESTS):
            yield Proposal("python", _pytest(folder, settings), has_tests=has_tests)
        else:
            continue
        tested += [folder] if has_tests else []
        yield from _linters(folder, settings)


def _collects(above: Folder, folder: Folder) -> bool:
    """Whether pytest, run in a folder above, also runs the tests of this one."""
    if above not in folder.lineage:
        return False
    paths = re.search(
        r"^testpaths\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", above.text(*_SETTINGS), re.MULTILINE
    )
    starts = {
        path.removeprefix("./").split("/")[0] for path in re.findall(r"[\w.*/-]+", paths[1] if paths else ".")
    }
    return not starts.isdisjoint((".", "*", "**", folder.place_in(above).split("/")[0]))


def _pytest(folder: Folder, settings: str) -> Layer:
    found = re.search(r"^addopts\s*=\s*(\[[^\]]*\]|\"{3}[^\"]*|.*(?:\n[ \t]+.*)*)", settings, re.MULTILINE)
    options, made = found[1] if found else "", []
    # An output that does not appear leaves the layer unproven, so only default places are declared.
    moved = re.search(
        r"^(data_file|output|directory)\s*=", settings + folder.text(".coveragerc"), re.MULTILINE
    )
    if re.search(r"--cov(?![\w-])", options) and not moved:
        reports = re.findall(r"""--cov-report[\s=,"']+(html|xml|json|lcov)(?::([\w./-]+))?""", options)
        made = [".coverage", *(path or _COVERAGE_REPORTS[kind] for kind, path in reports)]
    line = "{python} -m pytest --junitxml={results}"
    return Layer(line, results="junit", cwd=folder.name or None, outputs=folder.outputs(*made))


def _linters(folder: Folder, settings: str) -> Iterator[Proposal]:
    wanted = {}
    if "[tool.ruff" in settings or folder.has("ruff.toml", ".ruff.toml"):
        wanted["ruff"] = "lint", "ruff check --no-fix"
    elif "[flake8]" in settings or folder.has(".flake8"):
        wanted["flake8"] = "lint", "flake8 --extend-exclude=.venv"
    # mypy runs without arguments only if its config says what to check.
    names_files = r"^\[(tool\.)?mypy\]\n((?!\[).*\n)*?(files|packages|modules)\s*="
    if re.search(names_files, folder.text("mypy.ini", ".mypy.ini", *_SETTINGS), re.MULTILINE):
        wanted["mypy"] = "types", "mypy"
    present = (wanted and installed(project_python(folder.root, folder.path), wanted)) or {}
    for tool, (job, line) in wanted.items():
        if tool in present:
            yield Proposal("python", Layer(f"{{python}} -m {line}", cwd=folder.name or None), job)
        elif tool == "ruff" and folder.finds(tool):  # the others must share the project's environment
            yield Proposal("python", Layer(line, cwd=folder.name or None), job)
