"""Holds params and results against their method's definition in the official JSON Schema."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import jsonschema_rs

from tiercel.core.secrets import mask

Json = dict[str, Any]
Part = Literal["Request", "Notification", "Response"]
Side = Literal["agent", "client"]

_DRAFT = "**UNSTABLE**"
# Earlier drafts of the spec had these, so an agent that sends them did not make them up.
_WITHDRAWN = {
    "NewSessionResponse": "models",
    "LoadSessionResponse": "models",
    "ResumeSessionResponse": "models",
    "PromptResponse": "userMessageId",
}


@cache
def _definitions() -> Json:
    path = Path(__file__).with_name("official") / "schema.unstable.json"
    definitions: Json = json.loads(path.read_bytes())["$defs"]
    for definition in definitions.values():
        properties = definition.get("properties", {})
        for key, inner in properties.items():
            if inner.get("description", "").startswith(_DRAFT):  # its shape may still change
                properties[key] = {}
    for name, key in _WITHDRAWN.items():
        definitions[name]["properties"][key] = {}
    return definitions


@cache
def _names() -> dict[tuple[str, str, str], str]:
    return {
        (side, definition["x-method"], part): name
        for name, definition in _definitions().items()
        for part in ("Request", "Notification", "Response")
        for side in ("agent", "client")
        if name.endswith(part) and definition.get("x-side") in (side, "protocol", "both")
    }


def definition_for(side: Side, method: str, part: Part) -> str | None:
    """The name of a message's definition. `side` is who serves the method."""
    return _names().get((side, method, part))


@cache
def _validator(name: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": _definitions()})


def mistake(name: str, value: object, place: str) -> str | None:
    """What is wrong with the value, which the message calls `place`."""
    value = {} if value is None else value  # the spec's own examples answer with null
    try:
        if _validator(name).is_valid(value):
            return None
        error = _likeliest(next(_validator(name).iter_errors(value)))
    except ValueError:  # half of a surrogate pair is legal JSON, but the validator cannot take it
        whole = json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
        if whole == value:
            raise
        return mistake(name, whole, place)
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.instance_path)
    if hasattr(error.kind, "context"):
        return f"{place}{where} is none of the kinds that the spec allows"
    return f"{place}{where}: {mask(error.message)[-200:]}"


def _likeliest(error: jsonschema_rs.ValidationError) -> jsonschema_rs.ValidationError:
    """In a union, the error of the branch that the sender meant."""
    meant = [
        branch
        for branch in getattr(error.kind, "context", ())
        if branch and not any(_rules_out(inner, len(error.instance_path)) for inner in branch)
    ]
    return _likeliest(meant[0][0]) if meant else error


def _rules_out(error: jsonschema_rs.ValidationError, depth: int) -> bool:
    keyword, below = error.schema_path[-1], len(error.instance_path) - depth
    return (keyword == "const" and below <= 1) or (keyword == "type" and below == 0)


class _Shape:
    """The keys that a value may have: the schema never forbids one, although the spec does."""

    def __init__(self, nodes: Iterable[Json], chosen: dict[str, str | None] | None = None) -> None:
        self._nodes, self._chosen = list(nodes), chosen or {}
        self._properties: dict[str, list[Json]] = {tag: [] for tag in self._chosen}
        self._items: list[Json] = []
        self._open = False
        self._tag = ""
        self._tags: set[str] = set()
        self._inner: dict[object, _Shape] = {}
        for node in self._nodes:
            self._absorb(node)

    def _absorb(self, node: Json) -> None:
        if "$ref" in node:
            self._absorb(_definitions()[node["$ref"].rpartition("/")[2]])
        for part in node.get("allOf", ()):
            self._absorb(part)
        for option in (*node.get("anyOf", ()), *node.get("oneOf", ())):
            fixed = (
                (key, one["const"]) for key, one in option.get("properties", {}).items() if "const" in one
            )
            tag, value = next(fixed, ("", ""))
            if tag and tag not in self._chosen:
                self._tag = tag
                self._tags.add(value)
            elif not tag or self._chosen[tag] == value:
                self._absorb(option)
        for key, inner in node.get("properties", {}).items():
            self._properties.setdefault(key, []).append(inner)
        self._items += [node["items"]] if "items" in node else []
        self._open |= "additionalProperties" in node or "not" in node

    def extra_keys(self, value: Json | list[Any]) -> list[str]:
        if isinstance(value, list):
            if not self._items:
                return []
            shape = self._below(0, self._items)
            inner = (shape.extra_keys(item) for item in value if isinstance(item, dict | list))
            return [f"[]{path}" for paths in inner for path in paths]
        if self._tag:
            return self._variant(value.get(self._tag)).extra_keys(value)
        found = []
        for key, item in value.items() if self._properties and not self._open else ():
            if key not in self._properties:
                found += [f".{key}"] if key != "_meta" else []
            elif type(item) is dict or type(item) is list:
                for path in self._below(key, self._properties[key]).extra_keys(item):
                    found.append(f".{key}{path}")
        return found

    def _below(self, key: object, nodes: list[Json]) -> "_Shape":
        if key not in self._inner:
            self._inner[key] = _Shape(nodes)
        return self._inner[key]

    def _variant(self, given: object) -> "_Shape":
        tag = given if type(given) is str and given in self._tags else None
        if tag not in self._inner:
            self._inner[tag] = _Shape(self._nodes, {**self._chosen, self._tag: tag})
        return self._inner[tag]


@cache
def _shape(name: str) -> _Shape:
    return _Shape([_definitions()[name]])


def extra_keys(name: str, value: Json) -> list[str]:
    """The paths, such as ".update.colour", of the keys that no version of the schema has."""
    return _shape(name).extra_keys(value)
