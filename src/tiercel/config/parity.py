"""The `[parity]` table."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from tiercel.config.llm import Call, Reply
from tiercel.config.tables import Duration, Port, Table, Text, check_names
from tiercel.core.waiting import parse_duration

Dimension = Literal["provider_request", "provider_response", "tool_processing", "final_response"]

IGNORED = ("created", "created_at", "timestamp", "request_id", "meta.buildTime", "meta.version")


def tolerated_seconds(duration: str | float) -> float:
    """Unlike a timeout, a tolerance may be zero."""
    return 0 if re.fullmatch(r"0+(\.0+)?(m?s)?", str(duration)) else parse_duration(duration)


class UserCase(Table, frozen=True):
    """A case of your own."""

    name: Text
    """It is run as PROTOCOL/NAME, and as PROTOCOL/NAME-stream."""
    reply: Reply
    """What the mock LLM server answers."""
    prompt: str | None = None
    """What the user says. Or give `request`."""
    request: dict[str, Any] | None = None
    """The request's body, in `protocol`. It is converted for the other protocols."""
    protocol: str | None = None
    """Run it in this protocol alone. Without it, `request` is in OpenAI Chat."""
    stream: bool | None = None
    """The default is to run it both streamed and not."""
    harvest: tuple[Call, ...] = ()
    """The tool calls written in the reply's text, for a gateway that extracts them."""

    def __post_init__(self) -> None:
        if (self.prompt is None) == (self.request is None):
            raise ValueError('a case needs either "prompt" or "request"')


class Cases(Table, frozen=True):
    """A file of cases."""

    format: Literal[1] = 1
    cases: tuple[UserCase, ...] = field(default=(), name="case")


class Stages(Table, frozen=True):
    """Which stages of one RouteCodex folder represent each version. The first that fits is used."""

    old: dict[Dimension, tuple[str, ...]] = {}
    """The default is the compat-* stages."""
    new: dict[Dimension, tuple[str, ...]] = {}
    """The default is the provider-* and workflow-* stages."""


class Parity(Table, frozen=True):
    """Two versions of an LLM gateway, and how to compare them."""

    old: Text | None = None
    """A service, or a URL without /v1."""
    new: Text | None = None
    """A service, or a URL without /v1."""
    model: Text | None = None
    """The model to ask for. The gateway must route it to {mock_llm.url}."""
    upstream_port: Port | None = None
    """The mock LLM server's port, for a gateway that is already running."""
    api_key_env: Text | None = None
    """The variable that holds the gateway's key. The default key is a service's {secret}."""
    headers: dict[str, str] = {}
    """Extra headers for the gateway."""
    protocols: tuple[str, ...] = ()
    """The protocols that it offers to clients. The default is all."""
    harvests: bool = False
    """Require the gateway to turn tool calls that a model wrote as text into real ones."""
    repairs: bool = False
    """Require the gateway to normalise and repair malformed tool calls, and not pass them on unchanged."""
    timeout: Duration = "30s"
    """How long to wait for one answer."""
    cases: tuple[UserCase, ...] = field(default=(), name="case")
    """Cases of your own."""
    case_files: tuple[str, ...] = ()
    """More cases: TOML files of [[case]], recorded exchanges, or folders of exchanges."""
    builtin_cases: bool = True
    """Run the built-in corpus too."""
    plugins: tuple[str, ...] = ()
    """Python files that add rules or protocols."""
    ignore: tuple[Text, ...] = ()
    """Keys to ignore in addition to the default ones, such as "system_fingerprint" or "usage.cost"."""
    keep: tuple[str, ...] = ()
    """Keys that are ignored by default, and that should be compared."""
    relabel_ids: bool = True
    """Ids may differ, so long as they link the same things."""
    time_tolerance: str | float = "5s"
    """The duration by which two times may differ, or 0."""
    decimals: Annotated[int, Meta(ge=0, le=20)] = 6
    """The decimals to which two numbers must agree."""
    learn_noise: bool = True
    """Run the old version twice, and ignore what differs between those runs."""
    stages: Stages = Stages()
    """For comparing the stages of one RouteCodex folder."""

    def __post_init__(self) -> None:
        try:
            tolerated_seconds(self.time_tolerance)
        except ValueError as error:
            raise ValueError(f"time_tolerance: {error}") from None

    def check(self, config: Any) -> None:
        """Validate the names of services and ignored keys."""
        for key, side in (("old", self.old), ("new", self.new)):
            if side and not side.startswith(("http://", "https://", "{")):
                check_names(f"{key} is", [side], "service or a URL", config.services)
        check_names("keep has", self.keep, "key that is ignored by default", IGNORED)
