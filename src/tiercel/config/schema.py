"""The JSON Schema of tiercel.toml, derived from the tables and the text under their fields."""

import ast
import inspect
import json
import sys
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import msgspec

from tiercel.config.model import Config


def schema_text() -> str:
    """The schema as JSON, with a description for every key."""
    records = {
        record.__name__: record for record in _records(msgspec.Struct) if ".config." in record.__module__
    }
    definitions = msgspec.json.schema(Config, schema_hook=lambda _: {"type": "string"})["$defs"]
    for name, definition in definitions.items():
        if name in records:
            _describe(definition, records[name])
    top = definitions.pop("Config")
    del top["properties"]["root"], top["required"]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **top,
        "title": "tiercel.toml",
        "additionalProperties": False,
        "$defs": definitions,
    }
    return json.dumps(schema, indent=1) + "\n"


def _records(base: type[msgspec.Struct]) -> Iterator[type[msgspec.Struct]]:
    for record in base.__subclasses__():
        yield record
        yield from _records(record)


def _describe(definition: dict[str, Any], record: type[msgspec.Struct]) -> None:
    keys = dict(zip(record.__struct_fields__, record.__struct_encode_fields__, strict=True))
    for owner in reversed([owner for owner in record.__mro__ if owner.__module__.startswith("tiercel.")]):
        for pair in pairwise(_classes_in(owner.__module__)[owner.__name__].body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=field)), ast.Expr(value=ast.Constant(value=str(text))):
                    definition["properties"][keys[field]]["description"] = inspect.cleandoc(text)


@cache
def _classes_in(module: str) -> dict[str, ast.ClassDef]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
