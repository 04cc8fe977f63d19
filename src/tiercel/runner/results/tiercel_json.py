"""Tiercel's own JSON report, from any number of commands in a row."""

from typing import Any

import msgspec
from msgspec import Struct, structs

from tiercel.core.formats import is_readable
from tiercel.core.verdicts import REPORT_FORMAT, Check, LayerResult, Verdict, combine, judge
from tiercel.runner.results.collector import Collector, Unreadable
from tiercel.runner.results.json_stream import JsonStream
from tiercel.runner.results.source import Source

_START = r'\{\s{0,200}"(?:format|verdict|layers)"\s{0,200}:|"verdict": "(?:failed|unproven)", "cached"'
"""The second is a layer that did not pass, met only in a report that has lost its start."""
_HINTS = (b'"format"', b'"verdict"', b'"layers"')
_TELLING = ("format", "verdict", "reason", "cached")
_STRAY = "a layer that did not pass lies outside any JSON report"
_CHECK_FIELDS = frozenset(Check.__struct_fields__) - {"extra"}
_LAYER_FIELDS = frozenset({*LayerResult.__struct_fields__, "counts"})


class _Layer(Struct, frozen=True):
    name: str
    verdict: Verdict
    reason: str = ""
    advisory: bool = False
    output: str = ""
    evidence: tuple[str, ...] = ()
    seconds: float = 0.0


class _Head(Struct, frozen=True):
    verdict: Verdict
    reason: str = ""


def read(source: Source, collector: Collector) -> None:
    """Add the checks of every report, and keep their combined verdict."""
    stream = JsonStream(source)
    reader = _Reader(stream, collector)
    more = stream.peek() == "{" or stream.skip_to(_START, _HINTS)
    while more:
        if stream.peek() != "{":
            raise Unreadable(_STRAY)
        reader.read_reject()
        more = stream.skip_to(_START, _HINTS)
    reader.conclude()


def _check_format(number: object) -> None:
    if not is_readable(number, REPORT_FORMAT):
        raise Unreadable(f"the JSON report has format {number!r}, and this Tiercel reads {REPORT_FORMAT}")


class _Reader:
    def __init__(self, stream: JsonStream, collector: Collector) -> None:
        self._stream, self._collector = stream, collector
        self._heads: list[_Head] = []
        self._layers: list[tuple[_Layer, range]] = []
        """Each layer, with the places of its checks in the collector."""

    def read_reject(self) -> None:
        """Read a report, or pass over other JSON."""
        fields: dict[str, Any] = {}
        try:
            for key in self._stream.members():
                if key == "layers" and self._stream.peek() == "[":
                    fields[key], self._collector.found = None, True
                    _check_format(fields.get("format", REPORT_FORMAT))
                    for _ in self._stream.items():
                        self._read_layer()
                elif (value := self._stream.value()) is not None and key in _TELLING:
                    fields[key] = value
            if "layers" in fields:
                _check_format(fields.get("format"))
                self._heads.append(msgspec.convert(fields, _Head))
            elif fields.get("format") == REPORT_FORMAT and fields.get("verdict") in tuple(Verdict):
                raise ValueError("it has no list of layers")
            elif "cached" in fields and fields.get("verdict") in (Verdict.FAILED, Verdict.UNPROVEN):
                raise Unreadable(_STRAY)
        except (ValueError, msgspec.ValidationError) as error:
            if "layers" in fields or fields.get("format") == REPORT_FORMAT:
                self._collector.found = True
                raise Unreadable(f"the JSON report cannot be read: {error}") from None

    def _read_layer(self) -> None:
        checks, fields, extra = self._collector.checks, {}, {}
        first = len(checks)
        for key in self._stream.members():
            if key == "checks" and self._stream.peek() == "[":
                for _ in self._stream.items():
                    self._add_check(self._stream.value())
            elif (value := self._stream.value()) is not None and key in _Layer.__struct_fields__:
                fields[key] = value
            elif value is not None and key not in _LAYER_FIELDS:
                self._collector.spend(len(key) + len(repr(value)))
                extra[key] = value
        layer = msgspec.convert(fields, _Layer)
        if extra:
            self._collector.nested.append({"name": layer.name, **extra})
        own = checks[first:]
        if layer.verdict is Verdict.PASSED and judge(own)[0] is Verdict.FAILED:
            self._collector.reject(f'the JSON report says that "{layer.name}" passed, but a check failed')
        elif not own or judge(own)[0] is not layer.verdict:
            message = self._collector.message(layer.reason, layer.output)
            self._collector.add(
                Check(layer.name, layer.verdict, message, evidence=layer.evidence, seconds=layer.seconds)
            )
        if layer.advisory:
            checks[first:] = [structs.replace(check, advisory=True) for check in checks[first:]]
        brief = _Layer(layer.name, layer.verdict, self._collector.message(layer.reason), layer.advisory)
        self._layers.append((brief, range(first, first + len(own))))

    def _add_check(self, fields: Any) -> None:
        if not isinstance(fields, dict):
            raise ValueError("a check is not an object")
        known = {key: value for key, value in fields.items() if key in _CHECK_FIELDS and value is not None}
        extra = {key: value for key, value in fields.items() if key not in _CHECK_FIELDS}
        check = msgspec.convert(known, Check)
        if extra or check.evidence:
            self._collector.spend(len(repr((extra, check.evidence))))
        message = check.message and self._collector.message(check.message)
        self._collector.add(structs.replace(check, message=message, extra=extra or None))

    def conclude(self) -> None:
        collector, checks = self._collector, self._collector.checks
        if not self._heads:
            return
        several = len(self._layers) > 1
        for layer, places in self._layers if several else ():
            collector.spend(len(layer.name) * len(places))
            for index in places:
                checks[index] = structs.replace(checks[index], id=f"{layer.name}::{checks[index].id}")
        verdicts = [head.verdict for head in self._heads]
        verdict = collector.verdict = combine(verdicts) if verdicts[1:] else verdicts[0]
        judged, summary = judge(checks, noun="check")
        if verdict is Verdict.PASSED and judged is not Verdict.PASSED:
            collector.reject(f'the JSON report says "passed", but its checks say: {summary}')
        reasons = [head.reason for head in self._heads]
        if not several:
            reasons += [layer.reason for layer, _ in self._layers]
        elif verdict is not Verdict.PASSED:
            blamed = (layer for layer, _ in self._layers if layer.verdict is verdict and not layer.advisory)
            reasons += [f"{layer.name}: {layer.reason or layer.verdict}" for layer in blamed]
        collector.reason = collector.message("; ".join(filter(None, reasons)) or summary)
