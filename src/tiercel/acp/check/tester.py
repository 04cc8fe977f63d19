"""What a probe works with: one agent process at a time, the mock LLM server and the results."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path

import psutil
from msgspec import Struct

from tiercel.acp.check.results import NEEDS_MODEL, Results
from tiercel.acp.check.scenarios import Reply, Scenario, ScenarioModel
from tiercel.acp.check.tool_calls import Job
from tiercel.acp.client import LOGIN_REQUIRED, AgentClient, LoginRequired
from tiercel.acp.connection import AgentError, Call
from tiercel.acp.launch import Launch
from tiercel.acp.rules import SCHEMA, Rule
from tiercel.acp.session import Policy, Session, Turn
from tiercel.acp.traffic import Finding, Json, Message
from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Verdict
from tiercel.core.waiting import Deadline
from tiercel.process import scratch
from tiercel.shell.commands import NATIVE

_LEAST_GRACE = 4.0


class Skip(Exception):
    """The probe's rules do not apply to this agent."""


class ProbeFailed(Exception):
    """The probe cannot continue, and has already recorded why."""


class Probe(Struct, frozen=True):
    """A function that exercises some rules."""

    run: Callable[["Tester"], None]
    rules: tuple[Rule, ...]
    """The rules that are skipped or unproven if it cannot be set up."""


def probe(*rules: Rule) -> Callable[[Callable[["Tester"], None]], Probe]:
    """Make a function a probe of these rules."""
    return lambda run: Probe(run, rules)


class CheckRun:
    """What all the testers of one check share."""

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
        """Its pid and cwd, or nothing if it has not started."""
        return dict(json.loads(self._record.read_bytes())) if self._record.exists() else {}

    def end(self) -> None:
        """Let a stub in "stay" mode exit."""
        self._record.with_suffix(".end").touch()

    def is_running(self) -> bool:
        """Whether its process is still alive."""
        try:
            return psutil.Process(self.record()["pid"]).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class Tester:
    """Runs probes one after another, and reuses the agent's process while it works."""

    def __init__(self, run: CheckRun) -> None:
        self.run = run
        self.offer: Json = {}
        """The client's capabilities, from the next start on."""
        self.grace = _LEAST_GRACE
        """How long to wait for something that should be immediate. It grows with the start-up time."""
        self._launch, self._folder = run.new_launch(), scratch.new_folder()
        self._client: AgentClient | None = None
        self._monitoring = True

    def start(self) -> AgentClient:
        """Start a new process with the same HOME, without initializing it."""
        self.stop()
        if self.run.abandoned:
            raise ProbeFailed
        run = self.run
        self._client = AgentClient(self._launch, self._folder, timeout=run.timeout, login=run.login)
        self._client.permissions = "allow"
        return self._client

    def initialize(self) -> Json:
        """Do the handshake, and scale `grace` to the time that the agent took to start."""
        assert self._client
        result = self._client.initialize(capabilities=self.offer)
        seconds = time.monotonic() - self._client.connection.started
        self.grace = min(self.run.timeout, max(_LEAST_GRACE, 3 * seconds))
        self.run.start_up = self.run.start_up or seconds
        return result

    @property
    def client(self) -> AgentClient:
        """The current client. The agent is started and initialized if necessary."""
        if self._client is None:
            self.start()
            self.initialize()
        assert self._client
        return self._client

    @property
    def is_up(self) -> bool:
        """Whether an initialized agent is still connected."""
        return bool(self._client and self._client.info is not None and not self._client.connection.ended)

    def stop(self) -> None:
        """Kill the agent, and record what was found in its traffic."""
        if client := self._client:
            client.kill()
            self._absorb(client)
            self._client = None

    def _absorb(self, client: AgentClient) -> None:
        self.run.longest_line = max(self.run.longest_line, client.connection.framer.longest)
        if self._monitoring:
            for finding in client.findings.all():
                self.run.results.fail(finding, client)
            self.passed(*client.findings.tested.copy())
            if unread := client.connection.unread:
                self.run.results.note(Verdict.UNPROVEN, [SCHEMA], f"{unread}, so the rest was not checked.")

    def stop_monitoring(self) -> None:
        """Ignore the traffic from now on, because Tiercel is about to violate the protocol itself."""
        if self._client:
            self._absorb(self._client)
        self._monitoring = False

    def perform(self, one: Probe) -> None:
        """Run a probe, and record its rules as skipped or unproven if it cannot be set up."""
        try:
            one.run(self)
        except Skip as why:
            self.skipped(str(why), *one.rules)
        except ProbeFailed:
            self.stop()
        except (AssertionError, Unproven) as error:
            self.run.results.note(Verdict.UNPROVEN, one.rules, f"This rule could not be tested. {error}")
            self.stop()
        if self._client and self._client.connection.ended:
            self.stop()

    def fail(self, rule: Rule, text: str, *proof: Message | Call | None) -> None:
        """Record a violation, with the messages that show it. A call stands for its request and its reply."""
        messages = chain(*((one.request, one.reply) if isinstance(one, Call) else (one,) for one in proof))
        self.run.results.fail(Finding(rule, text, tuple(filter(None, messages))), self._client)

    def passed(self, *rules: Rule) -> None:
        """Record that the agent followed these rules."""
        self.run.results.note(Verdict.PASSED, rules)

    def skipped(self, why: str, *rules: Rule) -> None:
        """Record that these rules do not apply, unless they turn out to be tested."""
        self.run.results.note(Verdict.SKIPPED, rules, why)

    def expect(self, rule: Rule, holds: object, text: str, *proof: Message | Call | None) -> None:
        """Pass the rule if `holds` is true, and otherwise fail it with `text`."""
        if holds:
            self.passed(rule)
        else:
            self.fail(rule, text, *proof)

    @contextmanager
    def blaming(self, *rules: Rule, when: str = "") -> Iterator[None]:
        """Fail these rules, and end the probe, on an error, a timeout or an exit inside the block."""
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

    def reply_to(self, call: Call, *rules: Rule, when: str = "", promptly: bool = False) -> Message:
        """Wait for a reply, `promptly` only for `grace`, and blame these rules if none comes."""
        with self.blaming(*rules, when=when):
            return call.wait(self.grace if promptly else self.run.timeout)

    def needs(self, *keys: str) -> None:
        """Skip the probe unless the agent advertises this capability."""
        if not self.client.can(*keys):
            raise Skip(f"The agent does not advertise {'.'.join(keys)}.")

    @property
    def model(self) -> ScenarioModel:
        """The mock model. Skips the probe if the agent does not use it."""
        if self.run.model is None:
            raise Skip(NEEDS_MODEL)
        return self.run.model

    def scenario(self, *replies: Reply) -> Scenario:
        """Create a scenario. Without a mock model, the replies have no effect."""
        scenario = Scenario(replies)
        if self.run.model:
            self.run.model.add(scenario)
        return scenario

    def session(self) -> Session:
        """Open a session. All share one folder, since some agents are slow to set up a new one."""
        return self.client.new_session()

    def play(self, *replies: Reply, session: Session | None = None) -> tuple[Turn, Scenario]:
        """Start a turn that needs the mock model."""
        self.model.add(scenario := Scenario(replies))
        return (session or self.session()).start(scenario.prompt, permissions="allow"), scenario

    def reach(self, turn: Turn, scenario: Scenario, moment: Callable[[], object], what: str) -> None:
        """Wait until `moment()` is true, and skip the probe if the turn ends first."""
        self.soon(lambda: moment() or turn.done or self.client.connection.ended, self.run.timeout)
        if not moment():
            self.finish(turn, scenario, timeout=0.1)
            raise Skip(f"The turn ended before the agent could {what}.")

    def finish(self, turn: Turn, scenario: Scenario, timeout: float | None = None) -> None:
        """Wait for the turn to end, and skip the probe if the agent lacks a tool that it needs."""
        turn.wait(timeout)
        if scenario.missing_tool:
            raise Skip(
                f"No {scenario.missing_tool} tool was found among those that the agent offers its model. "
                f"If it has one, name it with tools.{scenario.missing_tool} in its [agent.NAME] table."
            )

    def start_command(self) -> tuple[Turn, Stub]:
        """Start a turn that runs a command which does not end, and wait until it runs."""
        stub = Stub("stay")
        turn, scenario = self.play(Job("shell", command=stub.line))
        self.reach(turn, scenario, stub.record, "run the command")
        return turn, stub

    def ask_permission(self, name: str, policy: Policy) -> tuple[Turn, Path]:
        """Start a turn that would create a file, and wait until the agent asks for permission."""
        for kind in ("write", "shell"):  # many agents edit freely, and ask only about commands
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
        raise Skip("The agent did not ask for permission to write a file or to run a command.")

    def soon(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Whether the condition becomes true within `seconds`, which defaults to `grace`."""
        deadline = Deadline(self.grace if seconds is None else seconds)
        return any(condition() for _ in deadline.attempts(longest_pause=0.02))
