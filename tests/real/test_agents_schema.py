"""Our types for ACP messages accept exactly what the official JSON Schema accepts."""

import copy
from random import Random

import pytest

from tests.acp import official_schema as official
from tests.acp.mutation import ODD, places
from tiercel.acp import json_types, schema

KINDS = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", type(None): "null"}
OURS = {
    (side, method, part): expected
    for side, methods in schema._METHODS.items()
    for method in methods
    for part in ("Request", "Notification", "Response")
    if (expected := schema.type_of(side, method, part))
}
EACH_TYPE = pytest.mark.parametrize("key", [*OURS, ("Error",)], ids=" ".join)


def both(key):
    return (OURS[key], official.names()[key]) if key in OURS else (schema.ERROR, "Error")


def as_json_schema(ours):
    match ours:
        case json_types.Bounded() if ours.kind is str:
            return {"type": "string", "minLength": ours.least}
        case json_types.Bounded():
            return {"type": "integer", "minimum": ours.least, "maximum": ours.most}
        case json_types._Choice():
            return {"anyOf": [{"type": "string", "const": word} for word in ours.words]}
        case json_types.Each() if ours.kind is list:
            return {"type": "array", "items": as_json_schema(ours.item)}
        case json_types.Each():
            return {"type": "object", "additionalProperties": as_json_schema(ours.item)}
        case json_types._Object():
            properties = {key: as_json_schema(inner) for key, inner in ours.fields.items()}
            return {"type": "object", "properties": properties, "required": ours.required}
        case json_types.Tagged():
            tags = [
                {"properties": {ours.tag: {"const": word}}, "required": [ours.tag]} for word in ours.variants
            ]
            options = zip(
                [*tags, {"not": {"anyOf": tags}}], [*ours.variants.values(), ours.other], strict=True
            )
            return {"anyOf": [{"allOf": [tag, as_json_schema(inner)]} for tag, inner in options]}
        case json_types._Union():
            return {"anyOf": list(map(as_json_schema, ours.options))}
        case json_types.Open():
            return as_json_schema(ours.inner)
    return {} if ours.kind is object else {"type": KINDS[ours.kind]}


def test_we_know_the_same_methods():
    assert OURS.keys() == official.names().keys()


@EACH_TYPE
def test_the_structure_is_the_same(key):
    ours, name = both(key)
    assert official.normal_form([as_json_schema(ours)]) == official.normal_form(
        [official.definitions()[name]]
    )


@pytest.mark.parametrize(
    "change",
    [
        {"line??": int},
        {"line?": schema._COUNT},
        {"path?": str},
        {"path": {"a"}},
        {"more?": object},
        {"_meta?": object},
    ],
)
def test_a_small_difference_in_structure_is_noticed(change):
    def matches(fields):
        theirs = official.definitions()["ToolCallLocation"]
        return official.normal_form([as_json_schema(json_types.parse(fields))]) == official.normal_form(
            [theirs]
        )

    fields = {"path": str, "line??": schema._COUNT}
    assert matches(fields)
    replaced = next(iter(change)).rstrip("?")
    assert not matches({key: kind for key, kind in fields.items() if key.rstrip("?") != replaced} | change)


def mutants(message, relative, random):
    """Each differs in one place: a value is removed or replaced, or a key is added."""
    donors = [(key, holder[key]) for holder, key in places(relative) if type(key) is str]
    root = [copy.deepcopy(message)]
    for holder, key in list(places(root)):
        value = holder[key]
        edges = [65535, 65536, -0.0, 1e300, 1e999, -(10**30), *random.sample(official.words(), 3)]
        changes = [
            None,
            *random.sample([*ODD, *edges], 6),
            *[other for name, other in donors if name == key][:3],
        ]
        if type(value) is dict:
            added = [("colour", {"a": 1}), ("_meta", 1), *random.sample(donors, min(4, len(donors)))]
            added += [(tag, random.choice(official.words())) for tag in ("type", "stopReason")]
            changes += [value | {name: other} for name, other in added]
            changes += [{name: value[name] for name in value if name != lost} for lost in value]
        for holder[key] in changes:
            yield root[0]
        holder[key] = value


@EACH_TYPE
def test_generated_messages_get_the_same_verdict_and_unknown_keys(key):
    (ours, name), random = both(key), Random(" ".join(key))
    verdicts = set()
    for _ in range(600 if key[1:2] in [("session/update",), ("elicitation/create",)] else 40):
        message, relative = (official.example([official.definitions()[name]], random) for _ in range(2))
        assert official.is_valid(name, message)
        assert schema.error_in(ours, message, "it") is None
        for mutant in mutants(message, relative, random):
            valid = official.is_valid(name, mutant)
            assert (schema.error_in(ours, mutant, "it") is None) == valid, mutant
            unknown = official.unknown_keys(name, mutant or {}) if valid else []
            assert not valid or ours.unknown_keys(mutant) == unknown, mutant
            verdicts.add(valid)
    assert verdicts == {True, False}
