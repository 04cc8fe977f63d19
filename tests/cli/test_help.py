# ruff: noqa: E501  # the programs in strings keep their own lines
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiercel.cli.help import parse_help
from tiercel.cli.help.model import mentions

# style: (path, text, commands, required arguments)
PAGES = {
    "argparse, with aliases and a command that has no summary": (
        "",
        """usage: tool [-h] [--mode {a,b}]
            {checkout,co,a-very-long-command-name,bare} ...

positional arguments:
  {checkout,co,a-very-long-command-name,bare}
    checkout (co)       get a copy
    a-very-long-command-name
                        wrapped below its name

options:
  -h, --help  show this help message and exit""",
        "checkout, a-very-long-command-name, bare",
        "",
    ),
    "argparse leaf": (
        "put",
        """usage: tool put [-h] --size W H (--fast | --slow) {x,y} file [file ...]

positional arguments:
  {x,y}  which
  file   what

options:
  --size W H  how large
  --fast
  --slow""",
        "",
        "--size, (--fast | --slow), {x,y}, file",
    ),
    "argparse, with the author's own usage": (
        "",
        "usage: tool <what>\n\npositional arguments:\n  {get,put}\n    get      Gets\n  {x,y}      Not commands",
        "get, put",
        "what",
    ),
    "argparse, with an empty metavar": (
        "",
        "usage: tool [-h] ...\n\npositional arguments:\n  \n    get      Gets\n    put      Puts",
        "get, put",
        "",
    ),
    "yargs, under another name than its usage gives": (
        "",
        "Usage: tool <command>\n\nCommands:\n  cli.js get  Gets\n  cli.js put  Puts",
        "get, put",
        "",
    ),
    "argparse, translated": (
        "",
        "用法: tool [-h] {添加,list} ...\n\n位置参数:\n  {添加,list}\n    添加      添加一项\n    list      列出",
        "添加, list",
        "",
    ),
    "click, with a list in its prose": (
        "get",
        """Usage: tool get [OPTIONS] KEY [VALUE]...

  Formats:
    json  as JSON

Options:
  --to TEXT  Where to, unlike
             --from  [env var: TO; required]""",
        "",
        "KEY, --to",
    ),
    "typer, with a panel of its own": (
        "",
        """ Usage: tool [OPTIONS] COMMAND [ARGS]...

╭─ Commands ─────────────────╮
│ create   Create a user, or │
│          several.          │
╰────────────────────────────╯
╭─ Utils and Configs ────────╮
│ sync     Sync it.          │
╰────────────────────────────╯""",
        "create, sync",
        "",
    ),
    "typer leaf": (
        "add",
        """ Usage: tool add [OPTIONS] {name}

╭─ Options ──────────────────────────────────────────╮
│ *  --number  -n  <int range> [x>=1]  [required]    │
╰────────────────────────────────────────────────────╯""",
        "",
        "name, --number",
    ),
    "clap, with aliases": (
        "",
        "Usage: tool [COMMAND]\n\nCommands:\n    build, b    Compile\n    run  Run [aliases: r]\n    ...  See all",
        "build, run",
        "",
    ),
    "cobra, with groups and one space after the longest name": (
        "",
        """Usage:
  tool [flags]
  tool [command]

Basic Commands (Beginner):
  get           show one
  rebuild-index build anew

Additional help topics:
  tool env  About variables""",
        "get, rebuild-index",
        "",
    ),
    "cobra, translated": (
        "",
        "用法:\n  tool [命令]\n\n可用命令:\n  get   获取\n  set   设置",
        "get, set",
        "",
    ),
    "whole paths at the root": (
        "",
        "USAGE:\n\ttool [flags]\n\nCOMMANDS:\n\tauth disable\tTurns it off\n\tget\t\tGets",
        "auth disable, get",
        "",
    ),
    "commander": (
        "",
        """Usage: tool [options] [command]

Commands:
  new|n [options] <name>  make one
  list
  help [command]          display help for command""",
        "new, list",
        "",
    ),
    "yargs group": (
        "db",
        """tool db

Manage it

Commands:
  tool db seed <file>  Fill it  [aliases: s]
  tool db drop         Empty it""",
        "db seed, db drop",
        "",
    ),
    "yargs leaf": (
        "db seed",
        "tool db seed <file> [more..]\n\nOptions:\n  -t, --to  Where\n        [string] [required]",
        "",
        "file, --to",
    ),
    "oclif, with colons": (
        "plugins",
        "USAGE\n  $ tool plugins [--json]\n\nTOPICS\n  plugins:dev  More\n\nCOMMANDS\n  plugins:add  Add",
        "plugins:dev, plugins:add",
        "",
    ),
    "oclif leaf": (
        "up deb",
        "USAGE\n  $ tool up deb NAME -r <value>\n    [--sha <value>]\n\nFLAGS\n  -r, --root=<value>  (required) x",
        "",
        "NAME, --root",
    ),
    "git's style": (
        "",
        "usage: tool [-C <path>] <command> [<args>]\n\nstart a working area\n   clone     Clone it",
        "clone",
        "",
    ),
    "git's style, a group": (
        "remote",
        "usage: tool remote [-v]\n   or: tool remote add <name>\n   or: tool remote [-v] show <name>",
        "remote add, remote show",
        "",
    ),
    "an option at the end of the list": (
        "",
        "Usage:\n  tool <command>\n\nCommands:\n  get   Gets\n\n -V, --version   Shows it",
        "get",
        "",
    ),
    "Symfony's style, with namespaces": (
        "",
        "Usage:\n  command [options]\n\nAvailable commands:\n  add  Adds\n\n env\n  env use  Uses",
        "add, env use",
        "",
    ),
    "Symfony's style, a leaf with an example of itself": (
        "env use",
        "Usage:\n  env use [options] [--] <python>\n\nHelp:\n  It suits all commands:\n\n    tool env use",
        "",
        "python",
    ),
    "an example below prose about a command": (
        "zip",
        "It needs a\nsubcommand to say how, e.g.\n\n    tool zip list a.zip\n\n"
        "Usage:\n  tool zip [flags]\n\nAvailable commands:\n  list  Lists",
        "zip list",
        "",
    ),
    "an empty usage, twice": ("", "Usage:\nUsage:\n\nCommands:\n  get  Gets", "get", ""),
    "a list with commas": (
        "",
        "npm <command>\n\nAll commands:\n\n    ci, diff,\n    view",
        "ci, diff, view",
        "",
    ),
}
SAVED_AS = {
    "plain": lambda text: text,
    "CRLF with a BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "coloured": lambda text: "\n".join(f"\x1b[1m{line}\x1b[0m  " for line in text.split("\n")),
}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("style", PAGES)
def test_styles(style, saved):
    path, text, commands, required = PAGES[style]
    page = parse_help(SAVED_AS[saved](text), tuple(path.split()))
    assert ", ".join(" ".join(one.path) for one in page.commands) == commands
    assert ", ".join(one.name for one in page.required) == required


def test_what_cobras_usage_shows_is_not_known_to_be_required():
    page = parse_help("Usage:\n  tool copy SOURCE <dest> [flags]", ("copy",))
    assert [(one.name, one.certain) for one in page.required] == [("SOURCE", False), ("dest", True)]


def test_typers_columns_give_types():
    page = parse_help(
        "Usage: tool add {kind}\n\nArguments:\n  kind  <a|b>  Which\n\n"
        "Options:\n  --dry-run  --no-dry-run  <bool>  Try\n  --number  -n  <int range> [x>=1]  [required]",
        ("add",),
    )
    assert page.option("--dry-run").value == ""
    assert [(one.choices, len(one.values)) for one in page.required] == [(("a", "b"), 1), ((), 1)]


def test_captured_help_texts(shared_data):
    texts = sorted((shared_data / "cli-help").glob("*/*.txt"))
    assert len(texts) >= 40
    for file in texts:
        truth, text = json.loads(file.with_suffix(".json").read_bytes()), file.read_text("utf-8")
        page = parse_help(text, tuple(truth["path"]))
        visible = set(truth["subcommands"])
        if truth["truth_source"]["subcommands"].startswith("completion"):  # it lists hidden ones too
            starts = {
                line.split()[0].rstrip(":")
                for line in text.splitlines()
                if line.startswith("  ") and line[2] != " "
            }
            visible &= starts
        assert {one.path[-1] for one in page.commands} == visible, file
        single = [one for one in page.required if "|" not in one.name]
        assert [one.name for one in single if one.flag] == truth["required_options"], file
        assert sum(not one.flag for one in single) == len(truth["required_positionals"]), file


PIECES = [
    "Usage:",
    "Commands:",
    "Options:",
    "tool",
    "a",
    "-x",
    "--y",
    "...",
    "\n",
    "\n  ",
    "\n    ",
    " ",
    "  ",
]


@given(st.lists(st.sampled_from([*PIECES, *"[]{}()<>|,:$*=╭│─\t\b"]) | st.text(max_size=3), max_size=60))
def test_any_text_parses_and_no_command_is_made_up(pieces):
    for path in ((), ("a",)):
        page = parse_help("".join(pieces), path)
        assert all(mentions(page.text, one.path[-1]) for one in page.commands)


@pytest.mark.parametrize(
    "unit",
    ["[", "a ", "a,", "a|", "(", "-a ", "─", "\n  a  b", "\n -a", "\n\na:\n b", "{a} ... ", "\n [a b c d"],
)
def test_hostile_text_takes_time_in_proportion(unit):
    started = time.process_time()
    for head in ("Usage: tool ", "Usage: tool COMMAND\nCommands:\n  ", "Options:\n  --x ", "Things:\n  ", ""):
        parse_help(head + unit * 10_000)
    assert time.process_time() - started < 10  # quadratic work takes minutes


def test_a_row_of_commas_with_an_odd_space_takes_no_time():
    page = parse_help("Usage: tool COMMAND\n\nThings:\n  get  Gets\n  " + "a, " * 60 + "a\xa0!")
    assert page.commands[0].path == ("get",)
