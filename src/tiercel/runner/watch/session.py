"""Decides when the next round is due, and tells a person's edits from what the layers write themselves."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from tiercel.config import FILE_NAME
from tiercel.config.load import read_config
from tiercel.core import secrets
from tiercel.core.errors import TiercelError
from tiercel.process import environment
from tiercel.project.hashes import describe_changes, differing
from tiercel.project.tree import Tree
from tiercel.runner.cache import bytecode
from tiercel.runner.cache.fingerprint import Fingerprints
from tiercel.runner.execution.spares import Spares
from tiercel.runner.history.queries import failed_last
from tiercel.runner.layer_run import Options
from tiercel.runner.plan import Plan
from tiercel.runner.run import Observer, Run
from tiercel.runner.watch import states
from tiercel.runner.watch.layers import Again, Memory, WatchedLayer
from tiercel.runner.watch.states import State

_MOST_CANCELLED = 2
# A file that changes in so many rounds in a row, and never between them, is taken to be written by a layer.
_ROUNDS_IF_MADE = 2
_ROUNDS_AT_FIRST = 3
_ROUNDS_LATER = 5


class Session:
    """One `--watch` of the named layers. A round is `prepare`, `begin` and `settle`; `look` is between."""

    def __init__(
        self, plan: Plan, names: Sequence[str], options: Options, reports: Sequence[Path | None]
    ) -> None:
        self.plan = plan
        self._names = names
        self._reports = reports
        self._root = plan.config.root
        self._tree = Tree(plan.config, reports)
        self._text: bytes | None = None
        self._spares = Spares()
        self._options = structs.replace(options, spares=self._spares)
        self._memory = Memory({})
        with suppress(TiercelError):  # the history only orders the tests
            self._memory.failed_before = failed_last(self._root)
        self._run: Run | None = None
        self._layers: dict[str, WatchedLayer] = {}
        self._heard: set[str] = set()
        self._created: set[str] = set()
        self._unsettled: dict[str, str | None] = {}
        """What changed during the last round, as that left it."""
        self._was_ever_calm = self._is_broken = False
        self.restless = 0
        """How many rounds in a row have ended with other files than they began with."""

    def hear(self, paths: set[str], created: set[str]) -> None:
        """From any thread: these files were written to, and those of them are new."""
        self._created.update(created)
        self._heard.update(paths)
        if run := self._run:
            run.call_soon(partial(self._cancel_doomed, paths))

    def _cancel_doomed(self, paths: Collection[str]) -> None:
        if self.restless < _MOST_CANCELLED:
            self._tree.refresh()
            for layer in self._layers.values():
                if layer.is_doomed_by(paths) and layer.execution:
                    layer.execution.cancel()

    def is_an_input(self, path: str) -> bool:
        """So far as the last round knows."""
        return path == FILE_NAME or any(path in known.state for known in self._memory.layers.values())

    def look(self, heard: Collection[str] = ()) -> str:
        """Between rounds: what has changed that needs a round; empty if nothing has.

        If all that was `heard` is edits, it looks only at those. `settle` finds what that has missed.
        """
        self._tree.refresh_edited(() if any(path.endswith(".gitignore") for path in heard) else heard)
        environment.forget_git()
        if self._read_config() != self._text:
            self.restless = 0
            return f"{FILE_NAME} changed"
        if not self._run:
            return ""
        prints = self._run.prints
        prints.plan = Plan(self.plan.config, self._names, self.plan.profile)
        then, now = self._differences()
        if edited := {key for key in (*then, *now) if self._unsettled.get(key, ()) != now.get(key)}:
            self.restless = 0
            self._memory.written -= edited
        gates = "a gate changed" if prints.plan.gates.open != self.plan.gates.open else ""
        return describe_changes(then, now) or gates

    def _read_config(self) -> bytes:
        try:
            return (self._root / FILE_NAME).read_bytes()
        except OSError:
            return b"\0"

    def _states(self) -> Iterator[tuple[State, State]]:
        """For each layer that was not held back, the state that its result holds for, and the present one."""
        assert self._run
        prints = self._run.prints
        for name in self.plan.layers:
            if self._layers[name].state is not None:
                known = self._memory.layers[name]
                inputs = states.inputs_of(prints, name, prints.take(name), known.reads)
                yield known.state, inputs | states.outputs_of(prints, name)

    def _differences(self) -> tuple[State, State]:
        then, now = State(), State()
        for known, state in self._states():
            for key in differing(known, state) if state != known else ():
                then |= {key: known[key]} if key in known else {}
                now |= {key: state[key]} if key in state else {}
        return then, now

    def prepare(self) -> Plan:
        """The plan of the next round. Raises `UsageError` if tiercel.toml is broken."""
        self.abandon_round()
        secrets.reread_env_files()
        text, config = self._read_config(), self.plan.config
        if text != self._text or self._is_broken:
            self._text, self._is_broken = text, True
            config = read_config(self._root / FILE_NAME)
        plan = Plan(config, self._names, self.plan.profile)
        plan.start, self.plan.start = self.plan.start, None
        plan.note_start(self._reports)
        if config != self.plan.config:
            self._tree = Tree(config, self._reports)
            self._memory.services.keep_only(plan.layers)
        self.plan, self._is_broken = plan, False
        return plan

    def begin(self, observer: Observer, again: Again) -> Run:
        """The next round, ready to execute."""
        taken, created, self._heard, self._created = self._heard, self._created, set(), set()
        heard = list(taken)  # the listening thread may still add to it
        modules = [path for path in heard if path.endswith(".py")]  # they may not be known inputs yet
        bytecode.remove_doubtful(map(self._tree.absolute, modules))
        self._memory.ignored.note(self._tree, heard, created)

        def layer_run(prints: Fingerprints, name: str, options: Options, folder: Path) -> WatchedLayer:
            self._layers[name] = WatchedLayer(self._memory, again, prints, name, options, folder)
            return self._layers[name]

        self._run = Run(self.plan, self._tree, self._options, observer, layer_run)
        return self._run

    def settle(self) -> tuple[str, str]:
        """After a round: why another must follow at once, and why its verdict is in doubt if none does."""
        if self._tree.is_guessed:
            self._tree.refresh()
        then, now = self._differences()
        changed = then.keys() | now.keys()
        unexpected = changed - self._memory.written
        self._unsettled = {key: now.get(key) for key in unexpected}
        what = describe_changes(then, now, sorted(unexpected))
        sources = list(filter(self._is_source, unexpected))
        limit = _ROUNDS_LATER if self._was_ever_calm else _ROUNDS_AT_FIRST
        if not sources and (unexpected & then.keys()) <= self._memory.made:
            limit = _ROUNDS_IF_MADE
        self.restless = self.restless + 1 if unexpected else 0
        self._was_ever_calm |= not unexpected
        if gives_up := self.restless >= limit:
            self._memory.written |= unexpected
            self.restless, self._unsettled = 0, {}
        self._accept(changed & self._memory.written)
        if what and not gives_up:
            return f"{what} during the run", ""
        if self._read_config() != self._text:
            return f"{FILE_NAME} changed during the run", ""
        for name, layer in self._layers.items():
            if layer.state is not None and self._memory.layers[name].result is None:
                return f"{name} has tests left to run", ""
        advice = 'If a layer writes such files, name them in its "outputs" or in .gitignore.'
        return "", f"Files changed during every round: {what}. {advice}" if sources else ""

    def _is_source(self, path: str) -> bool:
        return posixpath.basename(path).startswith(".env") or not self._tree.is_ignored(path)

    def _accept(self, keys: Collection[str]) -> None:
        """Let the results stand for the state in which the layers left these."""
        for known, state in self._states() if keys else ():
            for key in keys:
                known.pop(key, None)
            known.update((key, state[key]) for key in keys if key in state)

    def abandon_round(self) -> None:
        """Forget the last round. After an error, only a key or a new tiercel.toml starts the next."""
        self._run, self._layers = None, {}

    def rest(self) -> None:
        """Get ready for the next round."""
        self._memory.ignored.rest()
        self._spares.refill()

    def stop_services(self) -> None:
        """The next round starts new ones."""
        self._memory.services.keep_only(())

    def close(self) -> None:
        """End all that was kept running."""
        self._spares.close()
        self.stop_services()
