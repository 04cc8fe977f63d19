"""The judge as one test has it: its answers become that test's evidence and checks."""

import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pytest
from msgspec import structs

from tiercel.core.errors import TiercelError, Unproven
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Check, Verdict
from tiercel.evals import subjects
from tiercel.evals.answers import UNSURE, Answer, Doubt
from tiercel.evals.judge import Judge, as_check
from tiercel.plugin.project import project, record
from tiercel.plugin.trials_cases import CASE, LEVEL, inputs_of

_PLUGIN = "tiercel.judge_sessions"
_LONGEST_OUTPUT = 20_000
_DOUBTS = pytest.StashKey[list[Doubt]]()


class JudgeWarning(UserWarning):
    """The question is of a kind that small models get wrong."""


@contextmanager
def _without_doubts(item: pytest.Item, start: int = 0) -> Iterator[None]:
    """An unsure answer can slip through `is not` and the like, so the block must have dealt with each."""
    __tracebackhide__ = True
    doubts = item.stash.setdefault(_DOUBTS, [])
    try:
        try:
            yield
        except (AssertionError, pytest.fail.Exception) as error:
            if doubt := _overlooked(doubts[start:]):
                raise Unproven(f"{doubt}\n{error}") from None
            raise
        if doubt := _overlooked(doubts[start:]):
            raise Unproven(doubt)
    finally:
        del doubts[start:]


def _overlooked(doubts: Sequence[Doubt]) -> str:
    return "\n".join(one.message for one in doubts if not (one.is_expected or one.has_raised))


class _Shared:
    """What lasts as long as the pytest process."""

    def __init__(self, config: pytest.Config) -> None:
        awake = project(config)
        self.judge = Judge(awake.config, lambda: awake.services.values)
        awake.at_exit(self.judge.close)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        with _without_doubts(item):
            return (yield)


class JudgeSession:
    def __init__(self, item: pytest.Item, judge: Judge) -> None:
        self._item, self._judge = item, judge

    def sees(self, image: Any, question: str) -> Answer:
        """Yes, no or unsure, about a path, bytes, a PIL image, `ui` or a locator."""
        __tracebackhide__ = True
        answer = self._judge.sees(image, question, record(self._item).evidence, self._item.nodeid)
        for warning in answer.warnings:
            warnings.warn(warning, JudgeWarning, stacklevel=2)
        return self._noted(question, answer)

    def grade(self, subject: Any, rubric: str) -> Answer:
        """Whether a text or a transcript meets the rubric."""
        __tracebackhide__ = True
        attempt, text = record(self._item), subjects.as_text(subject)
        attempt.evidence.write_text("judged.txt", text)
        answer = self._judge.grade(text, rubric, self._item.nodeid)
        if not answer:
            judged = {"rubric": rubric, "output": text[:_LONGEST_OUTPUT]}
            attempt.extra[CASE] = judged | inputs_of(self._item)
        return self._noted(rubric, answer)

    @contextmanager
    def level(self, name: str, *, advisory: bool = False) -> Iterator[None]:
        """Grade the block as a check of its own. If it fails, the test goes on."""
        __tracebackhide__ = True
        verdict, message = Verdict.PASSED, ""
        try:
            with _without_doubts(self._item, len(self._item.stash.get(_DOUBTS, []))):
                yield
        except (AssertionError, pytest.fail.Exception, Unproven) as error:
            verdict = Verdict.UNPROVEN if isinstance(error, Unproven) else Verdict.FAILED
            message = mask(str(error) or repr(error))
        extra = {LEVEL: name, CASE: record(self._item).extra.get(CASE, {})}
        check = Check(f"{self._item.nodeid}::{name}", verdict, message, advisory, extra=extra)
        record(self._item).add_check(check)

    def looks_like(self, image_png: bytes, question: str) -> Check:
        """An advisory check, which the caller records. It never raises."""
        evidence = record(self._item).evidence
        before = len(evidence.files)
        outcome: Answer | Exception
        try:
            outcome = self._judge.sees(image_png, question, evidence, self._item.nodeid)
            for warning in outcome.warnings:
                with suppress(JudgeWarning):  # under -W error
                    warnings.warn(warning, JudgeWarning, stacklevel=2)
        except (TiercelError, OSError) as error:
            outcome = error
        id = f"{self._item.nodeid}::looks like {question}"
        return as_check(id, question, outcome, advisory=True, evidence=tuple(evidence.files[before:]))

    def choose(self, description: str, candidates: Sequence[str]) -> int | None:
        """The index of the candidate that fits, or None: also when the model is unsure or gives no answer."""
        with suppress(Unproven):
            return self._judge.choose(description, candidates) if candidates else None
        return None

    def _noted(self, question: str, answer: Answer) -> Answer:
        attempt = record(self._item)
        attempt.extra.setdefault("judge", []).append({"question": question} | structs.asdict(answer))
        if not answer:
            attempt.on_failure(lambda: f"{question} The judge says {answer}")
        if answer != UNSURE:
            return answer
        id = f"{self._item.nodeid}::unsure of {question}"
        attempt.add_check(as_check(id, question, answer, advisory=True))
        doubt = Doubt(UNSURE)
        doubt.message = f"The judge was unsure: {question} {answer.reason}".rstrip()
        self._item.stash.setdefault(_DOUBTS, []).append(doubt)
        return structs.replace(answer, answer=doubt)


def judge_for(item: pytest.Item) -> JudgeSession:
    shared = item.config.pluginmanager.get_plugin(_PLUGIN)
    if not isinstance(shared, _Shared):
        item.config.pluginmanager.register(shared := _Shared(item.config), _PLUGIN)
    if inputs := inputs_of(item):
        record(item).extra.setdefault(CASE, inputs)
    return JudgeSession(item, shared.judge)
