"""The cases of a run: the built-in ones and the user's, in each protocol, streamed and not."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from msgspec import Struct, structs, to_builtins

from tiercel.config.llm import Reply, Tokens
from tiercel.config.parity import Cases, Parity, UserCase
from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.core.validation import convert, read_toml, too_deep
from tiercel.llm import protocols
from tiercel.llm.exchange import is_json, read_exchange
from tiercel.llm.form import Json, Message, Request, Text, portable
from tiercel.llm.protocol import Protocol
from tiercel.llm.script import named_files, read_recording
from tiercel.llm.wire import Malformed
from tiercel.parity.corpus import CORPUS, Recipe
from tiercel.parity.snapshot import Repair

_USAGE = Tokens(input=37, output=11)
"""Fixed, and unlike any estimate, so that an invented count shows."""


class Case(Struct, frozen=True):
    """One request in one protocol, with the provider's reply to it."""

    name: str
    category: str
    protocol: Protocol
    body: Json
    reply: Reply
    repair: Repair | None = None
    first_reply: Reply | None = None
    """For a round trip: it is given first, and the client sends it back as it got it, with tool results."""


def _with_usage(reply: Reply) -> Reply:
    return reply if reply.usage or reply.recording else structs.replace(reply, usage=_USAGE)


def _variants(recipe: Recipe, protocol: Protocol, table: Parity, body: Json | None = None) -> Iterator[Case]:
    repair = recipe.repair and structs.replace(
        recipe.repair, required=table.harvests if recipe.category == "harvesting" else table.repairs
    )
    for stream in (False, True) if recipe.stream is None else (recipe.stream,):
        request = structs.replace(recipe.request, model=table.model or "", stream=stream)
        encoded = protocol.encode_request(request) | recipe.native.get(protocol.family, {})
        if body is not None:  # the user's own words, but for what the run must decide
            own = {key: value for key, value in body.items() if key not in ("stream", "stream_options")}
            decided = [key for key in ("model", "stream", "stream_options") if key in encoded]
            encoded = own | {key: encoded[key] for key in decided}
        name = f"{protocol.name}/{recipe.name}{'-stream' if stream else ''}"
        first = recipe.first_reply and _with_usage(recipe.first_reply)
        yield Case(name, recipe.category, protocol, encoded, _with_usage(recipe.reply), repair, first)


def _own_cases(case: UserCase, folder: Path, chosen: Sequence[Protocol], table: Parity) -> Iterator[Case]:
    where = f'the case "{case.name}"'
    if "/" in case.name or "\\" in case.name or ": " in case.name:
        raise UsageError(f'{where}: its name becomes that of a file, so it cannot have a slash or ": ".')
    source = protocols.named(case.protocol or protocols.CHAT.name, where)
    try:
        said = Request(messages=(Message("user", (Text(case.prompt or ""),)),))
        request = said if case.request is None else source.decode_request(case.request)
    except Malformed as error:
        raise UsageError(f"{where}: its request is not {source.name}: {error}.") from None
    except RecursionError:
        raise too_deep(where) from None
    reply = case.reply
    if reply.recording:
        read_recording(folder / reply.recording)
        reply = structs.replace(reply, recording=str(folder / reply.recording))
    if case.protocol and table.protocols and case.protocol not in table.protocols and source not in chosen:
        raise UsageError(
            f"{where}: is in {source.name}, which protocols in [parity] lacks, so it would never run."
        )
    request = portable(request)
    repair = Repair(case.harvest) if case.harvest else None
    recipe = Recipe(case.name, "harvesting" if repair else "own", request, reply, repair, stream=case.stream)
    for protocol in chosen:
        if case.protocol in (None, protocol.name):
            yield from _variants(recipe, protocol, table, case.request if protocol is source else None)


def _cases_in(file: Path) -> Iterable[UserCase]:
    if not is_json(file.name):
        if cases := convert(to_builtins(read_toml(file)), Cases, shown(file)).cases:  # dates become text
            return cases
        raise UsageError(f"{shown(file)}: has no [[case]]. Add one, or take the file out of case_files.")
    recorded = read_exchange(file)
    stream = bool(recorded.request.get("stream"))
    return [
        UserCase(file.stem, Reply(recording=file.name), None, recorded.request, recorded.protocol, stream)
    ]


def all_cases(table: Parity, root: Path, chosen: Sequence[Protocol]) -> list[Case]:
    """All cases, with the user's first.

    The categories then alternate, so that the first few cases cover them all.
    """
    own = [(case, root) for case in table.cases]
    files = named_files(root / name for name in table.case_files)
    own += [(case, file.parent) for file in files for case in _cases_in(file)]
    cases = [one for case, folder in own for one in _own_cases(case, folder, chosen, table)]
    by_category: dict[str, list[Case]] = {}
    for number, recipe in enumerate(CORPUS if table.builtin_cases else ()):
        turn = number % len(chosen)
        for protocol in (*chosen[turn:], *chosen[:turn]):
            if protocol.carries >= recipe.needs and protocol.family not in recipe.not_in:
                by_category.setdefault(recipe.category, []).extend(_variants(recipe, protocol, table))
    cases += filter(None, chain(*zip_longest(*by_category.values())))
    names: set[str] = set()
    for case in cases:
        if case.name in names:
            raise UsageError(f'Two cases are named "{case.name}". Rename yours.')
        names.add(case.name)
    return cases
