"""Turns a package's test script into a command that also reports each test."""

import re
import shlex
from collections.abc import Iterator, Mapping

from msgspec import Struct

from tiercel.config.tables import ResultFormat
from tiercel.process.platform import WINDOWS
from tiercel.setup import shell_lines

MANAGERS = ("npm", "pnpm", "yarn", "bun")
LAUNCHER = "npm exec --no --"
"""Starts one of a package's programs, whichever manager installed it, and never downloads it."""
_DEEPEST_COPY = 4
"""Scripts that call scripts. Past that, the exit code decides."""
_AT_HAND = (*MANAGERS, "node", "npx", "bunx", "cd", "export", "echo")
_WRAPPERS = (*MANAGERS, "npx", "bunx", "exec", "cross-env", "c8", "nyc", "dotenv", "node", "env-cmd")


class Runner(Struct, frozen=True):
    """The flags that make a test runner report each test, and the format that it then writes."""

    flags: str
    results: ResultFormat


_JEST = Runner("--ci --watchAll=false --json --outputFile={results}", "jest")
_MOCHA = Runner("--reporter=xunit --reporter-option=output={results}", "junit")
_NODE = Runner("--test-reporter=tap", "tap")
RUNNERS = {
    "vitest": Runner("--run --reporter=default --reporter=junit --outputFile.junit={results}", "junit"),
    "jest": _JEST,
    "react-scripts": _JEST,
    "mocha": _MOCHA,
    "_mocha": _MOCHA,
    "ava": Runner("--tap", "tap"),
    "tape": Runner("", "tap"),
    "playwright test": Runner("", "playwright"),
    "bun test": Runner("--reporter=junit --reporter-outfile={results}", "junit"),
}


def call(manager: str, script: str) -> str:
    """The command for a script, ready for further arguments."""
    return f"npm run {script} --" if manager == "npm" else f"{manager} run {script}"


def script_called(words: list[str], scripts: Mapping[str, str]) -> str | None:
    """The script that a command such as "npm run unit" hands over to."""
    if len(words) < 2 or words[0] not in MANAGERS or words[:2] == ["bun", "test"]:
        return None
    rest = [word for word in words[1:] if word not in ("run", "run-script", "-s", "--silent")]
    return rest[0] if len(rest) == 1 and rest[0] in scripts else None


def all_commands(name: str, scripts: Mapping[str, str]) -> Iterator[list[str]]:
    """The commands of a script, and of the scripts that it calls."""
    waiting, seen = [name], {name}
    while waiting:
        for words in shell_lines.commands(scripts[waiting.pop()]):
            if (called := script_called(words, scripts)) is None:
                yield words
            elif called not in seen:
                seen.add(called)
                waiting.append(called)


def _runner(words: list[str]) -> Runner | None:
    if words[:2] == ["bun", "test"]:
        return RUNNERS["bun test"]
    names = [re.sub(r".*/|\.[mc]?js$", "", word) for word in words]
    if names and "--test" in words and not {"node", "tsx"}.isdisjoint(names):
        return _NODE
    candidates = names if names and names[0] in _WRAPPERS else names[:1]
    if "playwright" in candidates and "test" in names:
        return RUNNERS["playwright test"]
    return next((RUNNERS[name] for name in candidates if name in RUNNERS), None)


def reporting(manager: str, name: str, scripts: Mapping[str, str]) -> tuple[str, ResultFormat | None]:
    """The command for a script, and the format of its results if it has one known runner."""
    runners = [runner for words in all_commands(name, scripts) if (runner := _runner(words))]
    if len(runners) == 1:
        dashes = _dashes_to_reach(runners[0], name, scripts)
        if dashes is not None:
            return f"{call(manager, name)}{dashes} {runners[0].flags}".rstrip(), runners[0].results
        if copy := copy_with_flags(manager, name, scripts):
            return copy, runners[0].results
    return call(manager, name), None


def _dashes_to_reach(runner: Runner, name: str, scripts: Mapping[str, str]) -> str | None:
    """Arguments go to the end of a script's last command. Each "npm run" on the way takes one "--"."""
    dashes = ""
    for _ in scripts if runner is not _NODE else ():  # Node wants its flags before the files
        last = (shell_lines.commands(scripts[name]) or [[]])[-1]
        if (called := script_called(last, scripts)) is None:
            return dashes if _runner(last) else None
        name, dashes = called, dashes + " --" * (last[0] == "npm")
    return None


def copy_with_flags(manager: str, name: str, scripts: Mapping[str, str], depth: int = 0) -> str | None:
    """For a plain chain of commands, one of which runs the tests."""
    line, others = scripts[name], {key: script for key, script in scripts.items() if key != name}
    commands = [pipeline.commands[0] for one in shell_lines.statements(line) for pipeline in one.pipelines]
    parts = [line[command.start : command.end] for command in commands]
    is_plain = parts == [part.strip() for part in line.split("&&")]
    if not is_plain or any(one.keyword for one in commands) or "$npm_" in line or depth > _DEEPEST_COPY:
        return None
    chain = [f"{manager} run pre{name}"] * (f"pre{name}" in scripts)
    for part, words in zip(parts, map(shell_lines.words_of, commands), strict=True):
        called = script_called(words, others)
        if called and any(map(_runner, all_commands(called, others))):
            inner = copy_with_flags(manager, called, others, depth + 1)
            if inner is None or not part.startswith(words[0]):
                return None
            chain.append(inner)
        elif runner := _runner(words):
            chain.append(_with_flags(part, words[0], runner))
        elif not words or words[0] in _AT_HAND:
            chain.append(part)
        elif not re.search(r'["$`\\%]', part):  # these quotes mean the same to sh and to cmd.exe
            chain.append(f'npm exec -c "{part}"')
        elif WINDOWS:
            return None
        else:
            chain.append(f"npm exec -c {shlex.quote(part)}")
    return " && ".join(chain + [f"{manager} run post{name}"] * (f"post{name}" in scripts))


def _with_flags(command: str, program: str, runner: Runner) -> str:
    if program not in _AT_HAND:
        command = re.sub(rf"(?<!\S)(?={re.escape(program)}(?!\S))", f"{LAUNCHER} ", command, count=1)
    if runner is not _NODE:
        return " ".join(filter(None, (command, runner.flags, "{args}")))
    command = re.sub(r" --test-reporter(-destination)?[= ]\S+", "", command)
    return re.sub(r" --test(?!\S)", f" --test {runner.flags} {{args}}", command, count=1)
