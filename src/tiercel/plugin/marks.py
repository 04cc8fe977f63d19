"""Tells Tiercel's markers from a project's own markers of the same names.

`tiercel_requires` and the like are always ours. A short name is ours only on evidence, and where the
evidence is mixed, the choice is the one that cannot turn a failure into a pass.

Every pytest run loads this, so it stays light.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from tiercel.plugin import _compat, state

MARKERS = {
    "requires": "(*gates): Tiercel skips the test while one of these gates of tiercel.toml is closed",
    "depends": "(*tests): Tiercel runs these tests first, and skips this one unless they passed",
    "advisory": ": Tiercel reports the test's verdict, but never changes the exit code for it",
    "trials": "(n, passes=m): Tiercel runs the test n times, and passes it if at least m trials do",
    "only_browser": "(*engines, reason=...): Tiercel skips the test on all other browser engines",
    "skip_browser": "(*engines, reason=...): Tiercel skips the test on these browser engines",
}
PREFIX = "tiercel_"
LONG_NAMES = [PREFIX + name for name in MARKERS]
NAMES = [*LONG_NAMES, *MARKERS]

_TRIALS_KEYWORDS = {"passes", "cases", "stop_early"}
_READS = r"""(?:marker|markers|with_node)\(\s*(?:name\s*=\s*)?{0}|\.name\s*==\s*{0}|{0} in [\w.]*keywords"""
_USES = rf"""mark\.({PREFIX}\w+|depends(?=\(\s*["']?[Tt]est[_A-Z])|trials(?=\(\s*(?:\d|n=|cases=)))"""
_CLAIMS = pytest.StashKey[dict[tuple[str, Path], bool]]()


def register(config: pytest.Config, names: Iterable[str]) -> None:
    """Make these markers known. A sleeping plugin registers only those that a file uses."""
    for name in names:
        if (line := name + MARKERS[name.removeprefix(PREFIX)]) not in config.getini("markers"):
            config.addinivalue_line("markers", line)


def expected_in(node: pytest.Collector) -> list[str]:
    """The markers that a test file or a folder's conftest.py uses in Tiercel's way, judged by its text."""
    if not isinstance(node, pytest.Module | pytest.Directory) or _awake(node):
        return []
    if isinstance(node, pytest.Module) and _imports_tiercel(node.path):
        return NAMES
    text = _source(node.path if isinstance(node, pytest.Module) else node.path / "conftest.py")
    return [name for name in re.findall(_USES, text) if name in NAMES]


def any_ours(item: pytest.Item) -> bool:
    """Whether the test has one of Tiercel's fixtures, or a marker that is meant for it."""
    return _has_our_fixture(item) or any(
        ours(item, mark.name.removeprefix(PREFIX)) for mark in item.iter_markers() if mark.name in NAMES
    )


def gates(item: pytest.Item) -> list[str]:
    """The gates that the test requires."""
    return [str(name) for mark in ours(item, "requires") for name in mark.args]


def trials(item: pytest.Item) -> pytest.Mark | None:
    """The test's nearest `trials` marker."""
    return next((mark for _, mark in ours_with_node(item, "trials")), None)


def ours(item: pytest.Item, name: str) -> list[pytest.Mark]:
    """The test's markers of this kind that are meant for Tiercel, nearest first."""
    return [mark for _, mark in ours_with_node(item, name)]


def ours_with_node(item: pytest.Item, name: str) -> Iterator[tuple[object, pytest.Mark]]:
    """Like `ours`, with the node that has each marker."""
    for node, mark in item.iter_markers_with_node():
        if mark.name == PREFIX + name or (mark.name == name and _is_ours(item, mark)):
            yield node, mark


def unowned(config: pytest.Config, items: list[pytest.Item]) -> dict[str, pytest.Item]:
    """Each short name that we alone have registered, with a test on which it shows no owner."""
    lines = config.getini("markers")
    names = {
        name
        for name, meaning in MARKERS.items()
        if [line for line in lines if _name_in(line) == name] == [name + meaning]
    }
    return {
        mark.name: item
        for item in reversed(items)
        for mark in item.iter_markers()
        if mark.name in names and not _is_claimed(item, mark.name) and not _is_ours(item, mark)
    }


def written_for_tiercel(item: pytest.Item) -> bool:
    """Whether a `pytest =` layer runs the test, or it uses something of ours."""
    awake = _awake(item)
    return bool(awake and awake.has_in_a_layer(item.path)) or _uses_tiercel(item)


def _is_ours(item: pytest.Item, mark: pytest.Mark) -> bool:
    if mark.name in ("requires", "depends") and (mark.kwargs or not mark.args):
        return False
    if mark.name in (
        "only_browser",
        "skip_browser",
    ):  # pytest-playwright's mean the same, for its own fixtures
        names_engines = all(one in ("chromium", "firefox", "webkit") for one in mark.args or [""])
        has_ui = state.ENGINE in getattr(item, "fixturenames", ())
        return has_ui and (names_engines or not _is_claimed(item, mark.name))
    if _is_claimed(item, mark.name):  # a project may also register our markers, to run without Tiercel
        return _is_unmistakable(item, mark) and (mark.name == "trials" or written_for_tiercel(item))
    # A strict project has no unregistered marker of its own.
    if _is_unmistakable(item, mark) or _is_strict(item.config) or _uses_tiercel(item):
        return True
    in_a_layer = written_for_tiercel(item)
    match mark.name:
        case "requires":
            return in_a_layer and bool(_awake(item).config.gates)
        case "depends":
            return any(_names_a_test(item, name, loosely=in_a_layer) for name in mark.args)
        case "trials":  # repeating a test hides no failure, but running it once could
            return in_a_layer or any(type(n) is int for n in (*mark.args[:1], mark.kwargs.get("n")))
    return in_a_layer


def _awake(node: pytest.Item | pytest.Collector) -> Any:
    return node.config.pluginmanager.get_plugin(state.PROJECT)


def _name_in(registration: str) -> str:
    return re.split("[:(]", registration)[0].strip()


def _is_claimed(item: pytest.Item, name: str) -> bool:
    """Whether the project or another plugin registers a marker of this name, or reads one."""
    claims = item.config.stash.setdefault(_CLAIMS, {})
    if (name, item.path) not in claims:
        is_registered = any(
            # pytest-depends registers `depends(name=..., on=...)`, which leaves our form free.
            _name_in(line) == name and not re.search(r"(?i)tiercel|^depends\(\w+=", line)
            for line in item.config.getini("markers")
        )
        reads = re.compile(_READS.format(f"""["']{name}["']"""))
        claims[name, item.path] = is_registered or any(
            name in (text := _source(path)) and reads.search(text) for path in _code_around(item)
        )
    return claims[name, item.path]


def _code_around(item: pytest.Item) -> Iterator[Path]:
    yield item.path
    for plugin in item.config.pluginmanager.get_plugins():
        if isinstance(plugin, ModuleType) and not _is_built_in_or_ours(plugin.__name__):
            path = Path(vars(plugin).get("__file__") or "")
            if path.name != "conftest.py" or item.path.is_relative_to(path.parent):
                yield path


def _is_built_in_or_ours(module: str) -> bool:
    return _compat.is_built_in(module) or module.startswith("tiercel.")


@lru_cache(64)
def _source(path: Path) -> str:
    with suppress(OSError):
        if path.suffix == ".py":
            return path.read_text("utf-8-sig", "replace")
    return ""


@cache
def _imports_tiercel(path: Path) -> bool:
    return "tiercel" in (text := _source(path)) and bool(
        re.search(r"(?m)^[ \t]*(from|import) tiercel\b", text)
    )


def _uses_tiercel(item: pytest.Item) -> bool:
    return _has_our_fixture(item) or _imports_tiercel(item.path)


def _has_our_fixture(item: pytest.Item) -> bool:
    for name, definitions in _compat.fixture_definitions(item).items():
        for definition in reversed(definitions):
            if str(getattr(definition.func, "__module__", "")).startswith("tiercel.plugin."):
                return True
            if name not in definition.argnames:  # it replaces those before it, and does not build on them
                break
    return False


def _is_strict(config: pytest.Config) -> bool:
    with suppress(ValueError):  # settings that came with pytest 9
        strict = config.getini("strict_markers")
        return bool(config.getini("strict") if strict is None else strict)
    return bool(config.getoption("strict_markers") or config.getoption("strict"))


def _is_unmistakable(item: pytest.Item, mark: pytest.Mark) -> bool:
    if mark.name == "requires" and (awake := _awake(item)):
        return any(isinstance(name, str) and _resembles(name, awake.config.gates, 0.75) for name in mark.args)
    return mark.name == "trials" and bool(_TRIALS_KEYWORDS & mark.kwargs.keys())


def _names_a_test(item: pytest.Item, name: object, *, loosely: bool) -> bool:
    text = str(getattr(name, "__name__", name))
    if re.search(r"\.py::|test[^/]*\.py$", text) or (loosely and re.match(r"test(?![a-z]{3})|Test", text)):
        return True
    scopes = (getattr(item, "cls", None), getattr(item, "module", None))
    tests = [known for scope in scopes for known in dir(scope) if known.lower().startswith("test")]
    return _resembles(re.split(r"::|\[", text)[0], tests, 0.85)


def _resembles(word: str, choices: Iterable[str], likeness: float) -> bool:
    """A mistyped name is ours too, so that it gets an error."""
    from difflib import get_close_matches

    known = [choice.lower() for choice in choices]
    return word.lower() in known or bool(get_close_matches(word.lower(), known, 1, likeness))
