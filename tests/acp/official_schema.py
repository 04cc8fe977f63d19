"""The official ACP schema, from npm, as an oracle for the tests in tests/real/."""

import json
from functools import cache
from itertools import product
from math import inf

import jsonschema_rs

from devtools.peers import npm_packages

SDK = "@agentclientprotocol/sdk"
# Earlier drafts of the spec had these, so an agent that sends them did not make them up.
WITHDRAWN = {f"{kind}SessionResponse": "models" for kind in ("New", "Load", "Resume")}
WITHDRAWN["PromptResponse"] = "userMessageId"
TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
UNDERSTOOD = {"type", "const", "minimum", "maximum", "minLength", "items", "not"}
UNDERSTOOD |= {"properties", "required", "additionalProperties"}
NO_CONSTRAINT = ("description", "title", "default", "format", "discriminator", "x-")
ABSENT = object()


@cache
def definitions():
    """A draft property accepts any value, since its shape may still change."""
    path = npm_packages("acp-schema", f"{SDK}@2.4.0") / SDK / "schema/v1/schema.unstable.json"
    found = json.loads(path.read_bytes())["$defs"]
    for definition in found.values():
        properties = definition.get("properties", {})
        for key, inner in properties.items():
            if inner.get("description", "").startswith("**UNSTABLE**"):
                properties[key] = {}
    for name, key in WITHDRAWN.items():
        found[name]["properties"][key] = {}
    return found


@cache
def names():
    return {
        (side, definition["x-method"], part): name
        for name, definition in definitions().items()
        for part in ("Request", "Notification", "Response")
        for side in ("agent", "client")
        if name.endswith(part) and definition.get("x-side") in (side, "protocol", "both")
    }


@cache
def words():
    """Every constant."""
    found = []
    json.loads(json.dumps(definitions()), object_hook=lambda node: found.append(node.get("const")))
    return sorted({word for word in found if type(word) is str})


@cache
def _validator(name):
    return jsonschema_rs.Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions()})


def is_valid(name, value):
    """Null counts as an empty object. Half of a surrogate pair is legal JSON, but not for the validator."""
    text = json.dumps({} if value is None else value, ensure_ascii=False)
    return _validator(name).is_valid(json.loads(text.encode("utf-8", "replace")))


def alternatives(nodes):
    """All of `nodes`, as a union of lists of nodes that have no reference and no union."""
    return [[one for part in parts for one in part] for parts in product(*map(_expand, nodes))]


def _expand(node):
    node = {} if node is True else {key: node[key] for key in node if not key.startswith(NO_CONSTRAINT)}
    assert node.pop("unevaluatedProperties", True) is True
    parts = node.pop("allOf", [])
    if "$ref" in node:
        parts = [*parts, definitions()[node.pop("$ref").rpartition("/")[2]]]
    # Constants tell the options of each oneOf apart, so it means the same as anyOf.
    options = node.pop("anyOf", None) or node.pop("oneOf", [{}])
    assert node.keys() <= UNDERSTOOD
    rest = [one for option in options for one in alternatives([*parts, option] if option else parts)]
    return [[node, *one] if node else one for one in rest]


def _values(nodes, keyword):
    return [node[keyword] for node in nodes if keyword in node]


def _types(nodes):
    allowed = [[kinds] if type(kinds) is str else kinds for kinds in _values(nodes, "type")]
    return [kind for kind in TYPES if all(kind in kinds for kinds in allowed)]


def _properties(nodes):
    merged = {}
    for properties in _values(nodes, "properties"):
        for key, inner in properties.items():
            merged.setdefault(key, []).append(inner)
    return merged, {key for keys in _values(nodes, "required") for key in keys}


def normal_form(nodes):
    """A value that is equal for two schemas only if they declare the same keys and accept the same JSON."""
    forms, objects = set(), []
    for parts in alternatives(nodes):
        if not parts:
            return "any"
        for kind in _types(parts):
            if kind == "object":
                objects.append(parts)
            elif kind in ("null", "boolean"):
                forms.add((kind,))
            elif kind == "array":
                forms.add((kind, normal_form(_values(parts, "items"))))
            else:
                least = max(_values(parts, "minimum") + _values(parts, "minLength"), default=-inf)
                forms.add(
                    (kind, least, min(_values(parts, "maximum"), default=inf), *_values(parts, "const"))
                )
    if ("number", -inf, inf) in forms:
        forms.discard(("integer", -inf, inf))
    forms -= {form for form in forms if len(form) == 4 and form[:3] in forms}
    return frozenset(forms), _objects_form(objects, ())


def _objects_form(objects, tags):
    """Split into one case for each value of a key that tells the objects apart."""
    constants = {
        (key, inner["const"])
        for parts in objects
        for key, nodes in _properties(parts)[0].items()
        for inner in nodes
        if "const" in inner and key not in tags
    }
    if not constants:
        return frozenset(_fields_form(parts, tags) for parts in objects)
    tag = max(constants, key=lambda pair: (sum(pair[0] in _properties(one)[0] for one in objects), pair))[0]

    def case(value):
        return _objects_form([parts for parts in objects if _admits(parts, tag, value)], (*tags, tag))

    others = tuple(map(case, ("any other word", ABSENT, None, 1)))
    named = {(word, case(word)) for key, word in constants if key == tag}
    return tag, others, frozenset(pair for pair in named if pair[1] != others[0])


def _admits(parts, tag, value):
    properties, required = _properties(parts)
    if value is ABSENT:
        return tag not in required
    refused = [_properties(one)[0] for node in _values(parts, "not") for one in alternatives([node])]
    assert all(len(one) == 1 for one in refused)
    if any(value in _values(one.get(tag, ()), "const") for one in refused):
        return False
    return jsonschema_rs.is_valid({"allOf": [{}, *properties.get(tag, ())]}, value)


def _fields_form(parts, tags):
    properties, required = _properties(parts)
    fields = {(key, key in required, normal_form(properties[key])) for key in properties.keys() - set(tags)}
    return frozenset(fields - {("_meta", False, "any")}), normal_form(_values(parts, "additionalProperties"))


def example(nodes, random):
    """A random valid value."""
    parts = random.choice(alternatives(nodes))
    if constants := _values(parts, "const"):
        return constants[0]
    kind = random.choice(_types(parts))
    if kind == "array":
        return [
            example(_values(parts, "items"), random) for _ in range(random.choice((0, 1, 1, 2)) * bool(parts))
        ]
    if kind != "object":
        return {"null": None, "boolean": True, "integer": 7, "number": 0.5, "string": "text"}[kind]
    properties, required = _properties(parts)
    value = {
        key: example(properties[key], random)
        for key in properties
        if key in required or random.random() < 0.7
    }
    if rest := _values(parts, "additionalProperties"):
        value["own"] = example(rest, random)
    return value


class _Shape:
    """The keys that a value may have: the schema never forbids one, although the spec does."""

    def __init__(self, nodes, chosen=None):
        self._nodes, self._chosen = list(nodes), chosen or {}
        self._properties = {tag: [] for tag in self._chosen}
        self._items = []
        self._open = False
        self._tag = ""
        self._tags = set()
        self._inner = {}
        for node in self._nodes:
            self._absorb(node)

    def _absorb(self, node):
        if "$ref" in node:
            self._absorb(definitions()[node["$ref"].rpartition("/")[2]])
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

    def extra_keys(self, value):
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

    def _below(self, key, nodes):
        if key not in self._inner:
            self._inner[key] = _Shape(nodes)
        return self._inner[key]

    def _variant(self, given):
        tag = given if type(given) is str and given in self._tags else None
        if tag not in self._inner:
            self._inner[tag] = _Shape(self._nodes, {**self._chosen, self._tag: tag})
        return self._inner[tag]


@cache
def _shape(name: str) -> _Shape:
    return _Shape([definitions()[name]])


def unknown_keys(name, value):
    """The paths, such as ".update.colour", of the keys that the schema does not have."""
    return _shape(name).extra_keys(value)
