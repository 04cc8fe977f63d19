"""A layer that `tiercel init` proposes, and the config that a list of them makes."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, structs

from tiercel.config.tables import Layer

SCHEMA_FILE = "schema.json"
_HEAD = f"""#:schema ./.tiercel/{SCHEMA_FILE}
# "tiercel run" runs these layers in parallel. "tiercel doctor" checks for missing tools.
# To make a layer wait until another has passed, give it: needs = ["{{first}}"]
# To cache a layer's result, list the files that it depends on:
#   inputs = ["src/**", "tests/**"]
"""
NO_RESULTS = (
    'The exit code decides. To see each test, write JUnit XML to {results} and set results = "junit".'
)
_KEYS = ("run", "cwd", "results", "outputs", "lock")


class Proposal(Struct, frozen=True):
    """A layer for the first config, and a comment to put above it."""

    language: str
    layer: Layer
    job: str = "unit"
    """What it does: "unit" for tests, or the name of a kind of lint."""
    comment: str = ""
    has_tests: bool = True


def named(proposals: Sequence[Proposal]) -> dict[str, Proposal]:
    """Name them "unit" and "lint". In a mix of projects, the folder or language tells them apart."""
    parts = {(proposal.layer.cwd, proposal.language) for proposal in proposals}
    languages_in = Counter(cwd for cwd, _ in parts)
    names: dict[str, Proposal] = {}
    for proposal in proposals:
        cwd = proposal.layer.cwd
        words = (
            [cwd, proposal.language if not cwd or languages_in[cwd] > 1 else None] if len(parts) > 1 else []
        )
        words += [proposal.job] if proposal.job != "unit" or not words else []
        name = wanted = re.sub(r"[^\w-]+", "-", "-".join(filter(None, words))).strip("-") or proposal.language
        number = 1
        while name in names:
            number += 1
            name = f"{wanted}-{number}"
        names[name] = proposal
    return names


def render(proposals: dict[str, Proposal]) -> str:
    """The text of tiercel.toml."""
    tables = [_HEAD.format(first=next(iter(proposals)))]
    for name, proposal in proposals.items():
        fields = structs.asdict(proposal.layer)
        lines = [f"[layer.{name if name.isascii() else _toml(name)}]"]
        lines += [f"# {proposal.comment}"] if proposal.comment else []
        lines += [f"{key} = {_toml(fields[key])}" for key in _KEYS if fields[key]]
        tables.append("\n".join(lines) + "\n")
    return "\n".join(tables)


def _toml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.encode("utf-8", "replace").decode()  # package.json can hold half of a surrogate pair
