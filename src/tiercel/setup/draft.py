"""A layer that `tiercel init` proposes, and the config that a list of them makes."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, structs

from tiercel.config.tables import Layer

SCHEMA_FILE = "schema.json"
_HEAD = f"""#:schema ./.tiercel/{SCHEMA_FILE}
# "tiercel run" runs these layers side by side. "tiercel doctor" says what they lack.
# To make a layer wait until another has passed, give it: needs = ["{{first}}"]
# A layer always runs until you name the files that it depends on, which turns its cache on:
#   inputs = ["src/**", "tests/**"]
"""
NO_RESULTS = (
    'The exit code decides. To see each test, write JUnit XML to {results} and set results = "junit".'
)
_KEYS = ("run", "cwd", "results", "outputs", "lock")


class Draft(Struct, frozen=True):
    language: str
    layer: Layer
    job: str = "unit"
    """What it does: "unit" for tests, or the name of a kind of lint."""
    comment: str = ""
    has_tests: bool = True


def named(drafts: Sequence[Draft]) -> dict[str, Draft]:
    """One project has "unit" and "lint". In a mix, the folder or the language tells them apart."""
    parts = {(draft.layer.cwd, draft.language) for draft in drafts}
    languages_in = Counter(cwd for cwd, _ in parts)
    names: dict[str, Draft] = {}
    for draft in drafts:
        cwd = draft.layer.cwd
        words = [cwd, draft.language if not cwd or languages_in[cwd] > 1 else None] if len(parts) > 1 else []
        words += [draft.job] if draft.job != "unit" or not words else []
        name = wanted = re.sub(r"[^\w-]+", "-", "-".join(filter(None, words))).strip("-") or draft.language
        number = 1
        while name in names:
            number += 1
            name = f"{wanted}-{number}"
        names[name] = draft
    return names


def render(drafts: dict[str, Draft]) -> str:
    tables = [_HEAD.format(first=next(iter(drafts)))]
    for name, draft in drafts.items():
        fields = structs.asdict(draft.layer)
        lines = [f"[layer.{name if name.isascii() else _toml(name)}]"]
        lines += [f"# {draft.comment}"] if draft.comment else []
        lines += [f"{key} = {_toml(fields[key])}" for key in _KEYS if fields[key]]
        tables.append("\n".join(lines) + "\n")
    return "\n".join(tables)


def _toml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.encode("utf-8", "replace").decode()  # package.json can hold half of a surrogate pair
