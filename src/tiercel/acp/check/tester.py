"""What a probe works with: one agent process at a time, the scripted model, and the results."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
from msgspec import Struct

from tiercel.acp.check.results import NEEDS_MODEL, Results
from tiercel.acp.check.scenarios import Reply, Scenario, ScenarioModel
from tiercel.acp.check.tool_calls import Job
from tiercel.acp.client import LOGIN_REQUIRED, AgentClient, LoginRequired
from tiercel.acp.connection import AgentError
from tiercel.acp.launch import Launch
from tiercel.acp.rules import SCHEMA, Rule
from tiercel.acp.session import Policy, Session, Turn
from tiercel.acp.traffic import Finding, Json, Message
from tiercel.core import scratch
from tiercel.core.errors import Unproven
from tiercel.core.platform.shells import NATIVE
from tiercel.core.verdicts import Verdict
from tiercel.core.waiting import Deadline

_LEAST_GRACE = 4.0


class Skip(Exception):
    """The probe's rules do not apply to this agent."""


class ProbeFailed(Exception):
    """The probe cannot go on, and has said why."""


class Probe(Struct, frozen=True):
    run: Callable[["Tester"], None]
    rules: tuple[Rule, ...]
    """Those that are skipped or unproven when it cannot be set up."""


def probe(*rules: Rule) -> Callable[[Callable[["Tester"], None]], Probe]:
    return lambda run: Probe(run, rules)


class CheckRun:
    """What the testers of one check share."""

    def __init__(
        self, new_launch: Callable[[], Launch], timeout: float, login: str | None, model: ScenarioModel | None
    ) -> None:
        self.new_launch, self.timeout, self.login, self.model = new_launch, timeout, login, model
        self.results = Results(has_model=model is not None)
        self.start_up = 0.0
        self.longest_line = 0
        self.abandoned = False


class Stub:
    """One run of stub.py."""

    def __init__(self, mode: str) -> None:
        self._record = scratch.new_folder() / "ran.json"
        self.argv = [sys.executable, "-S", str(Path(__file__).with_name("stub.py")), mode, str(self._record)]
        self.line = " ".join(map(NATIVE.quote, self.argv))

    def record(self) -> Json:
        return dict(json.loads(self._record.read_bytes())) if self._record.exists() else {}

    def end(self) -> None:
        """Let one that stays come to its end, as any command does in time."""
        self._record.with_suffix(".end").touch()

    def is_running(self) -> bool:
        try:
            return psutil.Process(self.record()["pid"]).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class Tester:
    def __init__(self, run: CheckRun) -> None:
        self.run = run
        self.offer: Json = {}
        """The client's capabilities, from the next start on."""
        self.grace = _LEAST_GRACE
        """How long to wait for what should happen at once. It grows with the time that a start takes."""
        self._launch, self._folder = run.new_launch(), scratch.new_folder()
        self._client: AgentClient | None = None
        self._monitoring = True

    def start(self) -> AgentClient:
        """A new process with the same HOME, not yet initialized."""
        self.stop()
        if self.run.abandoned:
            raise ProbeFailed
        run = self.run
        self._client = AgentClient(self._launch, self._folder, timeout=run.timeout, login=run.login)
        self._client.permissions = "allow"
        return self._client

    def initialize(self) -> Json:
        assert self._client
        result = self._client.initialize(capabilities=self.offer)
        seconds = time.monotonic() - self._client.connection.started
        self.grace = min(self.run.timeout, max(_LEAST_GRACE, 3 * seconds))
        self.run.start_up = self.run.start_up or seconds
        return result

    @property
    def client(self) -> AgentClient:
        if self._client is None:
            self.start()
            self.initialize()
        assert self._client
        return self._client

    @property
    def is_up(self) -> bool:
        return bool(self._client and self._client.info is not None and not self._client.connection.ended)

    def stop(self) -> None:
        if client := self._client:
            client.kill()
            self._absorb(client)
            self._client = None

    def _absorb(self, client: AgentClient) -> None:
        self.run.longest_line = max(self.run.longest_line, client.connection.framer.longest)
        if self._monitoring:
            self.run.results.absorb(client.findings, client)
            if unread := client.connection.unread:
                self.run.results.note(Verdict.UNPROVEN, [SCHEMA], f"{unread}, so the rest went unchecked.")

    def stop_monitoring(self) -> None:
        """From here on it is we who break the protocol, so the rules for all traffic no longer bind."""
        if self._client:
            self._absorb(self._client)
        self._monitoring = False

    def perform(self, one: Probe) -> None:
        results = self.run.results
        try:
            one.run(self)
        except Skip as why:
            results.note(Verdict.SKIPPED, one.rules, str(why))
        except ProbeFailed:
            self.stop()
        except (AssertionError, Unproven) as error:
            results.note(Verdict.UNPROVEN, one.rules, f"It could not be put to the test. {error}")
            self.stop()
        if self._client and self._client.connection.ended:
            self.stop()

    def fail(self, rule: Rule, text: str, *proof: Message | None) -> None:
        self.run.results.fail(Finding(rule, text, tuple(filter(None, proof))), self._client)

    def passed(self, *rules: Rule, note: str = "") -> None:
        self.run.results.note(Verdict.PASSED, rules, note)

    def expect(self, rule: Rule, holds: object, text: str, *proof: Message | None) -> None:
        if holds:
            self.passed(rule)
        else:
            self.fail(rule, text, *proof)

    @contextmanager
    def blaming(self, *rules: Rule, when: str = "") -> Iterator[None]:
        """An error, a silence or an exit in here breaks these rules. Silence and exits end the probe."""
        try:
            yield
        except AssertionError as error:
            if isinstance(error, AgentError) and error.code == LOGIN_REQUIRED:
                raise LoginRequired(self.client.login_help(error)) from None
            for rule in rules:
                self.fail(rule, f"{when}: {error}" if when else str(error))
            if isinstance(error, AgentError):
                raise Skip(f"{rules[0].id} failed.") from None
            raise ProbeFailed from None
        self.passed(*rules)

    def needs(self, *keys: str) -> None:
        if not self.client.can(*keys):
            raise Skip(f"The agent does not advertise {'.'.join(keys)}.")

    @property
    def model(self) -> ScenarioModel:
        if self.run.model is None:
            raise Skip(NEEDS_MODEL)
        return self.run.model

    def scenario(self, *replies: Reply) -> Scenario:
        """Without a model, the replies have no effect."""
        scenario = Scenario(replies)
        if self.run.model:
            self.run.model.add(scenario)
        return scenario

    def session(self) -> Session:
        """A new one. They share a folder, since some agents take as long over a new one as over a start."""
        return self.client.new_session()

    def play(
        self, *replies: Reply, permissions: Policy = "allow", session: Session | None = None
    ) -> tuple[Turn, Scenario]:
        """Start a turn that needs the model."""
        self.model.add(scenario := Scenario(replies))
        return (session or self.session()).start(scenario.prompt, permissions=permissions), scenario

    def reach(self, turn: Turn, scenario: Scenario, moment: Callable[[], object], what: str) -> None:
        """Wait for a moment in a turn."""
        self.soon(lambda: moment() or turn.done or self.client.connection.ended, self.run.timeout)
        if not moment():
            self.finish(turn, scenario, timeout=0.1)
            raise Skip(f"The turn ended, and the agent did not {what}.")

    def finish(self, turn: Turn, scenario: Scenario, timeout: float | None = None) -> None:
        turn.wait(timeout)
        if scenario.missing_tool:
            raise Skip(
                f"No {scenario.missing_tool} tool was found among those that the agent offers its model. "
                f"If it has one, name it with tools.{scenario.missing_tool} in its [agent.NAME] table."
            )

    def ask_permission(self, name: str, policy: Policy) -> tuple[Turn, Path]:
        """Start a turn that would make a file, and wait until the agent asks whether it may."""
        for kind in ("write", "shell"):  # many edit freely, and ask only about commands
            session = self.session()
            file = session.cwd / f"{name}-{kind}.txt"
            line = f"echo text > {NATIVE.quote(str(file))}"
            scenario = self.scenario(
                Job("write", str(file), "text\n") if kind == "write" else Job(kind, command=line)
            )
            turn = session.start(scenario.prompt, permissions=policy)
            with suppress(Skip):
                self.reach(turn, scenario, partial(len, turn.permissions), "ask")
                return turn, file
            if not self.run.model:
                break
        raise Skip("The agent asked for permission neither to write a file nor to run a command.")

    def soon(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        deadline = Deadline(self.grace if seconds is None else seconds)
        return any(condition() for _ in deadline.attempts(longest_pause=0.02))
