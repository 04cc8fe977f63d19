"""The options that a help text lists."""

import re
from collections.abc import Iterator, Sequence

from tiercel.cli.help.layout import Section, indent
from tiercel.cli.help.model import Option

FLAG = re.compile(r"(?<![\w<-])--?[^\W_][\w.-]*(?<![.-])|(?<![\w-])-\?")
_PROSE = re.compile(r"example|description|learn more|see also|notes?\b", re.IGNORECASE)
_VALUE_CELL = re.compile(r"[A-Z][A-Z_=]+(?: RANGE.*)?(?:\.\.\.)?|<[^ ]+(?: range)?>(?: \[.*)?|\[[^ ]+\|[^ ]*")
_REQUIRED = re.compile(r"[\[(;] ?required[\])]", re.IGNORECASE)
_TYPED = re.compile(r"\[(string|number|array|choices)[\]:]")
_LISTED_CHOICES = re.compile(r"[\[(<](?:possible values|choices|options): ([^\])>]+)")


def options_in(found: Sequence[Section]) -> list[Option]:
    """The options that the sections list."""
    listing = [section for section in found if section.heading and not _PROSE.match(section.heading)]
    options = [_option(row) for section in listing for row in _rows(section.lines)]
    # Git's style has no heading. Elsewhere, a loose line that starts with a dash is prose.
    return options or [_option(row) for row in _rows(found[-1].lines)]


def positional_types(found: Sequence[Section]) -> dict[str, str]:
    """The types that a table of arguments gives, by each argument's name in lower case."""
    rows = (line for section in found if "arguments" in section.heading.lower() for line in section.lines)
    cells = (re.split(r"  +", row.strip()) for row in rows)
    return {row[0].lower(): row[1] for row in cells if row[1:] and _VALUE_CELL.fullmatch(row[1])}


def _rows(lines: Sequence[str]) -> Iterator[list[str]]:
    starts = [at for at, line in enumerate(lines) if FLAG.match(line.lstrip().replace("[no-]", ""))]
    margin = min((indent(lines[at]) for at in starts), default=0)
    if starts and margin > indent(lines[0]) + 8:  # a wrapped description in a list of something else
        return
    starts = [at for at in starts if indent(lines[at]) <= margin + 5]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield [line.strip() for line in lines[start:end]]


def _option(row: list[str]) -> Option:
    first, *cells = re.split(r"  +", row[0])
    # Tables give a second name and the value columns of their own.
    while cells and (FLAG.fullmatch(cells[0].rstrip(",…").split(",")[0]) or _VALUE_CELL.fullmatch(cells[0])):
        first += f" {cells.pop(0)}"
    first = re.split(r" (?=[A-Z][a-z]+ )", first.replace("[no-]", ""))[0]
    words = " ".join([*cells, *row[1:]])
    names = tuple(dict.fromkeys(FLAG.findall(re.sub(r"<[^>]*>", "", first))))
    value = next(filter(None, (part.strip(" ,/=:.…") for part in reversed(FLAG.split(first)))), "")
    if value in ("false", "true", "<bool>") or value.startswith("[="):
        value = ""
    typed = _TYPED.search(words)
    listed = _LISTED_CHOICES.search(words)
    choices = (
        tuple(re.findall(r'[^\s,|"]+', listed[1].partition("default:")[0])) if listed else choices_in(value)
    )
    return Option(names, value or (typed[1] if typed else ""), choices, bool(_REQUIRED.search(words)))


def choices_in(value: str) -> tuple[str, ...]:
    """Those of a value that is written {a,b}, [a|b] or a|b."""
    inner = value.removesuffix("...").strip("{}[]()<>")
    return (
        tuple(re.split(r" ?[,|] ?", inner))
        if re.fullmatch(r"[\w.:/+-]+(?: ?[,|] ?[\w.:/+-]+)+", inner)
        else ()
    )
