"""One turn of the fake agent: its updates, its waits and its reply."""

import os
import threading
from collections.abc import Callable

from tiercel.acp.fake.link import INTERNAL, Json, RpcError, die
from tiercel.acp.fake.sessions import Session
from tiercel.acp.fake.state import State

_BATCH = 500


class Cancelled(Exception):
    """The client cancelled the turn."""


def chunk_of(kind: str, text: str) -> Json:
    """A text update of a kind such as "agent_message"."""
    return {"sessionUpdate": f"{kind}_chunk", "content": {"type": "text", "text": text}}


class Turn:
    """One prompt, which is answered on its own thread. It is `over` once all its messages are sent."""

    def __init__(self, state: State, session: Session, request_id: object, blocks: list[Json]) -> None:
        self.state, self.session, self.request_id, self.faults = state, session, request_id, state.faults
        self.prompt = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        self.running, self.over = True, False
        self._said: list[str] = []
        self._speaking = threading.Lock()
        self._cancelled = False
        self._instead: RpcError | None = None

    def cancel(self, instead: RpcError | None = None) -> None:
        """Interrupt the turn. It replies with the error `instead`, if given."""
        with self.state.link.changed:
            self._cancelled, self._instead = True, instead
            self.state.link.changed.notify_all()

    def wait(self, condition: Callable[[], object] = bool, seconds: float | None = None) -> None:
        """Wait until the condition is true or the time is up. A cancel raises `Cancelled`."""
        with self.state.link.changed:
            self.state.link.changed.wait_for(lambda: self._cancelled or condition(), seconds)
        if self._cancelled:
            raise Cancelled

    def in_background(self, work: Callable[[], object], abort: Callable[[], object]) -> None:
        """Run blocking work on another thread and wait for it. A cancel calls `abort`."""
        outcome: list[Exception | None] = []

        def run() -> None:
            error = None
            try:
                work()
            except Exception as raised:
                error = raised
            with self.state.link.changed:
                outcome.append(error)
                self.state.link.changed.notify_all()

        threading.Thread(target=run, daemon=True).start()
        if "slow-cancel" in self.faults:
            with self.state.link.changed:
                self.state.link.changed.wait_for(lambda: outcome)
        try:
            self.wait(lambda: outcome)
        except Cancelled:
            if "cancel-leaves-work" not in self.faults:
                abort()
            raise
        if outcome[0]:
            raise outcome[0]

    def ask(self, method: str, **params: object) -> Json:
        """Send a request to the client, and return its result."""
        request = self.state.link.ask(method, {"sessionId": self.session.id, **params})
        self.wait(lambda: request.answer)
        assert request.answer
        if "result" not in request.answer:
            raise RpcError(INTERNAL, f"{method} returned {request.answer.get('error')}")
        return result if isinstance(result := request.answer["result"], dict) else {}

    def update(self, update: Json, times: int = 1) -> None:
        """Send an update `times` times, in batches so that a cancel can interrupt it."""
        misled = "wrong-session" in self.faults
        name = list(self.state.store.sessions)[-1] if misled else self.session.id
        for done in range(0, times, _BATCH):
            self.state.link.update(name, update, times=min(_BATCH, times - done))
            if done:
                self.wait(seconds=0)

    def say(self, text: str, times: int = 1) -> None:
        """Send a chunk of the answer."""
        chunk = chunk_of("agent_message", text)
        chunk |= {"content": text} if "bad-update" in self.faults else {}
        chunk |= {"colour": "blue"} if "extra-key" in self.faults else {}
        self._said.append(text * times)
        self.update(chunk, times)
        if "crash" in self.faults:
            die("The fake was told to crash.")

    def say_unless_cancelled(self, text: str) -> None:
        """Like `say`, for another thread, whose text must not follow a cancelled turn's reply."""
        with self._speaking:
            if not self._cancelled:
                self.say(text)

    def finish(self, outcome: Json | RpcError) -> None:
        """Store the conversation and reply to the prompt. A cancel overrides `outcome`."""
        self.session.history += [
            chunk_of("user_message", self.prompt),
            chunk_of("agent_message", "".join(self._said)),
        ]
        try:
            self.state.store.save(self.session)
        except OSError as error:
            outcome = RpcError(INTERNAL, f"The fake agent could not store the session: {error}")
        with self._speaking, self.state.link.changed:
            outcome = self._after_cancel() if self._cancelled else outcome
            self.running = False
        for _ in range(2 if "double-reply" in self.faults else 1):
            self.state.link.reply(self.request_id, outcome)
        if self._cancelled and "late-update" in self.faults:
            self.say("One more thing.")
        with self.state.link.changed:
            self.over = True
            self.state.link.changed.notify_all()

    def _after_cancel(self) -> Json | RpcError:
        self.session.broken = "broken-after-cancel" in self.faults
        self.state.early_cancels += not self._said
        racing = "cancel-race" in self.faults and not self._said and self.state.early_cancels % 3 == 0
        if self._instead:
            return self._instead
        if racing or "cancel-error" in self.faults:
            return RpcError(INTERNAL, "The operation was aborted")
        return {"stopReason": "end_turn" if "cancel-end-turn" in self.faults else "cancelled"}

    def path(self, given: str) -> str:
        """The path, resolved against the session's cwd."""
        return os.path.join(self.session.cwd, given)
