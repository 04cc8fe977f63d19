"""Sessions, their turns, and the permissions that an agent asks for."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from msgspec import Struct

from tiercel.acp.connection import Call, Connection
from tiercel.acp.traffic import Json, Message, dig, table, tables
from tiercel.core.always_true import NoCheck
from tiercel.core.secrets import mask
from tiercel.core.waiting import Deadline, parse_duration

Block = str | Json
Timeout = float | str | None
Answer = Literal["allow", "reject", "cancel", "hold"]


class ToolCall(Struct, frozen=True):
    """A tool call, with all of its updates applied."""

    id: str
    title: str
    kind: str
    status: str
    content: list[Json]
    locations: list[Json]
    raw_input: Any
    raw_output: Any


def text_of(updates: Sequence[Json], kind: str = "agent_message_chunk") -> str:
    """The joined text of the chunks of one kind."""
    texts = (dig(update, "content", "text") for update in updates if update.get("sessionUpdate") == kind)
    return "".join([text for text in texts if type(text) is str])


def updates_in(messages: Sequence[Message]) -> list[Json]:
    """The `update` of each session/update message."""
    return [table(message.params.get("update")) for message in messages]


class Permission:
    """The agent's request for permission to run a tool call. Only the first answer is sent."""

    def __init__(self, connection: Connection, request: Message) -> None:
        self._connection = connection
        self.request = request
        self.tool_call = table(request.params.get("toolCall"))
        self.options = tables(request.params.get("options"))
        self.answer: Message | None = None

    def allow(self) -> None:
        """Select the option that allows it once, or else always. Cancels if there is neither."""
        self._choose("allow_once", "allow_always")

    def reject(self) -> None:
        """Select the option that rejects it once, or else always. Cancels if there is neither."""
        self._choose("reject_once", "reject_always")

    def cancel(self) -> None:
        """Answer with the outcome "cancelled"."""
        self._send({"outcome": "cancelled"})

    def select(self, option_id: str) -> None:
        """Answer with one of `options`, by its id."""
        self._send({"outcome": "selected", "optionId": option_id})

    def _choose(self, *kinds: str) -> None:
        fitting = (option for kind in kinds for option in self.options if option.get("kind") == kind)
        option = next(fitting, None)
        return self.select(str(option.get("optionId"))) if option else self.cancel()

    def _send(self, outcome: Json) -> None:
        with self._connection.changed:
            self.answer = self.answer or self._connection.send(
                {"id": self.request.body["id"], "result": {"outcome": outcome}}
            )


Policy = Answer | Callable[[Permission], Answer | None]


class Session:
    """One conversation with the agent."""

    def __init__(self, connection: Connection, id: str, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        self.id = id
        self.cwd = Path()
        self.info: Json = {}
        """The result of the request that opened it: its modes and options."""
        self.exchange: tuple[Message, ...] = ()
        """That request and its reply."""
        self.replayed: list[Message] = []
        self.messages: list[Message] = []
        self.turn: Turn | None = None
        """The most recent turn."""

    @property
    def history(self) -> list[Json]:
        """The updates that came before the reply to session/load or session/resume."""
        return updates_in(self.replayed)

    @property
    def updates(self) -> list[Json]:
        """Every update so far, during and between turns."""
        return updates_in(self.messages)

    def prompt(self, *blocks: Block, permissions: Policy | None = None, timeout: Timeout = None) -> "Turn":
        """Send a prompt, and wait for the end of the turn."""
        __tracebackhide__ = True
        return self.start(*blocks, permissions=permissions).wait(timeout)

    def start(self, *blocks: Block, permissions: Policy | None = None) -> "Turn":
        """Send a prompt without waiting for the turn to end."""
        prompt = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        with self._connection.changed:
            call = self._connection.call("session/prompt", {"sessionId": self.id, "prompt": prompt})
            self.turn = Turn(self._connection, self, call, self._timeout, permissions)
            return self.turn

    def request(self, method: str, **params: Any) -> Json:
        """Call a method that takes this session's id, such as "session/set_mode"."""
        __tracebackhide__ = True
        return self._connection.call(method, {"sessionId": self.id, **params}).result(self._timeout)


class Turn(NoCheck):
    """A prompt and the agent's response. Iterating yields its updates as they arrive."""

    def __init__(
        self, connection: Connection, session: Session, call: Call, timeout: float, policy: Policy | None
    ) -> None:
        self._connection, self._timeout = connection, timeout
        self.session, self.call, self.policy = session, call, policy
        self.permissions: list[Permission] = []
        self.cancellation: Message | None = None
        self._first = len(session.messages)
        self._end: int | None = None
        call.on_reply = self._ended

    def _ended(self) -> None:
        self._end = len(self.session.messages)

    def __repr__(self) -> str:
        return (
            f"<Turn {self.stop_reason or ('failed' if self.done else 'running')} {mask(self.text)[:200]!r}>"
        )

    def _why_no_check(self) -> str:
        if self.stop_reason == "end_turn":
            return ""
        return f"{self!r} is true however the turn ends. Call wait(), and check its stop_reason or text."

    @property
    def done(self) -> bool:
        """Whether the agent has replied to the prompt."""
        return self.call.reply is not None

    @property
    def stop_reason(self) -> str | None:
        """Why the turn ended. None while it runs, or if it ended with an error."""
        return self.call.reply.result.get("stopReason") if self.call.reply else None

    @property
    def messages(self) -> list[Message]:
        """The turn's session/update messages so far."""
        with self._connection.changed:
            return self.session.messages[self._first : self._end]

    @property
    def updates(self) -> list[Json]:
        """The turn's updates so far."""
        return updates_in(self.messages)

    @property
    def text(self) -> str:
        """The text of the agent's answer so far."""
        return text_of(self.updates)

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The current state of each tool call, in the order in which they started."""
        calls: dict[str, Json] = {}
        for update in self.updates:
            if update.get("sessionUpdate") in ("tool_call", "tool_call_update"):
                given = {key: value for key, value in update.items() if value is not None}
                calls.setdefault(str(update.get("toolCallId")), {}).update(given)
        return [
            ToolCall(
                id,
                call.get("title", ""),
                call.get("kind", "other"),
                call.get("status", "pending"),
                tables(call.get("content")),
                tables(call.get("locations")),
                call.get("rawInput"),
                call.get("rawOutput"),
            )
            for id, call in calls.items()
        ]

    def wait(self, timeout: Timeout = None) -> Self:
        """Wait for the turn to end. An error reply raises `AgentError`."""
        __tracebackhide__ = True
        self.call.result(self._seconds(timeout))
        return self

    def wait_for_update(self, kind: str | None = None, *, timeout: Timeout = None) -> Json:
        """Wait for the first update, or the first of a kind such as "tool_call"."""
        __tracebackhide__ = True
        for update in self._stream(self._seconds(timeout), f"send {kind or 'an update'}"):
            if kind in (None, update.get("sessionUpdate")):
                return update
        raise AssertionError(f"The turn ended with no {kind or 'update'}: {self.wait()!r}")

    def wait_for_permission(self, *, timeout: Timeout = None) -> Permission:
        """Wait for an unanswered permission request. Start the turn with `permissions="hold"`."""
        __tracebackhide__ = True

        def held() -> list[Permission]:
            return [permission for permission in self.permissions if not permission.answer]

        self._connection.wait(
            lambda: held() or self.done, Deadline(self._seconds(timeout)), "ask for permission"
        )
        if not (found := held()):
            raise AssertionError(f"The turn ended with no permission request on hold: {self.wait()!r}")
        return found[0]

    def cancel(self) -> Self:
        """Send session/cancel, and answer each open permission request with "cancelled"."""
        with self._connection.changed:
            notice = {"method": "session/cancel", "params": {"sessionId": self.session.id}}
            self.cancellation = self._connection.send(notice)
            for permission in self.permissions:
                permission.cancel()
        return self

    def __iter__(self) -> Iterator[Json]:
        yield from self._stream(self._timeout, "end the turn")
        self.wait()

    def _stream(self, seconds: float, goal: str) -> Iterator[Json]:
        messages, seen = self.session.messages, self._first
        deadline = Deadline(seconds)

        def news() -> bool:
            return self.done or (len(messages) > seen and not deadline.expired)

        while self._end is None or seen < self._end:
            self._connection.wait(news, deadline, goal, self.call.request)
            with self._connection.changed:
                fresh = messages[seen : self._end]
            seen += len(fresh)
            yield from updates_in(fresh)

    def _seconds(self, timeout: Timeout) -> float:
        return self._timeout if timeout is None else parse_duration(timeout)
