"""The arguments that a usage line shows to be required."""

import re
from collections.abc import Iterator, Sequence

from msgspec import structs

from tiercel.cli.help.commands import SLOT
from tiercel.cli.help.model import Argument, CommandPath, Option, mentions
from tiercel.cli.help.options import FLAG, choices_in

_LONGEST_GROUP = 500
_NOT_ARGUMENTS = re.compile(r"[<{]?(?:options|flags|--help|\.\.\.|…|--|-)[>}]?(?:\.\.\.)?", re.IGNORECASE)


def words_of(form: str) -> list[str]:
    """Split at the spaces that are outside brackets."""
    words, depth, start = [], 0, 0
    for at, char in enumerate(form):
        depth = max(0, depth + (char in "[({<") - (char in "])}>"))
        if char == " " and not depth:
            words.append(form[start:at])
            start = at + 1
    return [word for word in (*words, form[start:]) if word]


def after_path(form: str, path: CommandPath) -> list[str]:
    """The words of a usage line that follow the command's name."""
    words = words_of(form.partition("  ")[0])
    if path:
        start = int(words[:1] != [path[0]] or path[0] in words[1:])  # Symfony's style names no program
        for name in path:
            start = next((at + 1 for at in range(start, len(words)) if name in words[at].split("|")), 0)
            if not start:
                return []
        return words[start:]
    # The program's own name may be several words: "python -m tool", "cargo fmt".
    skipped = 3 if words[1:2] == ["-m"] and words[0].lower().startswith("python") else 1
    while skipped < len(words) and re.fullmatch(r"[a-z][\w./-]*", words[skipped]):
        skipped += 1
    return words[skipped:]


def switches_in(usage: Sequence[str]) -> Iterator[Option]:
    """The options that a usage shows, for help that lists them nowhere else."""
    for form in usage:
        for found in FLAG.finditer(form := form.replace("[no-]", "")):
            value = re.match(r"[ =]([<A-Z{][^\s\]|]*)", form[found.end() : found.end() + 200])
            yield Option((found[0],), value[1] if value else "", choices_in(value[1]) if value else ())


def required_in(
    usage: Sequence[str], path: CommandPath, options: Sequence[Option], *, free_text: bool
) -> list[Argument]:
    """The required arguments. With `free_text`, only those in angle brackets are certain."""
    by_name = {name: option for option in options for name in option.names}
    # Of several forms, one may do without what another needs.
    found = list(_arguments(after_path(usage[0], path), by_name)) if len(usage) == 1 else []
    if free_text:
        found = [
            structs.replace(one, certain=one.values[0].startswith("<") if one.values else False)
            for one in found
        ]
    shown = {spelling for one in found for spelling in one.spellings}
    return found + [_for_option(one) for one in options if one.required and shown.isdisjoint(one.names)]


def _arguments(words: list[str], options: dict[str, Option]) -> Iterator[Argument]:
    if "|" in words or any(len(word) > _LONGEST_GROUP and word[0] == "(" for word in words):
        # Alternatives without brackets, or too tangled: nothing is sure.
        return
    while words:
        word = words.pop(0)
        if word.startswith("[") or _NOT_ARGUMENTS.fullmatch(word):
            continue
        if flag := FLAG.match(word):
            option = options.get(flag[0]) or Option((flag[0],))
            count = len(_values(option)) if word == flag[0] else 0
            del words[:count]
            yield _for_option(option)
        elif choices := choices_in(word) if not word.startswith("<") or word.islower() else ():
            yield Argument(word, (), (word,), choices=choices)
        elif "|" in word or word.startswith("("):
            yield from _one_of(word, options)
        elif name := word.removesuffix("...").strip("<>{}."):
            yield Argument(name, (name,), (word,))


def _one_of(group: str, options: dict[str, Option]) -> Iterator[Argument]:
    """A required choice between arguments. Its first alternative stands for it."""
    inner = group.removesuffix("...")
    inner = inner[1:-1] if inner[0] in "({<" else inner
    if "|" not in inner:
        yield from _arguments(words_of(inner), options)
    elif first := next(_arguments(words_of(inner.partition("|")[0]), options), None):
        names = re.findall(r"[\w-]+", inner)
        spellings = [one for name in names for one in (options[name].names if name in options else [name])]
        yield structs.replace(first, name=group, spellings=tuple(spellings))


def _values(option: Option) -> tuple[str, ...]:
    return tuple(word for word in words_of(option.value) if word[0] != "[" and word != "RANGE") or (
        (option.value,) if option.value else ()
    )


def _for_option(option: Option) -> Argument:
    spellings = (*option.names, option.name.lstrip("-"))
    return Argument(option.name, spellings, _values(option), option.name, option.choices)


def has_slot(form: str, path: CommandPath, names: Sequence[str]) -> bool:
    """Whether the form has a place for one of these commands."""
    words = after_path(form, path)
    return any(
        SLOT.search(word) or word == "..." or any(mentions(word, name) for name in names[:1])
        for word in words
    )
