"""The registry of LLM protocols. To add one, write a package like `chat` and list it in `PROTOCOLS`."""

from tiercel.core.errors import UsageError, suggest
from tiercel.llm.protocol import Protocol
from tiercel.llm.protocols.chat import CHAT as CHAT
from tiercel.llm.protocols.messages import MESSAGES as MESSAGES
from tiercel.llm.protocols.responses import RESPONSES as RESPONSES

PROTOCOLS = {protocol.name: protocol for protocol in (CHAT, MESSAGES, RESPONSES)}


def register(protocol: Protocol) -> None:
    """Add a protocol, or replace the one with its name."""
    PROTOCOLS[protocol.name] = protocol


def named(name: str, where: str) -> Protocol:
    """The protocol with this name. `where` starts the error if there is none."""
    if name not in PROTOCOLS:
        raise UsageError(f'{where}: "{name}" is not a protocol. {suggest(name, PROTOCOLS)}')
    return PROTOCOLS[name]


def bare(path: str) -> str:
    """A URL path without its query and final slash."""
    return path.partition("?")[0].rstrip("/")


def at_path(path: str) -> Protocol | None:
    """The protocol that a URL path is for. Clients may add a prefix, or leave out the /v1."""
    fitting = [one for one in PROTOCOLS.values() if bare(path).endswith(bare(one.path).removeprefix("/v1"))]
    return max(fitting, key=lambda one: len(one.path), default=None)
