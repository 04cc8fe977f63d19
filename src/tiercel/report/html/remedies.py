"""The commands that a report offers. Where it cannot tell that one would work, it gives "" instead."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tiercel.config import load_or_default
from tiercel.config.tables import Layer
from tiercel.core.errors import UsageError
from tiercel.core.secrets import MASK
from tiercel.core.verdicts import Check, LayerResult, Report
from tiercel.report.overview import PARTIAL
from tiercel.report.terminal import TROUBLED, is_configured
from tiercel.shell.plain import to_type

_MOST_NAMED = 3
_PROGRAMS = {
    "pytest": r"(\S*(python[\d.]*|\{python\}) -m |uv run )?(\S*/)?pytest",
    "playwright test": r"(npx|npm|bunx|pnpm|yarn)( exec| -\S+)* playwright test",
}
_SCRIPT = r"npm run \S+ --|(pnpm|yarn|bun) run \S+"
_HAS_A_BASELINE = r"tiercel ((cli|artifact|acp|hub|llm) check|parity (run|compare)|audit)"


class Update(Struct, frozen=True):
    """A kind of stored file that tests compare with, and how to rewrite it."""

    noun: str
    program: str
    option: str
    sign: str
    """A pattern in the message of a test whose file differs, or is missing."""


UPDATES = (
    Update(
        "screenshot", "pytest", "--tiercel-update-screenshots", "pytest with --tiercel-update-screenshots"
    ),
    Update("snapshot", "pytest", "--tiercel-update-snapshots", "pytest with --tiercel-update-snapshots"),
    Update(
        "snapshot",
        "playwright test",
        "--update-snapshots",
        r"(?m)^Error: (A snapshot doesn't exist|expect\(\w+\)\.to(HaveScreenshot|Match(Aria)?Snapshot)\()",
    ),
)


def layers_in(folder: Path | None = None) -> Mapping[str, Layer]:
    """The project's layers. A report must not fail for a broken config."""
    with suppress(UsageError):
        return load_or_default(folder).layers
    return {}


def update_for(check: Check) -> Update | None:
    """What would make it pass, if the change that it saw was intended."""
    fitting = (update for update in UPDATES if re.search(update.sign, check.message))
    return next(fitting, None) if check.verdict in TROUBLED else None


class Remedies:
    """The commands for one report. `layers` are those of the project's config."""

    def __init__(self, report: Report, layers: Mapping[str, Layer]) -> None:
        self._layers = layers
        self.has_layers = bool(layers)
        self._profile = (
            ["--profile", report.origin.profile] if report.origin and report.origin.profile else []
        )
        self.verify = to_type(["tiercel", "verify", *self._profile])
        line = report.origin.command if report.origin else ""
        self.original = "" if MASK in line or line.endswith("…") else line
        """The command that made the report, unless a secret or its end is missing."""
        self.is_verify = bool(re.match(r"tiercel verify( |$)", self.original))
        others = re.sub(r" (-p|--profile) \S+", "", line).split()[2:]
        self.is_whole_profile = bool(self._profile) and not {"--failed", *layers}.intersection(others)

    def again(self, layer: LayerResult) -> str:
        """Runs a layer, or a standalone command, again."""
        return self._run(layer) if is_configured(layer) or self.is_verify else self._original_to_type()

    def _original_to_type(self) -> str:
        """Reports store it in the quotes of sh, on any system."""
        with suppress(ValueError):
            return to_type(shlex.split(self.original))
        return ""

    def accept(self, layer: LayerResult, update: Update, tests: Sequence[Check]) -> str:
        """Rewrites the files of these tests, which are all that need it. It names no more than it must."""
        # Beyond a partial run's own tests, it would accept changes that nobody has seen.
        if PARTIAL.of(layer) or (update.program == "pytest" and len(tests) <= _MOST_NAMED):
            return self.accept_only(layer, update, tests)
        table = self._layers.get(layer.name)
        is_a_script = table and table.results == "playwright" and update.program == "playwright test"
        return self._with(layer, _PROGRAMS[update.program], [update.option]) or (
            self._with(layer, _SCRIPT, [update.option]) if is_a_script else ""
        )

    def accept_only(self, layer: LayerResult, update: Update, tests: Sequence[Check]) -> str:
        """Rewrites the files of these tests, and of no other."""
        options = [update.option, *(f"--tiercel-only={test.id}" for test in tests)]
        return self._with(layer, _PROGRAMS["pytest"], options) if update.program == "pytest" else ""

    def update_baseline(self, layer: LayerResult) -> str:
        """Records today's failures as known, if the command has a baseline."""
        return self._with(layer, _HAS_A_BASELINE, ["--update-baseline"])

    def _run(self, layer: LayerResult) -> str:
        return to_type(["tiercel", "run", layer.name, *self._profile])  # a profile may require gates

    def _with(self, layer: LayerResult, program: str, options: list[str]) -> str:
        """The layer's command with more options, if they would reach that program, on this machine."""
        starts_it = re.compile(f"(?:{program})( |$)").match
        if not is_configured(layer):
            with suppress(ValueError):
                words = shlex.split(self.original)
                end = words.index("--") if "--" in words else len(words)
                kept = [word for word in words[:end] if not word.startswith("--tiercel-only=")]
                added = [option for option in options if option not in kept]
                return to_type([*kept, *added, *words[end:]]) if starts_it(self.original) else ""
        elif (table := self._layers.get(layer.name)) and not table.host:
            line = table.run if isinstance(table.run, str) else " ".join(table.run or ["pytest"])
            if (start := starts_it(line)) and not re.search(
                r"[;&|<>#\n]|(^| )-- ", line[start.end() :].strip()
            ):
                return f"{self._run(layer)} -- {to_type(options)}"
        return ""
