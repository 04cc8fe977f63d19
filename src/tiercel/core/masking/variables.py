"""Guesses which variables, or parts of them, are secrets."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from tiercel.core.masking.escapes import encode
from tiercel.core.masking.shapes import credentials_in
from tiercel.core.masking.words import is_ordinary, is_phrase, is_stock, is_word

_SHORTEST = 8
_SHORTEST_MIXED = 6
_SECRET_NAME = re.compile(
    r"(?:(?<!MON|HOT|VAL)(?<!PORT)KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|PASSCODE|CREDENTIAL)S?(?![A-Z])"
    r"|(?:(?<!BY)(?<!COM|ASK|SUR)PASS|(?<=.)(?<!OLD)PWD|_PW"
    r"|(?<![A-Z])(?:PAT|AUTH|AUTHORIZATION|DSN|CREDS?|JWT|BEARER|COOKIE|SALT|PEPPER|MNEMONIC))"
    r"(?:_?\d+|_HEADER|_B(?:ASE)?64)?$"
)
_DOUBTFUL_NAME = re.compile(r"(?<![A-Z])(?:PASS|PWD|PW|PAT|CREDS|AUTH|WEBHOOK)(?![A-Z])")
"""These also start or end the names of settings, such as AUTH_PROVIDER, so the value decides."""
_NAMES_A_SETTING = (
    r"(?:CACHE|SORT|PRIMARY|PARTITION|FOREIGN|ROUTING|CONFIG)_?KEY"
    r"|_(?:NAME|PREFIX|FIELD|COLUMN|TYPE|ALGORITHM|BACKEND|PROVIDER|POLICY|MODE|ISSUER|AUDIENCE)$"
)
_SWITCHES = frozenset({"disabled", "required", "optional", "undefined", "external", "anonymous"})
_FIELD = r"""([\w-]{1,64})(?:"\s*:\s*"((?:[^"\\]|\\.)+)"|=([^\s;&"']+))"""


def secrets_in(name: str, value: str, *, from_env_file: bool = False) -> Iterator[str]:
    """The value, if it seems to be a secret, and each credential inside it."""
    if len(value) < _SHORTEST_MIXED:
        return
    if _is_secret(name.upper(), value, from_env_file):
        yield value
        if pair := re.fullmatch(r"[\w.@-]+:(?!//)(.+?)(?:@(?:tcp|unix)\(.*)?", value):
            yield from _if_guessable(pair[1])
        elif header := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", value):
            yield from _if_guessable(header[1])
    data = encode(value)
    for start, end in credentials_in(data):
        inside = data[start:end].decode("utf-8", "replace")
        for part in {inside, unquote(inside), inside.strip("{}\"'")}:
            yield from _if_guessable(part)
    if any(sign in value for sign in ('":', "?", ";")):  # JSON, a query or a connection string
        for field, quoted, bare in re.findall(rf"(?<![\w-]){_FIELD}", value):
            if _SECRET_NAME.search(field.upper()) or field == "sig":
                for part in {quoted.replace("\\n", "\n"), bare, unquote(bare)}:
                    yield from _if_guessable(part)


def _if_guessable(part: str) -> list[str]:
    """A URL with `postgres:postgres` in it does not make that word a secret wherever it stands."""
    return [part] if _is_long_enough(part) and not is_stock(part) else []


def _is_long_enough(value: str) -> bool:
    mixed = any(map(str.isalpha, value)) and not value.isalpha()
    return len(value) >= (_SHORTEST_MIXED if mixed else _SHORTEST)


def _is_secret(name: str, value: str, from_env_file: bool) -> bool:
    named = bool(_SECRET_NAME.search(name))
    doubtful = name != "PWD" and bool(_DOUBTFUL_NAME.search(name))
    if not (named or doubtful or from_env_file) or not _is_long_enough(value):
        return False
    if url := re.fullmatch(r"[a-z][\w+]*://[^/?#]*(.*)", value):
        return (named or doubtful) and _looks_generated(url[1])
    if value.lower() in _SWITCHES or _is_a_path(name, value):
        return False
    if named:
        return not (re.search(_NAMES_A_SETTING, name) and is_phrase(value))
    if re.search(r"(?:ID|SHA\d*|HASH|DIGEST|COMMIT|VERSION|DOMAIN|HOST|SOCK|USER|NAME|IMAGE|TAG)$", name):
        return False
    return not is_ordinary(value) if doubtful else " " not in value and _looks_generated(value)


def _looks_generated(text: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{14,}", text)
    return any(not (run.isalpha() or is_word(run.rstrip("0123456789"))) for run in runs)


def _is_a_path(name: str, value: str) -> bool:
    """A random key may hold slashes too, and even start with one."""
    return (
        bool(re.fullmatch(r"[\w ./\\:~-]+\.(?:json|pem|key|crt|p8|p12|pfx|jks|txt|ya?ml)", value))
        or (bool(re.search(r"[/\\]", value)) and name.endswith(("FILE", "PATH", "DIR")))
        or (os.path.isabs(path := os.path.expanduser(value)) and os.path.exists(path))
    )
