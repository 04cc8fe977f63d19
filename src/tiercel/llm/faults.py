"""What can be wrong with an exchange: each cause, how much it matters, and what to do about it."""

from typing import Any, Literal

from msgspec import Struct

Severity = Literal["critical", "major", "minor"]
SEVERITIES: tuple[Severity, ...] = ("critical", "major", "minor")


class Cause(Struct, frozen=True):
    """A kind of fault: its severity, and how to fix it."""

    severity: Severity
    suggestion: str


class Fault(Struct, frozen=True):
    """One thing that is wrong with an exchange."""

    cause: str
    message: str
    path: str = ""
    """Where in the answer or the request. Empty if nothing in it can be trusted."""
    expected: Any = None
    found: Any = None
    in_request: bool = False


def _causes(severity: Severity, suggestions: dict[str, str]) -> dict[str, Cause]:
    return {name: Cause(severity, suggestion) for name, suggestion in suggestions.items()}


# Reports list causes in this order.
CAUSES = _causes(
    "critical",
    {
        "tool-arguments": "Forward every piece of the arguments once, also one that comes with the name.",
        "tool-call": "Forward every call, with its name. One chunk can hold several.",
        "call-id": "Give each call one id and one index, and keep results tied to the call that they answer.",
        "tool-result": "Forward the whole of each tool result.",
        "text": "Forward each piece of text once, and decode UTF-8 across reads, not read by read.",
        "system-text": "Forward every system and developer message.",
        "image": "Convert image parts, also those inside tool results.",
        "reasoning": "Forward reasoning as reasoning, apart from the text.",
        "opaque-reasoning": "Forward signatures and encrypted reasoning unchanged, in both directions.",
        "content": "Pass on the blocks and items that the gateway does not understand.",
        "tool-definition": "Forward each tool with its description and its whole schema.",
        "harvesting": "Turn a call that the model wrote as text into a real call, and remove the markup.",
        "normalising": "Give every call an id, and its arguments as one JSON string.",
        "governance": "Repair or refuse calls that do not fit the declared tools, and set the stop reason.",
        "cut-stream": "When a stream ends without its last event, send an error, never a normal end.",
        "stream-delta": "Open a block of the right type before its first delta, and use its index.",
        "hidden-error": "Pass the provider's error on as an error.",
        "refused": "The request is valid: look for the reason in the gateway's log.",
        "invalid-request": "Send what the provider's protocol requires. The mock LLM server is more lenient.",
        "malformed": "Send the body that the client's protocol defines, for errors too.",
    },
) | _causes(
    "major",
    {
        "stop-reason": "Map every stop reason, and make it agree with the content.",
        "usage": "Report the provider's own counts. OpenAI's input includes cached tokens; Anthropic's not.",
        "parameter": "Translate the parameter, or refuse the request.",
        "error-status": "Keep the status and kind of an error: clients decide by them whether to retry.",
        "stream-balance": "Close each block once, and end the stream once.",
        "stream-id": "Make the id once for each stream, not for each chunk.",
        "streaming": "Stream when the request asks for it, and only then.",
        "model": "Check the gateway's routing and its model names.",
        "protocol": "Check the gateway's routing. If the change is intended, accept it in the baseline.",
        "other-field": "If it is noise, add its key to ignore in [parity].",
    },
) | _causes(
    "minor",
    {
        "not-carried": "The other protocol has no place for it. Say it in text, if it matters.",
        "unmended": "If the gateway should repair such calls, set repairs = true in [parity].",
        "added-field": "Nothing, unless clients refuse keys that they do not know.",
        "cosmetic": "Nothing: the meaning is the same.",
    },
)  # fmt: skip
