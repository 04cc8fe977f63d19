"""Writes recorded steps as the source of a pytest test. There is no I/O here."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum

from msgspec import Struct

from tiercel.core.errors import UsageError
from tiercel.core.secrets import mask_stored
from tiercel.ui.codegen.call_chains import CallChain

Known = Mapping[str, str]
"""Values that differ from run to run, each with the expression that gives it in a test."""


class Kind(Enum):
    """What a line of a test proves."""

    NAVIGATION = "opens a URL"
    ACTION = "needs its element"
    PRESENCE = "asserts that something is present"
    ABSENCE = "asserts what is also true of a blank page"


class Line(Struct, frozen=True):
    """One recorded line."""

    source: str
    kind: Kind


def _plain(text: str) -> str:
    if mask_stored(text, by_shape=False) != text:
        raise UsageError("A test must not contain a secret. For a service's secret, write {NAME.secret}.")
    return f'"{repr(text)[1:-1]}"' if '"' not in text else repr(text)


def literal(value: object, known: Known) -> str:
    """An expression that gives this value, whatever characters it has."""
    if isinstance(value, list):
        return f"[{', '.join(literal(item, known) for item in value)}]"
    if not isinstance(value, str):
        return repr(value)
    longest = sorted(known, key=len, reverse=True)
    rest = value
    for one in longest:
        rest = rest if one.isdecimal() else rest.replace(one, " ")
    _plain(rest)  # a port's digits inside a secret would cut it into pieces that pass
    patterns = [rf"(?<!\d){one}(?!\d)" if one.isdecimal() else re.escape(one) for one in longest]
    pieces = re.split(f"({'|'.join(patterns)})", value) if patterns else [value]
    parts = [known[piece] if index % 2 else _plain(piece) for index, piece in enumerate(pieces) if piece]
    return " + ".join(parts) or '""'


def source_of(start: str, chain: CallChain, known: Known) -> str:
    """The Python source of a chain of calls on `start`."""
    for one in chain:
        given = [literal(argument, known) for argument in one.arguments or ()]
        given += [f"{name}={literal(value, known)}" for name, value in one.keywords]
        start += f".{one.name}" if one.arguments is None else f".{one.name}({', '.join(given)})"
    return start


def function(name: str, lines: Sequence[Line], about: str = "") -> str:
    """The source of a test function. It refuses one that would prove nothing."""
    if not (name.startswith("test_") and name.isidentifier()):
        raise UsageError(f'"{name}" is not a valid test name. Use one such as test_adds_an_item.')
    kinds = [line.kind for line in lines]
    if not kinds or kinds[-1] not in (Kind.PRESENCE, Kind.ABSENCE):
        raise UsageError("The test would assert nothing about its last step. Call expect, then write it.")
    if Kind.PRESENCE not in kinds and Kind.ACTION not in kinds:
        raise UsageError("The test would pass on a blank page. Also expect something that is there.")
    body = [_plain(" ".join(about.split()))] if about.strip() else []
    body = [f'""{text}""' if text[0] == '"' else text for text in body] + [line.source for line in lines]
    fixtures = "ui, services" if any("services[" in line.source for line in lines) else "ui"
    return f"def {name}({fixtures}):\n" + "".join(f"    {line}\n" for line in body)
