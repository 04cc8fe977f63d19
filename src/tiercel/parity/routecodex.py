"""Reads RouteCodex's `codex-samples` folders, in which each stage of a request is a file."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from tiercel.config.parity import Dimension, Stages
from tiercel.core.errors import UsageError
from tiercel.core.validation import read_json
from tiercel.llm.exchange import LIMIT, Exchange
from tiercel.llm.faults import Fault
from tiercel.llm.form import Request
from tiercel.llm.invariants import faults_of
from tiercel.llm.protocol import Marks
from tiercel.llm.protocols import CHAT, PROTOCOLS
from tiercel.llm.reading import read, read_request
from tiercel.llm.sse import is_stream
from tiercel.llm.wire import dumps, loads
from tiercel.parity.alignment import Body
from tiercel.parity.version_result import VersionResult, answer_body, asked_body

_DIMENSIONS: dict[str, Dimension] = {
    **dict.fromkeys(
        ("compat-pre", "compat-post", "workflow-request", "provider-request"), "provider_request"
    ),
    **dict.fromkeys(("http-request", "client-request", "request"), "provider_request"),
    **dict.fromkeys(("provider-response", "provider-error"), "provider_response"),
    **dict.fromkeys(("workflow-response", "http-response", "final-response"), "final_response"),
    **dict.fromkeys(("client-response", "response"), "final_response"),
}
_DEFAULT = Stages(
    old={
        "provider_request": ("compat-post", "compat-pre"),
        "provider_response": ("compat-post",),
        "final_response": ("compat-post",),
    },
    new={
        "provider_request": ("provider-request", "workflow-request"),
        "provider_response": ("provider-response", "provider-error"),
        "final_response": ("workflow-response",),
    },
)
_PAYLOAD_KEYS = ("body", "bodyText", "data", "rawSse", "materializedResponse")
_WRAPPER_KEYS = frozenset(
    {*_PAYLOAD_KEYS, "meta", "metadata", "headers", "url", "endpoint"}
    | {"stage", "phase", "requestId", "timestamp", "serverVersion"}
)
_ID = r"req[_-]\d+[_-][A-Za-z0-9]+"
_IN_ITS_NAME = re.compile(rf"(?:^|/)({_ID})_([^/]+)\.json$")
_IN_ITS_FOLDER = re.compile(rf"(?:^|/)(?:({_ID})|ports/\d+/([^/]+))/([^/]+)\.json$")


def stage_of(name: str) -> tuple[str, str] | None:
    """The request and the stage of a file, given as a relative path."""
    if "req" not in name and "ports/" not in name:
        return None
    if found := _IN_ITS_NAME.search(name):
        return found[1], found[2]
    found = _IN_ITS_FOLDER.search(name)
    return (found[1] or found[2], found[3]) if found else None


def is_known(stage: str, mapped: Stages) -> bool:
    """Whether a stage is built in, or named in [parity]."""
    named = (name for side in (mapped.old, mapped.new) for names in side.values() for name in names)
    return stage.removesuffix(".retry") in (*_DIMENSIONS, *named)


def _marked(fits: Callable[[Marks], bool], *, chat_last: bool = True) -> str:
    """The first protocol whose marks fit. Chat's requests and streams have the least to tell them by."""
    found = [one for one in PROTOCOLS.values() if one.marks and fits(one.marks)]
    return min(found, key=lambda one: chat_last and one.family == CHAT.name).name if found else ""


def _request_protocol(payload: Any) -> str:
    """Plain text messages read alike in two protocols, so Chat stands for both."""
    return _marked(lambda marks: marks.is_request(payload)) if type(payload) is dict else ""


def _answer_protocol(payload: Any) -> str:
    if type(payload) is dict:
        name = _marked(lambda marks: marks.is_answer(payload), chat_last=False)
        return name or ("" if payload.get("error") is None else CHAT.name)
    streamed = type(payload) is str and is_stream(payload)
    return _marked(lambda marks: marks.in_stream in payload) if streamed else ""


def _unwrapped(data: Any) -> tuple[Any, int]:
    """The payload and its status. Wrappers nest, and their headers, which hold keys, are left behind."""
    status = 0
    while True:
        if type(data) is str:
            with suppress(ValueError):
                data = loads(data)
        if type(data) is not dict:
            return data, status
        if _request_protocol(data) or _answer_protocol(data):
            return {key: value for key, value in data.items() if key != "headers"}, status
        match data:
            case {"attempts": [*_, {"request": last} | {"response": last}]}:
                data = last
                continue
        status = data["status"] if type(data.get("status")) is int else status
        inside = [data[key] for key in _PAYLOAD_KEYS if data.get(key) is not None]
        if not inside:
            return _headless({key: value for key, value in data.items() if key not in _WRAPPER_KEYS}), status
        data = next(filter(None, inside), inside[0])


def _headless(value: Any) -> Any:
    """In a payload of no known shape, headers may lie anywhere."""
    if type(value) is dict:
        return {key: _headless(item) for key, item in value.items() if key != "headers"}
    return list(map(_headless, value)) if type(value) is list else value


class Sample:
    """The stages of one request."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._stages = {
            stage: _unwrapped(read_json(Path(path), limit=LIMIT)) for stage, path in files.items()
        }

    def _request(self) -> Request:
        """Whichever request there is. It tells whether a call was forced."""
        for payload, _ in self._stages.values():
            if name := _request_protocol(payload):
                return read_request(PROTOCOLS[name], payload)[0]
        return Request()

    def _body(self, stage: str, dimension: str) -> tuple[Body, list[Fault]]:
        payload, status = self._stages[stage]
        if name := _request_protocol(payload):
            request, faults = read_request(PROTOCOLS[name], payload)
            return asked_body(name, payload, request, faults), faults
        failed = type(payload) is dict and bool(payload.get("error") or stage.startswith("provider-error"))
        if not (name := _answer_protocol(payload) or (CHAT.name if failed else "")):
            return Body(dimension, "", payload, None, status), []
        text = payload if type(payload) is str else dumps(payload)
        reading = read(Exchange(name, {}, status or (500 if failed else 200), text), (self._request(), []))
        dimension = "final_response" if dimension == "provider_request" else dimension
        # What the provider got wrong is not the gateway's fault, and a stage may hold a stream assembled.
        faults = faults_of(reading) if dimension != "provider_response" else reading.faults
        body = structs.replace(answer_body(dimension, reading), streamed=None)
        return body, [fault for fault in faults if fault.cause != "streaming"]

    def _side(self, chosen: Mapping[str, tuple[str, str]]) -> VersionResult:
        if not any(self._stages[stage][0] for stage, _ in chosen.values()):
            raise UsageError(f"There is no data in {', '.join(stage for stage, _ in chosen.values())}.")
        found = {name: self._body(stage, dimension) for name, (stage, dimension) in chosen.items()}
        faults = [(name, fault) for name, (_, own) in found.items() for fault in own]
        return VersionResult({name: body for name, (body, _) in found.items()}, faults)

    def whole(self) -> VersionResult:
        """Every stage, for a comparison with the same stage in another folder."""
        names = {
            stage: _DIMENSIONS.get(stage.removesuffix(".retry"), "final_response") for stage in self._stages
        }
        return self._side({stage.replace(".", "-"): (stage, names[stage]) for stage in sorted(names)})

    def versions(self, mapped: Stages) -> tuple[VersionResult, VersionResult]:
        """The old and the new version's stages of this one request."""
        old, new = self._chosen(_DEFAULT.old | mapped.old), self._chosen(_DEFAULT.new | mapped.new)
        if not old.keys() & new.keys():
            stages = ", ".join(sorted(self._stages))
            raise UsageError(f"Its stages ({stages}) have no partners: no dimension has one of each version.")
        return self._side(old), self._side(new)

    def _chosen(self, stages: Mapping[Dimension, tuple[str, ...]]) -> dict[str, tuple[str, str]]:
        chosen: dict[str, tuple[str, str]] = {}
        for dimension, names in stages.items():
            for stage in (*(f"{name}.retry" for name in names), *names):  # the last attempt counts
                if stage in self._stages and self._fits(stage, dimension):
                    chosen.setdefault(dimension, (stage, dimension))
        return chosen

    def _fits(self, stage: str, dimension: str) -> bool:
        """A compat stage can hold a request, an answer or mere statistics. Only its shape tells."""
        body = self._body(stage, dimension)[0]
        if not body.protocol:
            return bool(body.wire) and not stage.startswith("compat-")
        return (body.dimension == "provider_request") == (dimension == "provider_request")
