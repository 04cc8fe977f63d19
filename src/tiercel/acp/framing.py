"""Splits an agent's stdout into messages. No I/O.

Every malformed line is reported. A message that can be recovered from one is still passed on, so that a
stray byte causes one finding and not a timeout.
"""

import json
from typing import Any

from tiercel.acp import rules
from tiercel.acp.traffic import Findings, Message
from tiercel.core.files import MIB
from tiercel.core.validation import DEEPEST, is_too_deep, parsed_too_deep

LONGEST_LINE = 64 * MIB
_MOST_PARTS = 2000
_MOST_TRIES = 20
_MOST_JOINED = MIB


_STRICT = json.JSONDecoder(parse_constant=int)  # int() rejects NaN and Infinity
_LENIENT = json.JSONDecoder(strict=False)


def _is_message(value: Any) -> bool:
    return type(value) is dict and (
        type(value.get("method")) is str
        or ("jsonrpc" in value and "id" in value)
        or (("result" in value or "error" in value) and ("jsonrpc" in value or "id" in value))
    )


def _messages_in(text: str) -> list[Any]:
    found, position = [], text.find("{")
    while position >= 0:
        try:
            value, position = _LENIENT.raw_decode(text, position)
        except (ValueError, RecursionError):
            break
        found.append(value)
        position = text.find("{", position)
    return [value for value in found if _is_message(value) and not is_too_deep(value)]


class Framer:
    """Buffers partial lines, and reports violations of the transport rules."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._parts: list[bytes] = []
        """Invalid lines that may be the start of one message."""
        self._tries = 0
        self.unfinished = bytearray()
        self.longest = 0
        self.passed_limit = ""
        """The limit that a line exceeded, after which reading stops."""

    def feed(self, chunk: bytes, now: float) -> list[Message]:
        """Return the messages that the chunk completes. An empty chunk ends the stream."""
        *lines, rest = chunk.split(b"\n")
        if lines and self.unfinished:
            lines[0] = bytes(self.unfinished) + lines[0]
            self.unfinished.clear()
        self.unfinished += rest
        messages: list[Message] = []
        for line in lines:
            try:
                body = _STRICT.decode(line.decode())
                too_deep = parsed_too_deep(line, body)
            except (ValueError, RecursionError) as error:
                body, too_deep = None, isinstance(error, RecursionError) and line.startswith(b"{")
            if too_deep:
                self.passed_limit = f"{DEEPEST} levels of nesting"
                messages.append(Message("agent", now, line, {}))
            elif _is_message(body):
                self._parts.clear()
                messages.append(Message("agent", now, line, body))
            else:
                messages += self._salvage(line, now)
        self.longest = max([self.longest, *map(len, lines)])
        if len(self.unfinished) > LONGEST_LINE or (self.unfinished and not chunk):
            messages += self._give_up_on_line(now, ended=not chunk)
        return messages

    def _give_up_on_line(self, now: float, *, ended: bool) -> list[Message]:
        message = Message("agent", now, bytes(self.unfinished[:MIB]), {})
        self.unfinished.clear()
        if not ended:
            text = f"The agent wrote more than the limit of {LONGEST_LINE // MIB} MiB without a newline."
            self._findings.add(rules.ONE_LINE, text, message)
            self.passed_limit = f"{LONGEST_LINE // MIB} MiB for a line"
        elif not message.raw.startswith(b"{"):  # otherwise the exit truncated a message
            self._findings.add(
                rules.CLEAN_STDOUT, "The agent wrote this to stdout without a newline.", message
            )
        return [message]

    def _salvage(self, line: bytes, now: float) -> list[Message]:
        bad = Message("agent", now, line, {})
        try:
            text = line.decode()
        except UnicodeDecodeError as error:
            self._findings.add(rules.UTF8, f"The agent wrote invalid UTF-8 (0x{line[error.start]:02x}).", bad)
            text = line.decode("utf-8", "replace")
            if text.startswith("{") and len(found := _messages_in(text)) == 1:
                return [Message("agent", now, line, found[0])]
        self._findings.add(rules.CLEAN_STDOUT, "The agent wrote a line to stdout that is not a message.", bad)
        if found := _messages_in(text):
            if len(found) > 1:
                self._findings.add(rules.ONE_LINE, f"The agent wrote {len(found)} messages on one line.", bad)
            return [Message("agent", now, line, body) for body in found]
        return [bad, *self._join(line, now)]

    def _join(self, line: bytes, now: float) -> list[Message]:
        if line.startswith(b"{") or len(self._parts) > _MOST_PARTS:
            self._parts.clear()
            self._tries = 0
        if self._parts or line.startswith(b"{"):
            self._parts.append(line)
        if len(self._parts) < 2 or not line.rstrip().endswith(b"}"):
            return []
        # Each try parses all the parts again, so later tries happen only at the end of indented JSON.
        self._tries += 1
        if self._tries > _MOST_TRIES and line.rstrip() != b"}":
            return []
        raw = b"\n".join(self._parts)
        found = _messages_in(raw.decode("utf-8", "replace"))
        if found or len(raw) > _MOST_JOINED or self._tries > _MOST_TRIES:
            self._parts.clear()
        joined = [Message("agent", now, raw, body) for body in found]
        for message in joined:
            self._findings.add(rules.ONE_LINE, "The agent split a message across several lines.", message)
        return joined
