"""Masks what a trace shows of the network. Nobody has declared the tokens that a server hands out."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from tiercel.core.errors import Unproven
from tiercel.core.secrets import MASK, mask
from tiercel.core.text import shorten
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import UiError
from tiercel.ui.state.network import Request
from tiercel.ui.text.passwords import without_passwords

_LONGEST_READ = 100_000
_MOST_LEARNED = 20
_CREDENTIAL = re.compile(
    r"(?:token|pass(?:word|wd|phrase|code)(?:_?confirm(?:ation)?|\d)?|secret|authorization|cookie|credential"
    r"|sess(?:ion)?_?(?:id|key)?|signature|(?:api|access|private|secret)_?key|(?<![a-z])(?:auth|jwt|sid|sig"
    r"|pwd|pass|pin|otp|csrf|xsrf|bearer))s?$"
)
_AMBIGUOUS = re.compile(r"(?<![a-z])(?:key|code|access|refresh|ticket|nonce|state)$")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])[\w.~+/=%-]{16,}")
_ABSENT = ("", "null", "undefined", "None", "true", "false", MASK)
"""These are often the very cause of a failure."""
_COMPLAINTS = re.compile(r'"(?:\w*[eE]rrors?|details?|fields|messages?|violations)"\s*:\s*[\[{]')
_JSON_KEY = re.compile(r'"([\w.$\[\]-]{1,64})"\s*:\s*')
_PAIRS = (
    r'\\+"([\w.-]{1,64})\\+"\s*:\s*\\+"([^"\\]*)',  # JSON inside a JSON string
    r"""(?:^|(?<=[?&#;"'\s]))([\w.%\[\]-]{1,64})=([^\s&#;"'<>\\]*)""",
    r"(?:(?<=\{)|(?<=, ))(\w{1,64}): ([^\s,}]+)(?=[,}])",  # an object in the console
)
_LITERALS = (r"""[?&]([\w.-]{1,64})=([^\s&#"'{]*)""", r"""(\w{1,64})["']?\s*[=:]\s*["']([^"']*)(?=["'])""")
_JWT = re.compile(r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
_DECODER = json.JSONDecoder()


@lru_cache(maxsize=1024)
def _words(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", unquote(key)).strip("_").lower()


def _is_credential(key: str, value: object) -> bool:
    if _CREDENTIAL.search(words := _words(key)):
        return not (isinstance(value, int | float) and words.endswith("tokens"))
    return bool(isinstance(value, str) and _AMBIGUOUS.search(words) and _RANDOM.fullmatch(value))


def _blanked(value: Any, keeps_sentences: bool) -> Any:
    """A form's complaint, such as {"password": ["is too short"]}, is the reason that a reader needs."""
    if isinstance(value, dict):
        return {key: _blanked(one, keeps_sentences) for key, one in value.items()}
    if isinstance(value, list):
        return [_blanked(one, True) for one in value]
    is_sentence = keeps_sentences and isinstance(value, str) and value.count(" ") > 1
    return value if value is None or isinstance(value, bool) or value in _ABSENT or is_sentence else MASK


def without_json_credentials(text: str) -> str:
    """It need not be whole JSON: a frame may have a prefix, and a long body has been cut."""
    parts, done, complaints = [], 0, _COMPLAINTS.search(text)
    for key in _JSON_KEY.finditer(text):
        words = _words(key[1])
        if key.start() < done or not (_CREDENTIAL.search(words) or _AMBIGUOUS.search(words)):
            continue
        try:
            value, end = _DECODER.raw_decode(text, key.end())
            blank = _blanked(value, bool(complaints and complaints.end() <= key.start()))
        except (ValueError, RecursionError):
            value, blank, end = None, MASK, text.find("\n", key.end()) % (len(text) + 1)  # or the very end
        if _is_credential(key[1], value):
            parts += [text[done : key.end()], json.dumps(blank, ensure_ascii=False)]
            done = end
    return "".join([*parts, text[done:]])


def _without_value(pair: re.Match[str]) -> str:
    is_kept = pair[2] in _ABSENT or not _is_credential(pair[1], pair[2])
    return pair[0] if is_kept else pair[0].removesuffix(pair[2]) + MASK


def without_credentials(text: str) -> str:
    """The text without the values of keys such as "token", in JSON, queries and forms."""
    text = without_json_credentials(text)
    for pattern in _PAIRS:
        text = re.sub(pattern, _without_value, text)
    return _JWT.sub(MASK, text)


def _sent_credentials(request: Request) -> Iterator[str]:
    for name, value in request.headers.items():
        if _CREDENTIAL.search(_words(name)):
            yield value.rpartition(" ")[2]
    text = f"{request.url[:_LONGEST_READ]} {(request._body or b'')[:_LONGEST_READ].decode(errors='replace')}"
    for pattern in (_PAIRS[1], r'"([\w.-]{1,64})"\s*:\s*"([^"\\]*)"'):
        pairs = re.findall(pattern, text)
        yield from (unquote(value) for key, value in pairs if _CREDENTIAL.search(_words(key)))


def credentials_in(requests: Iterable[Request]) -> list[str]:
    """The latest that were sent, which a server may repeat under any name. Plain words are left out."""
    found = (value for one in requests for value in _sent_credentials(one))
    return [*dict.fromkeys(one for one in found if len(one) >= 8 and not one.isalpha())][-_MOST_LEARNED:]


def cookie_credentials(pages: Sequence[Page]) -> list[str]:
    """The values of a context's cookies that look like credentials. A server's debug page lists them."""
    with suppress(UiError, Unproven):
        cookies = pages[0].cookies(None) if pages else []
        found = [one for one in cookies if len(one.value) >= 8 and not one.value.isalpha()]
        return [
            one.value for one in found if _CREDENTIAL.search(_words(one.name)) or _RANDOM.fullmatch(one.value)
        ]
    return []


class Masker:
    """Masks secrets and these passwords."""

    def __init__(self, passwords: Iterable[str]) -> None:
        self._passwords = set(passwords)

    def known(self, text: str) -> str:
        """Without the values that are known to be secret."""
        return without_passwords(mask(text), self._passwords)

    def code(self, text: str) -> str:
        """For source code, where `token="abc"` is a secret and `token=token` is none."""
        text = self.known(text)
        for pattern in _LITERALS:
            text = re.sub(pattern, _without_value, text)
        return _JWT.sub(MASK, text)

    def __call__(self, text: str) -> str:
        """For what the page or a server said."""
        return text and without_credentials(self.known(text))

    def cut(self, text: str, size: int) -> str:
        """Masked, and then shortened."""
        return shorten(self(text[: size + _LONGEST_READ // 10]), size)
