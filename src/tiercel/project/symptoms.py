"""Symptoms say how a check failed, in words that are the same on every machine and in every run.

A baseline entry accepts only the symptoms that it lists. Users commit them, so their wording is part of the
baseline's format. `*` stands for a part of a name or a word that varies, and `**` for any text.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from tiercel.core.fields import Field
from tiercel.core.secrets import mask_stored
from tiercel.core.verdicts import Check

SYMPTOMS = Field("symptoms", dict[str, int])
_LONGEST = 200
_VARYING = re.compile(
    r"""(?x)
      (?<![0-9A-Za-z]) (?:
          [0-9a-fA-F]{8} (?:-[0-9a-fA-F]{4}){3} -[0-9a-fA-F]{12}    # a UUID
        | \d{4}-?\d\d-?\d\d (?:[T_ -]\d\d(?:[:.-]?\d\d){1,2} (?:\.\d+)? Z?)?  # a date, and its time
        | \d\d:\d\d:\d\d (?:\.\d+)?
        | (?=[a-f]*\d) [0-9a-f]{7,}                                 # a hash
        | (?=[A-Za-z]*\d+[A-Za-z]+\d) [0-9A-Za-z]{8,}               # a random id
        | [0-9A-Za-z]{24,}
        | (?<!\d\.) v?\d+\.\d+\.\d+ (?!\.\d)                        # a version, but no IP address
        | \d[\d.]* (?=\ ?m?s\b)                                     # a duration
      ) (?![0-9A-Za-z])
    | (?<!\d) (?<!\ -) \d{4,}                                       # a port or a pid, but no error code
    """
)
_LOOPBACK_PORT = re.compile(r"((?:127\.0\.0\.1|localhost|::1\]?):)\d+")
_PATH = re.compile(r"""\w+://[^\s"']*[^\s"'.,:)]|(?<![^\s"'(=])(?:[A-Z]:\\|\.{0,2}/)[^\s"']*[^\s"'.,:)]""")
_TOKEN = re.compile(r"[A-Za-z0-9_-]{10,}")
_WORDS = re.compile(r"(?:[A-Z][a-z]++(?=[A-Z][a-z]{3})|[A-Z]?[a-z]{3,}+|[A-Z]{3,}(?![a-z])|\d|[-_])++")
_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|(?<!\w)'[^']*'(?!\w)""")


def stable(text: str) -> str:
    """The text on one line, without secrets and without what varies, such as ids, dates and ports."""
    text = " ".join(mask_stored(text)[: 10 * _LONGEST].split())
    text = _VARYING.sub("*", _LOOPBACK_PORT.sub(r"\1*", text))
    text = "".join(char if char.isprintable() else "*" for char in text)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}**"


def without_tokens(text: str) -> str:
    """As `stable`, for a program's data, where capitals that start no word give away an id in base64."""
    return stable(_TOKEN.sub(_unless_random, mask_stored(text)[: 10 * _LONGEST]))


def _unless_random(token: re.Match[str]) -> str:
    text = token[0]
    is_mixed = sum(map(str.isupper, text)) > 2 and sum(map(str.islower, text)) > 1
    return "*" if is_mixed and not _WORDS.fullmatch(text) else text


def _unless_data(quoted: re.Match[str]) -> str:
    is_name = " " not in quoted[0] and len(re.findall(r"[A-Z\d]", quoted[0])) < 3
    return quoted[0] if is_name else '"**"'


def heading(message: str) -> str:
    """A symptom from the start of a message, up to the first data that it quotes."""
    return gist(re.split(r'["{]', message, maxsplit=1)[0]).rstrip(": ")


def gist(message: str) -> str:
    """A symptom from a message's first line, without the paths, addresses and prose that it quotes."""
    line = mask_stored(message).strip().partition("\n")[0][: 10 * _LONGEST]
    line = re.sub(r'\{.*\}|\["[^\]]*\]', "**", re.sub(r"\[\d+\]", "[*]", line))
    line = _QUOTED.sub(_unless_data, line)
    return without_tokens(_PATH.sub("**", line)).removesuffix(".")


def field(symptoms: Iterable[str] | Mapping[str, int]) -> dict[str, dict[str, int]]:
    """For a failed check's `extra`: each symptom, and how often it was seen."""
    return SYMPTOMS.entry(dict(sorted(Counter(symptoms).items())))


def symptoms_of(check: Check) -> dict[str, int]:
    """Empty for a check that can fail in only one way."""
    return SYMPTOMS.of(check) or {}


def matches(pattern: str, symptom: str) -> bool:
    """Whether a baseline entry's symptom, with its `*` and `**`, covers this one."""
    return bool(_compiled(pattern).fullmatch(symptom))


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    first, *rest = re.split(r"(\*+)", pattern)
    parts = [re.escape(first)]
    for at in range(0, len(rest), 2):
        gap, text = "[^/]*" if rest[at] == "*" else ".*", re.escape(rest[at + 1])
        # A gap ends at its first chance unless a later one could help, so that many of them stay fast.
        may_matter = at == len(rest) - 2 or (rest[at] != "*" and rest[at + 2] == "*")
        parts.append(f"{gap}{text}" if may_matter else f"(?>{gap}?{text})")
    return re.compile("".join(parts))
