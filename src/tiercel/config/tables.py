"""The tables that every project has: layers, services, gates and profiles.

The text under a field is its description in the JSON Schema.
"""

import posixpath
import re
from collections.abc import Collection, Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tiercel.core.errors import suggest

Command = Annotated[str, Meta(min_length=1)] | Annotated[tuple[str, ...], Meta(min_length=1)]
Duration = Annotated[str | float, Meta(extra={"duration": True})]
"""Seconds, or text such as "10m". The loader checks it; `parse_duration` reads it."""
Pattern = Annotated[str, Meta(extra={"regex": True})]
Size = Annotated[str, Meta(pattern=r"^[1-9]\d{1,3}x[1-9]\d{1,3}(x(16|24))?$", examples=["1400x900"])]
Text = Annotated[str, Meta(min_length=1)]
Port = Annotated[int, Meta(ge=1, le=65535)]
ResultFormat = Literal["junit", "libtest", "tap", "go", "jest", "playwright", "tiercel"]


class Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of tiercel.toml. Unknown keys are refused."""

    def check(self, config: Any) -> None:
        """Raise ValueError, with the words that follow the table's name, if it does not fit the config."""

    def commands_by_key(self) -> dict[str, Command | None]:
        """The commands that this table runs, by the key that holds each."""
        return {"run": getattr(self, "run", None)}


def check_names(key: str, names: Iterable[str], kind: str, known: Collection[str]) -> None:
    """Raise ValueError for the first name that is not known, with the nearest spelling."""
    for name in names:
        if name not in known:
            raise ValueError(f'{key} "{name}", which is not a {kind}. {suggest(name, known)}')


class ProcessSettings(Table, frozen=True, kw_only=True):
    """What services, programs and agents have in common."""

    env: dict[str, str] = {}
    """Variables to set."""
    cwd: str | None = None
    """The folder to start in, relative to tiercel.toml."""
    files: dict[str, str] = {}
    """Paths and their text, written into a private HOME."""


class Runnable(ProcessSettings, frozen=True):
    """A table with a required command."""

    run: Command
    """A shell line, or a list of arguments."""


class Ready(Table, frozen=True):
    """When a service counts as started. The default is an open port."""

    http: str | None = None
    """A path that answers with a status below 400."""
    log: Pattern | None = None
    """A regular expression that a line of its output matches."""
    timeout: Duration = "60s"
    """How long to wait."""


class Identity(Table, frozen=True):
    """How to check that the running service is the one that you mean to test."""

    http: str
    """The path that reports its version."""
    equals: str
    """The expected value, such as "{git.commit}"."""
    field: str | None = None
    """A dotted path into the JSON answer. Without it, the whole body is compared."""


class Service(ProcessSettings, frozen=True):
    """A process that tests need, started on a free port and always stopped."""

    run: Command | None = None
    """A shell line, or a list of arguments."""
    url: str | None = None
    """Without `run`: where it is already deployed. With it: its address, such as "https://localhost:{port}"."""
    ready: Ready = Ready()
    """When it counts as started."""
    identity: Identity | None = None
    """A check of its version, which catches a stale binary."""
    port: Port | None = None
    """For a service that cannot be told its port. Nothing else may be listening there."""
    needs: tuple[str, ...] = ()
    """Services to start first. Naming one in a placeholder does the same."""
    inputs: tuple[str, ...] = ()
    """Files that count as inputs of every cached layer that lists this service."""
    restart: bool = False
    """Start it again after a crash, so that later tests still run."""
    allow_crashes: bool = False
    """With `restart`: a crash is reported, and does not fail the layer."""
    ca: str | None = None
    """A PEM file with the certificate that signed its own."""
    insecure: bool = False
    """Do not verify its TLS certificate."""
    host: str | None = None
    """The host to run it on, through ssh."""
    upload: tuple[str, ...] = ()
    """With `host`: patterns of the files that it needs there."""
    display: bool | Size = False
    """Give it an X screen of its own: true for 1400x900 in 24 bits, or a size."""
    interactive: bool = False
    """On a Windows host: start it on the signed-in user's desktop."""


class Layer(Table, frozen=True):
    """One command with its prerequisites."""

    run: Command | None = None
    """A shell line, or a list of arguments."""
    pytest: str | tuple[str, ...] | None = None
    """Instead of `run`: what to give to pytest, in the project's own environment."""
    results: ResultFormat | None = None
    """The format of the results, in the file {results} or on stdout. Without it, the exit code decides."""
    needs: tuple[str, ...] = ()
    """Layers that must pass first."""
    services: tuple[str, ...] = ()
    """Services to run while this layer runs."""
    requires: tuple[str, ...] = ()
    """Required gates. The layer is skipped while one is closed, and is never cached."""
    inputs: tuple[str, ...] | None = None
    """Patterns, relative to tiercel.toml, of the files that it depends on. Naming them turns the cache on."""
    outputs: tuple[str, ...] = ()
    """Patterns of the files that it builds."""
    variables: tuple[str, ...] = ()
    """Names of environment variables whose values belong in the cache key."""
    tools: tuple[Command, ...] = ()
    """Commands, such as "cargo --version", whose output belongs in the cache key."""
    env: dict[str, str] = {}
    """Variables to set."""
    path: dict[str, Command] = {}
    """Commands to put on its PATH, each under a name of your choice, such as claude = "tiercel acp fake"."""
    cwd: str | None = None
    """The folder to start in, relative to tiercel.toml."""
    lock: str | None = None
    """Layers with the same lock never run in parallel."""
    timeout: Duration = "1h"
    """The layer fails when it runs for longer."""
    advisory: bool = False
    """Report its verdict, but never change the exit code."""
    host: str | None = None
    """The host to run it on, through ssh."""
    upload: tuple[str, ...] = ()
    """With `host` or `hosts`: patterns of the files that it needs there. A pytest layer gets the tree too."""
    display: bool | Size = False
    """Give it an X screen of its own: true for 1400x900 in 24 bits, or a size."""
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None
    """With `pytest`: this many xdist workers, on each machine. Each has its own services and browser."""
    hosts: tuple[str, ...] = ()
    """With `pytest`: distribute the tests over these hosts."""

    def commands_by_key(self) -> dict[str, Command | None]:
        """Its `run`, its `tools` and the entries of its `path`."""
        tools = {f"tools[{at}]": tool for at, tool in enumerate(self.tools)}
        return {"run": self.run, **tools, **{f"path.{name}": one for name, one in self.path.items()}}

    def runs_pytest(self) -> bool:
        """Whether its own command names pytest."""
        line = self.run if isinstance(self.run, str) else " ".join(self.run or ())
        return self.pytest is not None or bool(re.search(r"(?<![\w.-])py\.?test(?:\.exe)?(?![\w./-])", line))

    def pytest_words(self, root: Path) -> list[str]:
        """Its `pytest` as arguments. Text is split, unless it is a path that exists."""
        if not isinstance(self.pytest, str):
            return list(self.pytest or ())
        if self.pytest and (root / (self.cwd or "") / self.pytest).exists():
            return [self.pytest]
        import shlex

        return shlex.split(self.pytest)

    def pytest_target(self, root: Path) -> str | None:
        """The file or folder that its `pytest` begins with, relative to tiercel.toml."""
        first = next(iter(self.pytest_words(root)), "-")
        return None if first.startswith("-") else posixpath.join(self.cwd or "", first.partition("::")[0])


class Gate(Table, frozen=True):
    """A named condition for costly or live tests."""

    env: dict[str, str] = {}
    """Variables that must have these values."""
    secrets: tuple[str, ...] = ()
    """Variables that must be set. Their values are masked everywhere."""
    programs: tuple[str, ...] = ()
    """Programs that must be on PATH."""
    needs: tuple[str, ...] = ()
    """Other gates that must be open."""
    env_file: str | None = None
    """A .env file that supplies the variables that the environment lacks."""


class Profile(Table, frozen=True):
    """A named set of required layers and gates."""

    layers: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    """Its layers; their prerequisites come with them. The default is all."""
    require: tuple[str, ...] = ()
    """Gates that must be open. A test or layer that one of them skips is unproven."""


class Quarantine(Table, frozen=True):
    """A test that still runs, but whose failure is only advisory until a date."""

    test: Text
    """Its id in the report. Without "[...]", it covers all of its parameters."""
    reason: Text
    """Why the test is quarantined."""
    until: date
    """The last day, such as 2027-03-31."""

    def covers(self, test: str) -> bool:
        """Whether this entry is for the test with this id."""
        on_any_engine = re.sub(r"-(chromium|firefox|webkit)]$", "]", test)
        return self.test in (test, on_any_engine, test.partition("[")[0])

    @property
    def ended(self) -> bool:
        """Whether its last day has passed."""
        return date.today() > self.until


class Pytest(Table, frozen=True):
    """Settings of the pytest plugin."""

    timeout: Duration = "5m"
    """A test that runs for longer fails, with its stack shown."""


class Runs(Table, frozen=True):
    """How much evidence to keep under .tiercel/runs."""

    keep_for: Duration = "14d"
    """Older runs are removed."""
    max_megabytes: Annotated[float, Meta(gt=0)] = 500
    """Past this size, the oldest runs are removed."""
