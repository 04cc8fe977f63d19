"""Takes secrets out of an exchange that is to be stored, also one that a stream gives piece by piece."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import structs

from tiercel.core.secrets import mask, mask_data
from tiercel.llm.exchange import Exchange
from tiercel.llm.form import Json
from tiercel.llm.sse import events_in, frame
from tiercel.llm.wire import dumps, joined, loads

E = TypeVar("E", bound=Exchange)
Place = tuple[str | int, ...]


def masked(exchange: E, masker: Callable[[str], str] = mask) -> E:
    """The exchange without secrets. The protocol's name stays, even if a secret is part of it."""
    return structs.replace(
        exchange,
        request=mask_data(exchange.request, masker),
        response_text=masker(_without_split_secrets(exchange.response_text, masker)),
        content_type=exchange.content_type and masker(exchange.content_type),
    )


def _without_split_secrets(text: str, masker: Callable[[str], str]) -> str:
    """A text whose deltas spell a secret goes into the first of them, masked. That changes no meaning."""
    events = list(events_in(text))
    parsed: dict[int, Any] = {}
    runs: dict[Place, list[Json]] = defaultdict(list)
    for at, (_, data, _) in enumerate(events):
        with suppress(ValueError, RecursionError):
            parsed[at] = loads(data)
            for place, holder in _pieces(parsed[at], ()):
                runs[place].append(holder)
    changed = False
    for place, (first, *others) in runs.items():
        key = str(place[-1])
        whole = joined([holder[key] for holder in (first, *others)])
        if others and (hidden := masker(whole)) != whole:
            first[key], changed = hidden, True
            for holder in others:
                holder[key] = ""
    if not changed:
        return text
    return "".join(
        frame(name, dumps(parsed[at]) if at in parsed else data, ended)
        for at, (name, data, ended) in enumerate(events)
    )


def _pieces(value: Any, place: Place) -> Iterator[tuple[Place, Json]]:
    """The objects that hold a piece of text. Pieces of one text have the same place, indexes included."""
    if type(value) is list:
        for item in value:
            yield from _pieces(item, place)
    elif type(value) is dict:
        place += tuple(item for key, item in value.items() if key.endswith("index") and type(item) is int)
        for key, item in value.items():
            if type(item) is not str:
                yield from _pieces(item, (*place, key))
            elif "delta" in (*place, key) and key not in ("type", "role", "id"):
                yield (*place, key), value
