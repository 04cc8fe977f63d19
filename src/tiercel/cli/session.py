"""The `cli` fixture: the programs of tiercel.toml, in one test's private folders."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import structs

from tiercel.cli import watching
from tiercel.cli.execution import Prompt, execute
from tiercel.cli.launcher import Launcher, choose_program
from tiercel.cli.result import Result
from tiercel.cli.workspace import Workspace
from tiercel.config import Config
from tiercel.core import secrets
from tiercel.core.errors import Unproven
from tiercel.core.files import safe_name
from tiercel.core.waiting import parse_duration
from tiercel.process.platform.short_paths import short
from tiercel.shell.placeholders import Values

Argument = str | int | float | os.PathLike[str]


class Session:
    """One test's workspace, which all of its programs share."""

    def __init__(
        self,
        config: Config,
        values: Values,
        variables: Mapping[str, str],
        snapshot_stem: Path,
        *,
        update: bool,
    ) -> None:
        self.config = config
        self.listeners: list[Callable[[str, Result], None]] = []
        """Each hears of every call, with the program's name, before the call is judged."""
        self._values = values
        self._variables = variables
        self._snapshot_stem = snapshot_stem
        self._update = update
        self._unnamed_snapshots = 0
        self._launchers: dict[str, Launcher] = {}
        self._copied: set[Path] = set()

    @cached_property
    def space(self) -> Workspace:
        """The workspace, which is created on first use."""
        return Workspace.take()

    def launcher(self, name: str) -> Launcher:
        """The named program's launcher. The first use writes its files."""
        if name not in self._launchers:
            table = self.config.programs[name]
            launcher = Launcher(name, table, self.config.root, self._values, self.space)
            launcher.env = {**self._variables, **launcher.env}
            if table.cwd and launcher.folder not in self._copied:
                from tiercel.cli.copies import copy_folder

                copy_folder(launcher.folder, self.space.cwd, link_dependencies=True)
                self._copied.add(launcher.folder)
            self._launchers[name] = launcher
        return self._launchers[name]

    def compare(self, result: Result, name: str) -> None:
        """Compare a result with its snapshot, or update the snapshot."""
        __tracebackhide__ = True
        from tiercel.cli import snapshots

        if not name:
            self._unnamed_snapshots += 1
            name = str(self._unnamed_snapshots) if self._unnamed_snapshots > 1 else ""
        space, stem = self.space, self._snapshot_stem
        places = {space.cwd: "[CWD]", space.home: "[HOME]", space.tmp: "[TMP]", self.config.root: "[ROOT]"}
        places[Path(short(space.tmp))] = "[TMP]"
        masks = self.config.programs[result.words[0]].masks
        output = snapshots.Output(result, {str(place): mark for place, mark in places.items()}, masks)
        path = stem.with_name(f"{stem.name}.{safe_name(name)}.txt" if name else f"{stem.name}.txt")
        snapshots.compare(output, path, update=self._update)

    def close(self) -> None:
        """Release the workspace."""
        if "space" in vars(self):
            self.space.release()


class Cli:
    """Runs the project's one program. With several, `cli["NAME"]` chooses."""

    def __init__(self, session: Session, name: str | None = None) -> None:
        self._session = session
        self._name = name

    def __getitem__(self, name: str) -> "Cli":
        return Cli(self._session, choose_program(self._session.config, name))

    def __repr__(self) -> str:
        return f"<cli {self._name or ', '.join(self._session.config.programs)}>"

    def _space(self) -> Workspace:
        """With the program's files in place, so that they do not overwrite the test's own later."""
        if self._name or len(self._session.config.programs) == 1:
            self._session.launcher(choose_program(self._session.config, self._name))
        return self._session.space

    @property
    def cwd(self) -> Path:
        """The private working folder."""
        return self._space().cwd

    @property
    def home(self) -> Path:
        """The private HOME. The config folder is `.config` in it."""
        return self._space().home

    def run(
        self,
        *args: Argument,
        exit: int | Collection[int] | None = 0,
        stdin: str | bytes | None = None,
        env: Mapping[str, str | None] | None = None,
        timeout: float | str | None = None,
        answers: Mapping[Prompt, str] | Iterable[tuple[Prompt, str]] | None = None,
        watch: bool | Literal["report"] = False,
    ) -> Result:
        """Run it, and fail unless it ends with `exit`, which may be several codes, or None for any.

        A variable that is None in `env` is unset. With `answers` it runs on a terminal, and gets each
        answer when its prompt appears. With `watch=True` its effects are prevented and fail the test;
        with `watch="report"` they are prevented and left in `effects` for the test to judge.
        """
        __tracebackhide__ = True
        session = self._session
        name = choose_program(session.config, self._name, 'cli["NAME"].run(...)')
        if answers is not None and stdin is not None:
            raise TypeError(
                "cli.run() takes stdin or answers, not both: with answers, stdin is the terminal."
            )
        call = session.launcher(name).call([_word(word) for word in args], session.space.cwd)
        if answers is not None:
            pairs = list(answers.items() if isinstance(answers, Mapping) else answers)
            call = structs.replace(call, answers=pairs, env={**call.env, "TERM": "xterm"})
        if env:
            merged = {key: str(value) for key, value in {**call.env, **env}.items() if value is not None}
            secrets.add_from(merged)
            call = structs.replace(call, env=merged)
        call = structs.replace(
            call,
            stdin=stdin.encode() if isinstance(stdin, str) else stdin,
            timeout=call.timeout if timeout is None else parse_duration(timeout),
        )
        result = watching.watch(call, session.space, session.space.state()) if watch else execute(call)[0]
        result = replace(result, compare=session.compare, is_exit_checked=exit is not None)
        for listener in session.listeners:
            listener(name, result)
        _judge(result, exit, watch)
        return result


def _word(argument: Argument) -> str:
    if isinstance(argument, bool) or not isinstance(argument, str | int | float | os.PathLike):
        raise TypeError(
            f'cli.run() takes each argument on its own, as in cli.run("add", "x"), not {argument!r}.'
        )
    return str(argument) if isinstance(argument, int | float) else os.fspath(argument)


def _judge(result: Result, wanted: int | Collection[int] | None, watch: bool | str) -> None:
    __tracebackhide__ = True
    if result.effects and watch != "report":
        raise AssertionError(secrets.mask(f"{result.command} {result.findings}{result.streams()}"))
    if result.cut_short:
        raise AssertionError(secrets.mask(f"{result.command} {result.cut_short}.{result.streams(40)}"))
    codes = [wanted] if isinstance(wanted, int) else wanted
    if codes is not None and result.exit_code not in codes:
        expected = " or ".join(map(str, codes))
        raise AssertionError(
            f"{result.command} ended with {result.ending}, not {expected}.{result.streams(40)}"
        )
    if result.findings.doubt and not result.effects:
        raise Unproven(f"{result.command} showed no effects. {result.findings.doubt}")
