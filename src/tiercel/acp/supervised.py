"""Runs one agent for the duration of one test."""

from tiercel.acp import rules
from tiercel.acp.client import AgentClient
from tiercel.acp.launch import prepare
from tiercel.acp.traffic import Finding, describe
from tiercel.config import Config
from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import shown
from tiercel.core.verdicts import Check, Verdict
from tiercel.core.waiting import parse_duration
from tiercel.process import scratch
from tiercel.project import baseline
from tiercel.project.evidence import Evidence
from tiercel.shell.placeholders import Values


class SupervisedAgent:
    """The agent behind the `agent` fixture, with its baseline and its evidence."""

    def __init__(self, name: str | None, config: Config, values: Values, evidence: Evidence) -> None:
        if name is None:
            raise UsageError(
                'The agent fixture needs an agent in tiercel.toml, such as: agent.mine.run = "./my-agent"'
            )
        if name not in config.agents:
            raise UsageError(f'There is no agent "{name}". {suggest(name, config.agents)}')
        table = config.agents[name]
        self._evidence = evidence
        self._baseline = baseline.Baseline(config.root / baseline.FILE_NAME, f"acp {name}")
        self._told: list[Finding] = []
        self._saved = False
        self._place = scratch.new_folder()
        (folder := self._place / "work").mkdir()
        launch = prepare(table, config.root, values, self._place)
        self.client = AgentClient(
            launch, folder, name=name, timeout=parse_duration(table.timeout), login=table.authenticate
        )

    def new_problems(self) -> str:
        """Describe the MUST violations since the last call, except those in the baseline."""
        self.client.raise_policy_error()
        fresh = [
            one
            for one in self.client.violations
            if one not in self._told and not self._baseline.excuses(one.rule.id, {one.symptom: 1})
        ]
        self._told += fresh
        hints = (
            f'The baseline lists other symptoms. To accept this, add "{one.rule.id} => {one.symptom}".'
            for one in fresh
            if self._baseline.excuses(one.rule.id, {})
        )
        return "\n".join(filter(None, [describe(fresh), *hints]))

    def explain(self) -> str:
        """Save the evidence of a failed test, and return the text to add to its report."""
        self._saved = True
        paths = [f"Evidence: {shown(path)}" for path in self.client.save(self._evidence)]
        try:
            return "\n".join(filter(None, [self.new_problems(), *paths]))
        except BaseException as error:
            return "\n".join([f"The permission function raised {error!r}.", *paths])

    def close(self, test: str) -> tuple[str, list[Check]]:
        """Stop the agent. Return the problems that fail the test, and the advisory checks."""
        try:
            self.client.close()
            problems, advice = self.new_problems(), []
            if not self._saved and (unread := self.client.connection.unread):
                problems = f"{unread}, so not all of its messages were checked.\n{problems}".rstrip()
            if leftovers := self.client.leftovers():
                message = f"{leftovers}. Tiercel killed the remaining processes."
                advice.append(
                    Check(f"{test}::{rules.EXIT_ON_EOF.id}", Verdict.FAILED, message, advisory=True)
                )
            if (problems or advice) and not self._saved:
                self.client.save(self._evidence)
            return problems, advice
        finally:
            self.client.kill()
            scratch.remove(self._place)
