"""Cuts a help text into its usage and its sections, whatever draws it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tiercel.cli.help.model import CommandPath
from tiercel.core.text import strip_styles

LONGEST_HELP = 2 << 20
_LONGEST_LINE = 20_000
_MOST_USAGE_LINES = 1000
_BOX_TOP = re.compile(r" ?[╭┌┏╔+][─━═-]+ (.+?) [─━═-]+[╮┐┓╗+]")
_BOX_BOTTOM = re.compile(r" ?[╰└┗╚+][─━═-]+[╯┘┛╝+]")
_USAGE = re.compile(r"\s*(?:usage(?: of \S+)?|synopsis)\s*(?::|$)\s*", re.IGNORECASE)
_FAMILIAR = re.compile(r"[\w -]{0,30}(?:commands|options|flags|arguments):?", re.IGNORECASE)


class Section(Struct, frozen=True):
    """A heading of a help text, and the lines under it."""

    heading: str
    """Empty for the lines that stand under none."""
    lines: list[str]


def indent(line: str) -> int:
    """The number of leading spaces."""
    return len(line) - len(line.lstrip())


def plain_lines(text: str) -> list[str]:
    """Without colours, overstrike and tabs. A drawn box becomes a heading with indented lines."""
    text = strip_styles(text[:LONGEST_HELP])
    text = re.sub(".\b", "", text) if "\b" in text else text
    lines, boxed = [], False
    for raw in text.removeprefix("\ufeff").splitlines():
        line = raw[:_LONGEST_LINE].replace("\t", "  \t").expandtabs().rstrip()
        if top := _BOX_TOP.fullmatch(line):
            line, boxed = f"{top[1]}:", True
        elif boxed and _BOX_BOTTOM.fullmatch(line):
            line, boxed = "", False
        elif boxed:
            line = f" {line.lstrip()[1:-1]}".rstrip()
            if line.startswith("  *  "):
                line = f"   {line[3:]}  [required]"
        lines.append(line)
    return lines


def take_usage(lines: list[str], path: CommandPath) -> list[str]:
    """The forms of the usage, each on one line. Their lines are blanked."""
    found = next(((at, match) for at, line in enumerate(lines) if (match := _USAGE.match(line))), None)
    found = found or _unlabelled_usage(lines, path)
    if not found:
        return []
    start, label = found
    margin, first = indent(lines[start]), lines[start][label.end() :]
    forms = [first.removeprefix("$ ")] if first else []
    lines[start] = ""
    for at in range(start + 1, min(start + _MOST_USAGE_LINES, len(lines))):
        line, text = lines[at], lines[at].strip().removeprefix("$ ")
        if not text and not forms:
            continue
        if not text or _FAMILIAR.fullmatch(text) or (forms and re.match(r"-\S.*\S  +\w", text)):
            break
        other = re.match(r"(?:or|usage|或者?|oder|ou)\s*[:：]\s*", text, re.IGNORECASE)
        below_label = indent(line) > margin or not first
        if not forms or other or (below_label and text.split(None, 1)[:1] == forms[0].split(None, 1)[:1]):
            forms.append(text[other.end() :] if other else text)
        elif indent(line) > margin or _goes_on(forms[-1], text):
            forms[-1] += f" {text}"
        else:
            break
        lines[at] = ""
    return [form for form in forms if form.strip()]


def _goes_on(form: str, text: str) -> bool:
    return form.count("[") > form.count("]") or text[0] in "[<{" or text.isupper()


def _unlabelled_usage(lines: Sequence[str], path: CommandPath) -> tuple[int, re.Match[str]] | None:
    """yargs gives it no label, and a translation an unknown one."""
    words = f" {' '.join(path)}"
    shape = r"[^\s<\[]+(?: [^\s<\[]+){0,2}\0(?:$|[|]| [<\[{(A-Z-])" if path else r"\S+ [<\[]"
    # Without a list or a bracket, "running init" would pass for the usage of "init".
    has_list = any(line.startswith(" ") and "  " in line.strip() for line in lines)
    for at, line in enumerate(lines):
        if line.lstrip().startswith("-") or _FAMILIAR.fullmatch(line.strip()):
            break
        label = re.match(r"\s*(?:[^\s:：]+ ?(?:: +|：\s*))?", line)
        assert label
        rest = line[label.end() :].replace(words, "\0") if path else line[label.end() :]
        if (
            "  " not in rest
            and not rest.endswith(tuple(":："))
            and re.match(shape, rest)
            and (has_list or "<" in rest or "[" in rest)
        ):
            return at, label
    return None


def sections(lines: Sequence[str]) -> Iterator[Section]:
    """A heading is a line with deeper lines below it. Blank lines are dropped."""
    loose = Section("", [])
    current, margin, flat = loose, -1, False
    filled = [(at, line) for at, line in enumerate(lines) if line]
    for place, (at, line) in enumerate(filled):
        text, depth = line.strip(), indent(line)
        below_at, below = filled[place + 1] if place + 1 < len(filled) else (0, "")
        familiar = bool(_FAMILIAR.fullmatch(text)) and "  " not in text
        inside = current is not loose and (depth > margin or (flat and bool(lines[at - 1]) and not familiar))
        if inside and not (familiar and indent(below) > depth and not _FAMILIAR.fullmatch(current.heading)):
            current.lines.append(line)
            continue
        if current is not loose:
            yield current
        flat = familiar and text.endswith(":") and below_at == at + 1 and indent(below) == depth
        if flat or (indent(below) > depth and not text.startswith("-") and "  " not in text):
            current, margin = Section(text.rstrip(":："), []), depth
        else:
            current = loose
            loose.lines.append(line)
    if current is not loose:
        yield current
    yield loose
