"""Collects what the probes find for each rule, and turns it into verdicts. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from tiercel.acp.client import AgentClient
from tiercel.acp.rules import RULES, Rule
from tiercel.acp.traffic import Finding, Json
from tiercel.core.verdicts import Check, Verdict
from tiercel.project.symptoms import field

NEEDS_MODEL = (
    "This rule needs the mock LLM server. Point the agent's model at {mock_llm.url} in the run, env or "
    "files of its [agent.NAME] table."
)
_Save = Callable[[AgentClient], list[str]]
_SHOWN = 4
_RACES = ("Cancelled right after the prompt", "Cancelled during the answer")


class Results:
    """The outcomes of one check. Probes write to it from several threads."""

    def __init__(self, *, has_model: bool) -> None:
        self._has_model = has_model
        self._broken: defaultdict[Rule, dict[str, tuple[Finding, AgentClient | None]]] = defaultdict(dict)
        self._notes: dict[Verdict, defaultdict[Rule, list[str]]] = {one: defaultdict(list) for one in Verdict}
        self.halted: tuple[Verdict, str] | None = None
        """If the check stopped early, the verdict of every rule that was not reached, and why."""

    def fail(self, finding: Finding, client: AgentClient | None) -> None:
        """Record a violation. `client` has the transcript that shows it."""
        self._broken[finding.rule].setdefault(finding.text, (finding, client))

    def note(self, verdict: Verdict, rules: Iterable[Rule], text: str = "") -> None:
        """Record a pass, a skip or an unproven outcome. A violation overrides it."""
        for rule in rules:
            self._notes[verdict][rule].append(text)

    def checks(self, save: _Save) -> list[Check]:
        """One check for each rule. `save` gives the evidence of the client that first saw a violation."""
        return [self._check(rule, save) for rule in RULES.values()]

    def _check(self, rule: Rule, save: _Save) -> Check:
        verdict, detail = self._outcome(rule)
        extra: Json = {"level": rule.level.value, "page": rule.page, "url": rule.url, "rule": rule.text}
        if verdict is Verdict.FAILED:
            detail = f"{detail}\n{rule.level}: {rule.text}. {rule.url}"
            seen = {finding.symptom for finding, _ in self._broken[rule].values()}
            steady = {one for one in seen if not one.startswith(_RACES)}  # races are intermittent
            extra |= field(steady or seen)
        elif verdict is Verdict.PASSED:
            detail = f"{rule.text}. {detail}".rstrip()
        client = next((client for _, client in self._broken[rule].values()), None)
        paths = tuple(save(client)) if client else ()
        return Check(rule.id, verdict, detail, evidence=paths, advisory=not rule.binding, extra=extra)

    def _outcome(self, rule: Rule) -> tuple[Verdict, str]:
        if findings := [str(finding) for finding, _ in self._broken[rule].values()]:
            more = [f"... and {len(findings) - _SHOWN} more."] if findings[_SHOWN:] else []
            return Verdict.FAILED, "\n".join(findings[:_SHOWN] + more)
        for verdict in (Verdict.UNPROVEN, Verdict.PASSED):
            if texts := self._notes[verdict][rule]:
                return verdict, " ".join(list(dict.fromkeys(filter(None, texts)))[:_SHOWN])
        if self.halted and self.halted[0] is Verdict.SKIPPED:
            return self.halted
        if rule.needs_model and not self._has_model:
            return Verdict.SKIPPED, NEEDS_MODEL
        if texts := self._notes[Verdict.SKIPPED][rule]:
            return Verdict.SKIPPED, texts[0]
        return self.halted or (Verdict.SKIPPED, "The agent did nothing that this rule applies to.")
