"""The rules that an agent is checked against. Ids match the official test kit where it has the rule."""

from enum import StrEnum
from functools import partial

from msgspec import Struct


class Level(StrEnum):
    """How strongly a rule is required."""

    MUST = "MUST"
    SHOULD = "SHOULD"
    PRACTICE = "PRACTICE"
    """The spec does not require it, but real clients depend on it."""


class Rule(Struct, frozen=True):
    """One requirement, and the page of the spec that it comes from."""

    id: str
    level: Level
    page: str
    text: str
    needs_model: bool = False
    """Whether testing it reliably needs the mock LLM server."""

    @property
    def binding(self) -> bool:
        """Whether a violation fails the check. Otherwise it is advisory."""
        return self.level is Level.MUST

    @property
    def url(self) -> str:
        """The address of its page in the spec."""
        return f"https://agentclientprotocol.com/protocol/v1/{self.page}"


RULES: dict[str, Rule] = {}


def _add(level: Level, name: str, page: str, text: str, *, model: bool = False) -> Rule:
    rule = RULES[f"ACP-{name}"] = Rule(f"ACP-{name}", level, page, text, model)
    return rule


_must = partial(_add, Level.MUST)
_should = partial(_add, Level.SHOULD)
_practice = partial(_add, Level.PRACTICE)

CLEAN_STDOUT = _must("TRANSPORT-001", "transports", "Stdout contains only protocol messages")
UTF8 = _must("TRANSPORT-002", "transports", "Stdout is UTF-8")
ONE_LINE = _must("TRANSPORT-003", "transports", "Each message is one line")
LONG_LINES = _practice("LINE-001", "transports", "Lines over 64 KiB work both ways")
ONE_REPLY = _must("JSONRPC-001", "overview", "Each request gets one reply, with the same id")
REPLY_FORM = _must("JSONRPC-002", "overview", "A reply has a result, or an error with a code and a message")
SILENT_NOTIFICATIONS = _must("JSONRPC-003", "overview", "A notification gets no reply")
UNKNOWN_METHOD = _should("JSONRPC-004", "extensibility", "An unknown method returns error -32601")
CANCEL_REQUEST = _must(
    "JSONRPC-007", "cancellation", "After $/cancel_request, a request gets a result or -32800", model=True
)
BAD_PARAMS = _should("PARAMS-001", "schema", "Invalid params return error -32602")
BROKEN_JSON = _practice(
    "INFO-PARSE-001", "transports", "Invalid JSON returns -32700, and the agent keeps running"
)
NOT_A_REQUEST = _practice(
    "INFO-INVALIDREQ-001",
    "transports",
    "JSON that is not a request returns -32600, and the agent keeps running",
)
SCHEMA = _must("SCHEMA-001", "schema", "Params and results match their method's schema")
NO_EXTRA_KEYS = _must("SCHEMA-002", "extensibility", "Extra data goes in _meta, not in new keys")
CUSTOM_REQUESTS = _must("EXT-001", "extensibility", "A custom request gets a reply")
UNKNOWN_NOTIFICATIONS = _should("EXT-002", "extensibility", "An unknown notification is ignored")
CUSTOM_NAMES = _should("EXT-003", "extensibility", "The agent's custom methods begin with _")

HANDSHAKE = _must("INIT-001", "initialization", "initialize returns an integer version and capabilities")
SAME_VERSION = _must("INIT-002", "initialization", "A supported version is echoed")
OWN_VERSION = _must("INIT-003", "initialization", "An unsupported version gets the agent's newest")
AGENT_INFO = _should("INIT-004", "initialization", "agentInfo has a name and a version")
ANY_CLIENT = _should("INIT-005", "initialization", "Any mix of client capabilities works")
TERMINAL_LOGIN = _must("AUTH-002", "authentication", "A terminal login is offered only with auth.terminal")
LOGIN_WORKS = _must("AUTH-003", "authentication", "After authenticate succeeds, sessions open")
LOGIN_CODE = _should("AUTH-006", "authentication", "A missing login is signalled with error -32000")

NEW_SESSION = _must("SESSION-001", "session-setup", "session/new returns a session id")
UNIQUE_SESSIONS = _must("SESSION-002", "session-setup", "Each session has a unique id")
MCP_ACCEPTED = _must("SESSION-003", "session-setup", "A stdio MCP server is accepted")
MCP_CONNECTED = _should("SESSION-004", "session-setup", "The agent connects to a stdio MCP server")
SESSION_CWD = _must("CWD-001", "session-setup", "A session works in its own cwd", model=True)
NO_EARLY_UPDATES = _practice("ORDER-001", "session-setup", "No update comes before the session's id")
UNKNOWN_SESSION = _practice("INFO-UNKNOWNSESSION-001", "session-setup", "An unknown session id is an error")
LOAD_REPLAYS = _must("LOAD-001", "session-setup", "session/load replays the whole conversation")
LOAD_ORDER = _must("LOAD-002", "session-setup", "session/load replies only after the replay")
RESUME = _must("RESUME-002", "session-setup", "session/resume succeeds, and replays nothing first")
CLOSE = _must("CLOSE-001", "session-setup", "session/close closes an idle session")
CLOSE_CANCELS = _must("CLOSE-002", "session-setup", "session/close cancels running work", model=True)
EMPTY_LIST = _must("LIST-002", "session-list", "With no match, session/list returns an empty list")
BAD_CURSOR = _should("LIST-003", "session-list", "An invalid cursor returns an error")
DELETE_ABSENT = _should("DELETE-002", "session-delete", "Deleting a missing session succeeds")
OPTION_VALUES = _must("CONFIG-001", "session-config-options", "Each option has a current value")
ALL_OPTIONS = _must("CONFIG-002", "session-config-options", "Setting one option returns them all")
BOOLEAN_OPTIONS = _must("CONFIG-003", "session-config-options", "Boolean options are sent only if supported")

STOP_REASON = _must("PROMPT-001", "prompt-turn", "A turn ends with one of the five stop reasons")
RIGHT_SESSION = _must("PROMPT-002", "prompt-turn", "A turn's updates name the prompted session")
RESOURCE_LINKS = _must("PROMPT-003", "initialization", "A prompt may contain a resource link")
ABSOLUTE_PATHS = _must("PROMPT-004", "overview", "Paths are absolute, and lines count from 1", model=True)
IMAGES = _must("PROMPTCAP-001", "content", "An image is accepted, if advertised")
AUDIO = _must("PROMPTCAP-002", "content", "Audio is accepted, if advertised")
RESOURCES = _must("PROMPTCAP-003", "content", "An embedded resource is accepted, if advertised")
FITTING_REASON = _should("STOP-001", "prompt-turn", "The stop reason matches the cause", model=True)
CANCELLED = _must("CANCEL-001", "prompt-turn", 'A cancelled turn ends with "cancelled"', model=True)
NO_LATE_UPDATES = _must(
    "CANCEL-002", "prompt-turn", "A cancelled turn's updates come before its reply", model=True
)
CANCEL_STOPS_WORK = _should(
    "CANCEL-003", "prompt-turn", "A cancel stops model requests and tools", model=True
)
SURVIVES_CANCEL = _practice("RECOVER-001", "prompt-turn", "A session survives a cancel", model=True)
SURVIVES_ERROR = _practice("RECOVER-002", "prompt-turn", "A session survives a model's error", model=True)

TOOL_STATUS = _should(
    "TOOL-001", "tool-calls", "A tool call is announced, marked in_progress, and ended", model=True
)
UNIQUE_TOOL_IDS = _must("TOOL-002", "tool-calls", "Tool call ids are unique in a session", model=True)
REFUSAL_HOLDS = _must(
    "PERMISSION-001", "tool-calls", "A tool does not run if permission is refused or cancelled", model=True
)
FILES_OFFERED = _must("CLIENTCAP-001", "file-system", "fs/* is called only if offered", model=True)
TERMINALS_OFFERED = _must("CLIENTCAP-002", "terminals", "terminal/* is called only if offered", model=True)
ELICITATION_OFFERED = _must(
    "CLIENTCAP-003", "elicitation", "An elicitation mode is used only if offered", model=True
)
TERMINALS_RELEASED = _must("TERMINAL-001", "terminals", "Each terminal is released", model=True)
WHOLE_PLAN = _must("PLAN-001", "agent-plan", "Each plan update contains the whole plan", model=True)
HELD_PERMISSION = _practice(
    "BLOCK-001", "tool-calls", "An open permission request does not block other sessions", model=True
)
IGNORED_REQUEST = _practice(
    "BLOCK-002", "extensibility", "An ignored custom request does not hang the turn", model=True
)

EXIT_ON_EOF = _practice("SHUTDOWN-001", "transports", "Closing stdin stops the agent and its descendants")
EXIT_ON_SIGTERM = _practice("SHUTDOWN-002", "transports", "SIGTERM stops the agent and its descendants")
