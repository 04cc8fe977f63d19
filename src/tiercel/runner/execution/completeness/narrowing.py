"""Finds inherited environment variables that left tests out, or turned their checks off."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from tiercel.config.tables import Layer
from tiercel.runner.execution.completeness.invocation import Call, flattened

_READ_BY = {
    "pytest": ("PYTEST_ADDOPTS",),
    "go": ("GOFLAGS",),
    "mocha": ("MOCHA_OPTIONS",),
    "node": ("NODE_OPTIONS",),
    "ctest": ("GTEST_FILTER",),
}
_SELECTS = {
    "pytest": r"-[km].*|--(lf|last-failed|sw|stepwise|deselect|ignore.*|co|collect-?only|setup-.*|version)"
    r"|--tiercel-browser|[^-].*\.py(::.*)?",
    "go": r"--?(test\.)?(run|skip|short|list)",
    "mocha": r"-[gfi]|--(f?grep|invert|ignore|exclude|spec|dry-run)|.*\.(spec|test)\.\w+|tests?/.*",
    "node": r"--test-(only|shard|(name|skip)-pattern)",
    "jest": r"-[tof]|--(test(Name|Path(Ignore)?)Patterns?|shard|only\w+|changedSince|selectProjects)",
    "vitest": r"-t|--(testNamePattern|shard|changed|exclude|project|dir)",
    "playwright": r"-[gG]|--(grep(-invert)?|shard|last-failed|only-changed|project|list|test-list.*|no-deps)"
    r"|--ignore-snapshots|[^-].*\.(spec|test)\b.*|(tests?|e2e)/.*",
    "ctest": r"-(R|E|L|LE|I)|--rerun-failed|[^-].*[*.].*",
}
"""The options by which each runner leaves tests out. None of them says afterwards that it did."""
_BY_FORMAT = {"go": "go", "jest": "jest", "libtest": "cargo", "tap": "node"}
_IS_ON = r"^(?!(0|false)$)."
_MAKE_SKIPS = (
    r"(^\s*|(?<!\S)-)[bBdekLmprRsSw]*[intq]\w*(?!\S)"
    r"|--(ignore-errors|dry-run|just-print|recon|touch|question)"
)
_PYTHON = r"\b(python[\d.]*|py\.?test|tox|nox|uv|poetry|pdm|hatch|pipenv|coverage run|behave)\b|\.py\b"


def undeclared_words(
    layer: Layer, calls: Sequence[Call], env: Mapping[str, str]
) -> dict[str, dict[str, list[str]]]:
    """For each runner, the inherited variables that reach it, with the words of each.

    A variable that the layer sets, or that its command names and its `variables` list, is declared.
    """
    every = list(flattened(calls))
    names: dict[str, list[str]] = {"pytest": [], _BY_FORMAT.get(layer.results or "", "pytest"): []}
    for call in every:
        for runner in {inner.runner for inner in flattened([call])} - {""}:
            whole_words = (re.fullmatch(r"\$\{?(\w+)(?::?-.*)?\}?", word) for word in call.step.words)
            named = [found[1] for found in whole_words if found and found[1] not in layer.variables]
            names.setdefault(runner, []).extend(named)
    text = "\n".join(call.step.text for call in every)
    return {
        runner: {
            name: _split(env[name])
            for name in (*_READ_BY.get(runner, ()), *named)
            if env.get(name, "").strip() and name not in layer.env and not _is_replaced(name, text)
        }
        for runner, named in names.items()
    }


def disabled_checks(layer: Layer, calls: Sequence[Call], env: Mapping[str, str]) -> str:
    """The reason for a layer that inherited a variable which turns its checks off, if it did."""
    every = list(flattened(calls))
    text, declared = "\n".join(call.step.text for call in every), {*layer.env, *layer.variables}
    for variable, values, effect in _switches(every, text):
        for name in filter(re.compile(variable).fullmatch, env.keys() - declared):
            if re.search(values, env[name]) and not _is_replaced(name, text):
                return f"{name} {effect}\nUnset it. If the layer should run this way, put it in its env."
    return ""


def _switches(calls: Sequence[Call], text: str) -> Iterator[tuple[str, str, str]]:
    """The variables that let these commands pass without doing their job: name, values and effect."""
    if re.search(_PYTHON, text):
        yield "PYTHONOPTIMIZE", _IS_ON, "turned off assert statements"
    if re.search(r"\b[gc]?make\b", text):
        yield "(GNU)?MAKEFLAGS", _MAKE_SKIPS, "told make to skip commands or ignore errors"
    if any(call.has_hooks for call in calls):
        yield "(?i)npm_config_ignore.scripts", _IS_ON, "skipped a pre or post script"
    if any(call.step.words[:2] == ("npm", "run") and not call.inner for call in calls):
        yield "(?i)npm_config_if.present", _IS_ON, "may have hidden a missing script"


def _is_replaced(name: str, text: str) -> bool:
    return bool(re.search(rf"""(?<!\S){name}=(?!(?:"[^"]*|\S*)\$\{{?{name}\b)""", text))


def _split(value: str) -> list[str]:
    try:
        return shlex.split(value)
    except ValueError:
        return value.split()


def narrowed_by(runner: str, variables: Mapping[str, Sequence[str]], output: str) -> str:
    """The variable that made this runner leave tests out, if any."""
    for name, words in variables.items():
        if runner == "cargo":
            filters = any(word == "--skip" or not word.startswith("-") for word in words[:2])
            if filters and re.search(r"^test result: .* [1-9]\d* filtered out", output, re.MULTILINE):
                return name
        elif runner in _SELECTS and any(
            re.fullmatch(_SELECTS[runner], word.partition("=")[0]) for word in words
        ):
            return name
    return ""


def explain(source: str) -> str:
    """The reason for a layer whose tests this variable or setting narrowed."""
    fix = "Unset it" if source.isidentifier() else "Remove it"
    return (
        f"{source} left some tests out\n"
        f'{fix}. To run some tests once, use "tiercel run LAYER -- ARGUMENTS". '
        "If the layer should always run only these, put the selection in its command or its env."
    )
