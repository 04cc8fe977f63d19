"""One turn of the fake, on a thread of its own."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import nullcontext

from msgspec import to_builtins

from tiercel.acp.fake.agent import INTERNAL, Agent
from tiercel.acp.fake.link import Failure, die, log
from tiercel.acp.fake.script import Step, command_steps, echo_steps
from tiercel.acp.fake.sessions import Session
from tiercel.acp.traffic import Json
from tiercel.core.waiting import parse_duration

_BATCH = 500


class Cancelled(Exception):
    pass


def _chunk(kind: str, text: str) -> Json:
    return {"sessionUpdate": f"{kind}_chunk", "content": {"type": "text", "text": text}}


class Turn:
    def __init__(self, agent: Agent, session: Session, request_id: object, blocks: list[Json]) -> None:
        self.agent, self.session, self.request_id, self.faults = agent, session, request_id, agent.faults
        self.prompt = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        self.over = False
        self._said: list[str] = []
        self._speaking = threading.Lock()
        self._cancelled = False
        self._instead: Failure | None = None

    def cancel(self, instead: Failure | None = None) -> None:
        with self.agent.link.changed:
            self._cancelled, self._instead = True, instead
            self.agent.link.changed.notify_all()

    def wait(self, condition: Callable[[], object] = bool, seconds: float | None = None) -> None:
        """Until the condition holds or the time is up. A cancel raises."""
        with self.agent.link.changed:
            self.agent.link.changed.wait_for(lambda: self._cancelled or condition(), seconds)
        if self._cancelled:
            raise Cancelled

    def in_background(self, work: Callable[[], object], abort: Callable[[], object]) -> None:
        """Do work that blocks, in such a way that a cancel is still heard."""
        outcome: list[Exception | None] = []

        def run() -> None:
            error = None
            try:
                work()
            except Exception as raised:
                error = raised
            with self.agent.link.changed:
                outcome.append(error)
                self.agent.link.changed.notify_all()

        threading.Thread(target=run, daemon=True).start()
        if "slow-cancel" in self.faults:
            with self.agent.link.changed:
                self.agent.link.changed.wait_for(lambda: outcome)
        try:
            self.wait(lambda: outcome)
        except Cancelled:
            if "cancel-leaves-work" not in self.faults:
                abort()
            raise
        if outcome[0]:
            raise outcome[0]

    def ask(self, method: str, **params: object) -> Json:
        """The client's result."""
        question = self.agent.link.ask(method, {"sessionId": self.session.id, **params})
        self.wait(lambda: question.answer)
        assert question.answer
        if "result" not in question.answer:
            raise Failure(INTERNAL, f"{method} gave {question.answer.get('error')}")
        return result if isinstance(result := question.answer["result"], dict) else {}

    def update(self, update: Json, times: int = 1) -> None:
        misled = "wrong-session" in self.faults
        name = list(self.agent.store.sessions)[-1] if misled else self.session.id
        for done in range(0, times, _BATCH):
            self.agent.link.update(name, update, times=min(_BATCH, times - done))
            if done:
                self.wait(seconds=0)

    def say(self, text: str, times: int = 1) -> None:
        chunk = _chunk("agent_message", text)
        chunk |= {"content": text} if "bad-update" in self.faults else {}
        chunk |= {"colour": "blue"} if "extra-key" in self.faults else {}
        self._said.append(text * times)
        self.update(chunk, times)
        if "crash" in self.faults:
            die("The fake was told to crash.")

    def say_unless_cancelled(self, text: str) -> None:
        """For another thread, whose text must not follow a cancelled turn's reply."""
        with self._speaking:
            if not self._cancelled:
                self.say(text)

    def run(self) -> None:
        outcome: Json | Failure
        try:
            with self.agent.one_at_a_time if "permission-blocks" in self.faults else nullcontext():
                outcome = {"stopReason": self._play()}
        except Cancelled:
            outcome = {}
        except Failure as failure:
            outcome = failure
            self.session.broken = "broken-after-error" in self.faults
        except Exception as error:  # whatever happens, the client must not wait for ever
            outcome = Failure(INTERNAL, f"The fake could not play the turn: {error}")
        self.session.history += [
            _chunk("user_message", self.prompt),
            _chunk("agent_message", "".join(self._said)),
        ]
        try:
            self.agent.store.save(self.session)
        except OSError as error:
            outcome = Failure(INTERNAL, f"The fake could not store the session: {error}")
        with self._speaking, self.agent.link.changed:
            outcome = self._after_cancel() if self._cancelled else outcome
            self.session.turn = None
        for _ in range(2 if "double-reply" in self.faults else 1):
            self.agent.link.reply(self.request_id, outcome)
        if self._cancelled and "late-update" in self.faults:
            self.say("One more thing.")
        with self.agent.link.changed:
            self.over = True
            self.agent.link.changed.notify_all()

    def _after_cancel(self) -> Json | Failure:
        self.session.broken = "broken-after-cancel" in self.faults
        self.agent.early_cancels += not self._said
        racing = "cancel-race" in self.faults and not self._said and self.agent.early_cancels % 3 == 0
        if self._instead:
            return self._instead
        if racing or "cancel-error" in self.faults:
            return Failure(INTERNAL, "The operation was aborted")
        return {"stopReason": "end_turn" if "cancel-end-turn" in self.faults else "cancelled"}

    def _play(self) -> str:
        settings = self.agent.settings
        self._misbehave()
        steps: Iterable[Step] | None = settings.script.steps_for(self.prompt) if settings.script else None
        steps = command_steps(self.prompt) if steps is None else steps
        if steps is None and settings.model_url:
            from tiercel.acp.fake.model import converse

            reason = converse(self, settings.model_url)
        else:
            reason = self._follow(echo_steps(self.prompt, settings.pause) if steps is None else steps)
        if reason == "max_tokens" and "hides-token-limit" in self.faults:
            return "end_turn"
        return "done" if "bad-stop-reason" in self.faults else reason

    def _misbehave(self) -> None:
        if "long-line" in self.faults:
            self.say("0123456789abcde " * (1 << 16))
        if "stderr-flood" in self.faults:
            log("a line of the fake agent's log\n" * (1 << 15))
        if "bare-custom-method" in self.faults:
            self.agent.link.ask("fake/progress", {})
        if "unoffered-elicitation" in self.faults:
            form = {"mode": "form", "message": "Your name?", "requestedSchema": {"type": "object"}}
            self.agent.link.ask("elicitation/create", {"sessionId": self.session.id, **form})

    def _follow(self, steps: Iterable[Step]) -> str:
        for step in steps:
            if step.stop:
                return step.stop
            if (result := self.perform(step)) and step.tool is None:
                self.say(result)
        return "end_turn"

    def perform(self, step: Step) -> str:
        """What a tool gave, if the step is a tool call."""
        self.wait(seconds=0)
        if step.say is not None:
            self.say(step.say, step.times)
        elif step.think is not None or step.update is not None:
            thought = _chunk("agent_thought", step.think or "")
            self.update(thought if step.update is None else step.update, step.times)
        elif step.plan is not None:
            before, self.session.plan = self.session.plan, to_builtins(list(step.plan))
            known = before if "partial-plan" in self.faults else []
            self.update(
                {"sessionUpdate": "plan", "entries": [one for one in self.session.plan if one not in known]}
            )
        elif step.wait is not None or step.stall is not None:
            self.wait(seconds=None if step.stall else parse_duration(step.wait or "1ms"))
        elif step.error is not None:
            raise Failure(INTERNAL, step.error)
        else:
            from tiercel.acp.fake.tools import use

            return use(self, step)
        return ""

    def path(self, given: str) -> str:
        return os.path.join(self.session.cwd, given)
