"""Writes the manual's references from the config's schema and from `--help`: python -m devtools.reference"""

import argparse
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from devtools.peers import ROOT
from tiercel.commands.main import COMMANDS, build_parser
from tiercel.config.schema import schema_text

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


def configuration() -> Iterator[str]:
    schema, told = json.loads(schema_text()), {}
    for key, node in schema["properties"].items():
        yield from sections(node, key, schema["$defs"], told)


def parsers(parser: argparse.ArgumentParser | None = None) -> Iterator[argparse.ArgumentParser]:
    """Of every command, at every level."""
    for inner in subcommands(parser or build_parser(list(COMMANDS))).values():
        yield inner
        yield from parsers(inner)


def subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    found = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    return next((action.choices for action in found), {})


def spelling(action: argparse.Action) -> str:
    value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
    value = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}.get(action.nargs, value)
    return f"{', '.join(action.option_strings)} {value}".strip()


SHARED_OPTIONS = ("help", "json", "junit", "baseline", "update_baseline")


def commands() -> Iterator[str]:
    for parser in (parser for parser in parsers() if not subcommands(parser)):
        text = f"{parser.description or ''}\n\n{parser.epilog or ''}"
        example = textwrap.dedent(re.split(r"^examples?:\n", text, flags=re.MULTILINE)[1]).strip()
        summary = cell(text.strip().partition("\n\n")[0])
        yield f"\n## `{parser.prog}`\n\n{summary}\n\n```sh\n{example}\n```"
        actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
        if own := [action for action in actions if action.dest not in SHARED_OPTIONS]:
            yield "\n| Argument | Meaning |\n|---|---|"
            yield from (f"| `{cell(spelling(one))}` | {cell(one.help % vars(one))} |" for one in own)
        if shared := [f"`{one.option_strings[-1]}`" for one in actions[1:] if one not in own]:
            yield f"\nAlso {', '.join(shared)}."


PAGES = {
    ROOT / "docs/reference/configuration.md": configuration,
    ROOT / "docs/reference/commands.md": commands,
}


def text_of(page: Path) -> str:
    return "\n".join([page.read_text().partition(MARK)[0] + MARK, *PAGES[page](), ""])


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(text_of(page))
