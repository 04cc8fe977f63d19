"""The commands that a help text lists."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from msgspec import structs

from tiercel.cli.help.layout import Section, indent
from tiercel.cli.help.model import CommandPath, Listed

SLOT = re.compile(r"(?<![\w-])(?:sub[-_]?)?(?:command|cmd)s?(?![\w-])", re.IGNORECASE)
_NAME = r"\w(?:[\w:.+-]*[\w+])?"
_WORD = re.compile(_NAME)
_FIRST = re.compile(rf"({_NAME})[*:]?( \({_NAME}(?:, ?{_NAME})*\)|(?:(?:\||, ?){_NAME})*)(?: +(.*))?")
# A longer heading that speaks of one command is prose, with an example below it.
_COMMANDS = re.compile(r"commands\b|^(?:\S+ ){0,2}\S*command\b(?: \S+)?$|^topics$", re.IGNORECASE)
_OTHER = re.compile(
    r"\b(?:options|flags|arguments|positionals|examples?|variables|aliases|help topics|learn more)\b"
    r"|^(?:name|description|version|usage)$",
    re.IGNORECASE,
)
_LITERAL = re.compile(r"(?:\[[^\[\]]*\] )*([a-z][\w-]*)(?: |$)")
_ARGPARSE_LIST = re.compile(r"positional arguments|commands")
_ENGLISH = re.compile(r"options|flags|arguments|commands", re.IGNORECASE)
# What commander adds to every list on its own. The program has no such command.
_IMPLICIT_HELP = re.compile(r"help \[\w+\] +display help for")


def commands_in(found: Sequence[Section], usage: Sequence[str], path: CommandPath) -> list[Listed]:
    """The subcommands of `path` that the sections or the usage list."""
    listed = list(_subparsers(found, usage, path))
    if not listed:
        program = usage[0].split()[0] if usage else ""
        may_guess = any(map(SLOT.search, usage)) or not any(_ENGLISH.search(part.heading) for part in found)
        for section in found:
            heading = section.heading
            if _COMMANDS.search(heading) and len(heading.split()) <= 7 and not _OTHER.search(heading):
                listed += _under(heading, _listed(_outermost(section.lines), path, program))
            elif may_guess and heading and not _OTHER.search(heading):
                rows = [row for row in _outermost(section.lines) if "a" <= row[0] <= "z"]
                guesses = (structs.replace(one, basis="guessed") for one in _listed(rows, path, program))
                listed += _under(heading, guesses)
    listed = listed or _from_forms(usage, path)
    by_path = {one.path: one for one in sorted(listed, key=lambda one: one.basis == "listed")}
    return [by_path[one] for one in dict.fromkeys(one.path for one in listed)]


def _under(heading: str, listed: Iterable[Listed]) -> Iterator[Listed]:
    return (structs.replace(one, heading=heading) for one in listed)


def _outermost(lines: Sequence[str]) -> list[str]:
    if lines and lines[0].lstrip().startswith("-"):  # options, under a heading of the author's own
        return []
    margin = min((indent(line) for line in lines if not line.lstrip().startswith("-")), default=0)
    rows = [line for line in lines if indent(line) == margin]
    # Symfony's style divides its list by the names of namespaces, which stand one place further out.
    if rows and indent(lines[0]) == margin + 1 and all(len(row.split()) == 1 for row in rows):
        rows = [line for line in lines if indent(line) == margin + 1]
    return [row.strip() for row in rows]


def _subparsers(found: Sequence[Section], usage: Sequence[str], path: CommandPath) -> Iterator[Listed]:
    """argparse writes "SLOT ..." in the usage, and lists the commands that have a summary below SLOT."""
    slots = re.findall(r"(?<!\S)\[?(\{[^{}\s]+\}|[^\s\[\]]+) \.\.\.", " ".join(usage[:1]))
    below: dict[str, list[str]] = {slot: [] for slot in slots}
    for section in (one for one in found if _ARGPARSE_LIST.search(one.heading) or slots):
        is_blank = section.heading == "positional arguments" and "".join(usage[:1]).endswith("...")
        slot = "" if is_blank else None  # metavar=""
        for line in section.lines:
            if indent(line) <= 2:
                word = line.split()[0]  # with a usage of the author's own, only the row itself tells
                slot = word if word in slots or word[0] == "{" or SLOT.fullmatch(word.strip("<>")) else None
            elif indent(line) == 4 and slot is not None:
                below.setdefault(slot, []).append(line.strip())
    for slot, rows in below.items():
        listed = list(_listed(rows, path, ""))
        yield from listed
        known = {name for one in listed for name in (one.path[-1], *one.aliases)}
        known |= {row.split()[0] for row in rows}
        if slot.startswith("{"):
            names = (name for name in slot[1:-1].split(",") if _WORD.fullmatch(name))
            yield from (Listed((*path, name), "named") for name in names if name not in known)


def _listed(rows: Sequence[str], path: CommandPath, program: str) -> Iterator[Listed]:
    if (
        rows
        and any(row.endswith(",") for row in rows)
        and all(re.fullmatch(rf"{_NAME}(?:, {_NAME})*,?", r) for r in rows)
    ):
        yield from (Listed((*path, name)) for row in rows for name in _WORD.findall(row))
        return
    columns = Counter(gap.end() for row in rows if (gap := re.search(r"  +", row)))
    column = columns.most_common(1)[0][0] if columns else 0
    cells = [
        _split(row, column) for row in rows if not _IMPLICIT_HELP.match(row) and "==SUPPRESS==" not in row
    ]
    starts = {head.split()[0] for head, _ in cells}
    # yargs repeats the program's name, and with it the whole path, on every row.
    prefixed = len(starts) == 1 and (starts == {program} or (len(cells) > 1 and starts.isdisjoint(path[:1])))
    for head, summary in cells:
        words = head.split()
        if prefixed or (len(words) > 1 and words[0] == program):
            words = words[1:]
        if one := _command(words, path, has_summary=bool(summary)):
            yield structs.replace(one, basis="named") if summary.lower().startswith("alias for") else one


def _split(row: str, column: int) -> tuple[str, str]:
    """A row's head and its summary. The longest head may have only one space after it."""
    gap = re.search(r"  +|(?<=\w): | [-–—] ", row)
    if 0 < column < len(row) and row[column - 1] == " " != row[column] and (not gap or gap.start() >= column):
        return row[: column - 1], row[column:]
    return (row[: gap.start()], row[gap.end() :]) if gap else (row, "")


def _command(words: list[str], path: CommandPath, *, has_summary: bool) -> Listed | None:
    if path and tuple(words[1:]) == path and not has_summary:  # an example of the command itself
        return None
    if path and tuple(words[: len(path)]) == path and (len(words) > len(path) or len(path) > 1):
        words = words[len(path) :]
    first = _FIRST.fullmatch(" ".join(words))
    if not first or (first[1][0].isupper() and first[3] and not has_summary):  # a sentence
        return None
    rest = (first[3] or "").split()
    more = list(takewhile(lambda word: word[0].islower() and _WORD.fullmatch(word), rest))
    if not has_summary and len(more) > 1:  # a summary after one space, or prose
        return Listed((*path, first[1]), "guessed")
    # oclif's "plugins:install" is listed under "plugins", but is one word.
    parent = path[:-1] if path and first[1].startswith(f"{path[-1]}:") else path
    return Listed((*parent, first[1], *more), aliases=tuple(_WORD.findall(first[2])))


def _from_forms(usage: Sequence[str], path: CommandPath) -> list[Listed]:
    """Git's style lists a group's commands only as forms of its usage."""
    start = "".join(f"{word} " for word in path)
    rests = (rest[len(start) :] for form in usage if (rest := form.partition(" ")[2]).startswith(start))
    names = dict.fromkeys(found[1] for rest in rests if (found := _LITERAL.match(rest)))
    return [Listed((*path, name), "guessed") for name in names] if len(names) > 1 else []
