"""Writes the tables of docs/configuration.md from the config's schema: python -m devtools.reference"""

import json
from collections.abc import Iterator

from devtools.peers import ROOT
from tiercel.core.config.schema import schema_text

PAGE = ROOT / "docs/configuration.md"
MARK = "<!-- The rest is written by: python -m devtools.reference -->"


def tables_in(node: dict, title: str) -> Iterator[tuple[str, str]]:
    """The titles and the definitions' names of the tables that a key can hold."""
    if "$ref" in node:
        yield title, node["$ref"].rpartition("/")[2]
    for option in node.get("anyOf", ()):
        yield from tables_in(option, title)
    if isinstance(node.get("additionalProperties"), dict):
        yield from tables_in(node["additionalProperties"], f"{title}.NAME")
    if isinstance(node.get("items"), dict):
        yield from tables_in(node["items"], title if "." in title else f"[{title}]")


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def sections(node: dict, title: str, definitions: dict, told: dict[str, str]) -> Iterator[str]:
    for heading, name in tables_in(node, title):
        table = definitions[name]
        if "properties" not in table or name in told:
            continue
        told[name] = heading
        yield f"\n## `[{heading}]`\n\n{cell(table.get('description', ''))}\n"
        keys = table["properties"]
        if name == "App":
            keys = {
                key: value for key, value in keys.items() if key not in definitions["Service"]["properties"]
            }
            yield "It has the keys of a service, and these.\n"
        yield "| Key | Default | Meaning |\n|---|---|---|"
        for key, value in keys.items():
            default = value.get("default")
            shown = "required" if key in table.get("required", ()) else f"`{json.dumps(default)}`"
            empty = shown != "required" and (isinstance(default, dict) or default in (None, [], ""))
            choices = [one for option in (value, *value.get("anyOf", ())) for one in option.get("enum", ())]
            listed = f" One of {', '.join(f'`{one}`' for one in choices)}." if choices else ""
            yield f"| `{key}` | {'' if empty else cell(shown)} | {cell(value['description'])}{listed} |"
        for key, value in keys.items():
            yield from sections(value, f"{heading}.{key}", definitions, told)


def page() -> str:
    schema, told = json.loads(schema_text()), {}
    lines = [
        line
        for key, node in schema["properties"].items()
        for line in sections(node, key, schema["$defs"], told)
    ]
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *lines, ""])


if __name__ == "__main__":
    PAGE.write_text(page())
