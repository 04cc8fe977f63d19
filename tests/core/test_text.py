"""Masking, placeholders and patterns."""

import html
import json
import re
import shlex
import subprocess
from itertools import pairwise
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.limits import windows_lacks
from tiercel.core import globs, secrets
from tiercel.core.files import safe_name
from tiercel.core.masking.escapes import EscapedForms
from tiercel.project.evidence import Evidence
from tiercel.shell.commands import to_argv

KEY_FILE = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----"


@given(st.lists(st.integers(0, 120), max_size=8), st.sampled_from([0, 65_500, 65_700]))
def test_no_split_of_a_stream_lets_a_secret_through(cuts, padding):
    secrets.add("correct-horse-battery")
    secrets.add(KEY_FILE)
    text = f"a correct-horse-battery b Authorization: Basic dXNlcjpwYXNz c\n{KEY_FILE}".encode()
    masker = secrets.StreamMasker()
    edges = [0, *sorted(cuts), len(text)]
    pieces = [b"." * padding, *(text[start:end] for start, end in pairwise(edges))]
    masked = b"".join(map(masker.feed, pieces)) + masker.flush()
    assert masked[padding:].startswith(b"a *** b Authorization: *** c\n***")
    assert b"MIIE" not in masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("authorization: Bearer abc", "authorization: ***"),
        ('{"Authorization": "Basic dXNlcg==", "a": 1}', '{"Authorization": "***", "a": 1}'),
        (r'"{\"authorization\":\"Bearer abc\"}"', r'"{\"authorization\":\"***\"}"'),
        ("(b'authorization', b'Bearer abc')", "(b'authorization', b'***')"),
        ("Proxy-Authorization: 9f8e7d6c5b4a", "Proxy-Authorization: ***"),
        ("test authorization::tests::refuses_2_tokens ... ok", None),
        ("Authorization: required for this page", None),
    ],
)
def test_authorization_headers_are_masked_and_prose_is_not(text, masked):
    assert secrets.mask(text) == (masked or text)


def as_json(text, **options):
    return json.dumps(text, **options)[1:-1]


ENCODERS = {
    "plain": str,
    "json": as_json,
    "json, as UTF-8": lambda text: as_json(text, ensure_ascii=False),
    "go": lambda text: as_json(text, ensure_ascii=False).replace("<", r"\u003c").replace("&", r"\u0026"),
    "php": lambda text: as_json(text).replace("/", r"\/"),
    ".net": lambda text: as_json(text).replace("u00e9", "u00E9").replace("+", r"\u002B"),
    "repr": lambda text: repr(text)[1:-1],
    "ascii": lambda text: ascii(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
}
LAST_ENCODERS = {
    "url": lambda text: quote(text, safe=""),
    "path": quote,
    "form": quote_plus,
    "url twice": lambda text: quote(quote(text)),
    "html": html.escape,
    "xml": lambda text: (
        escape(text, {'"': "&quot;", "'": "&apos;"}).encode("ascii", "xmlcharrefreplace").decode()
    ),
    "shell": lambda text: shlex.quote(f" {text}")[2:-1],
    "csv": lambda text: text.replace('"', '""'),
}


@settings(max_examples=30)
@given(st.text("ab1 \"'\\/<&+%é汉😀\n\t", min_size=1, max_size=10))
def test_a_secret_is_found_however_it_is_escaped(middle):
    secret = f"s{middle}t"
    spellings = EscapedForms(secret)
    texts = {name: encode(secret) for name, encode in (ENCODERS | LAST_ENCODERS).items()}
    for outer in ("json", "bytes"):
        texts |= {f"{name} in {outer}": ENCODERS[outer](ENCODERS[name](secret)) for name in ENCODERS}
    for outer in ("url", "form", "html", "xml"):
        texts[f"json in {outer}"] = LAST_ENCODERS[outer](as_json(secret))
    texts["in a page"] = re.sub(" +", " ", secret)
    texts["in a browser's path"] = quote(secret.replace("\\", "/"))
    for name, text in texts.items():
        assert spellings.replace(f"[{text}]".encode(), b"***") == b"[***]", (name, text)


def test_a_row_of_backslashes_does_not_stall_the_search():
    assert b"***" not in EscapedForms("\\" * 30 + '"' * 6 + "x").replace(b"\\" * 2000 + b"x", b"***")


@pytest.mark.parametrize(
    "show", [str, repr, lambda text: repr(json.dumps(text)), lambda text: repr(text.encode())]
)
def test_the_ends_of_a_secret_that_pytest_shortened_are_masked(show):
    secrets.add(secret := 'zq7"zq7\\zq7 密 the middle, zq7\\"zq7')
    assert "zq7" not in secrets.mask(f"{show(secret)[:14]}...{show(secret)[-12:]}")


def test_only_long_values_of_secret_sounding_variables_are_masked():
    secrets.add_from({"DB_PASSWORD": "pw-12345678", "A_TOKEN": "short", "KEYBOARD": "dvorak-layout"})
    secrets.add_from({"PORTKEY_PROVIDER": "dvorak-layout"})
    assert secrets.mask("pw-12345678 short dvorak-layout") == "*** short dvorak-layout"


@windows_lacks("sh")
@settings(max_examples=40)
@given(
    st.text("a $`'\"\\;&*(){}\n汉#", min_size=1),
    st.sampled_from(["{v}", '"{v}"', "'{v}'", '"$(printf %s {v}.)"']),
)
def test_a_value_stays_text_wherever_it_stands_in_a_shell_line(value, place):
    printed = subprocess.run(to_argv(f"printf %s {place}", {"v": value}), capture_output=True, check=True)
    assert printed.stdout.decode().removesuffix(".") == value


def test_only_known_placeholders_are_replaced_and_lists_are_not_quoted():
    words = ['{"a": {port}}', "${port}", "{other}", "{tmp}/x", "{args}", "end"]
    filled = to_argv(words, {"port": "80", "tmp": "/a b"}, ["-k", "{port}"])
    assert filled == ['{"a": 80}', "${port}", "{other}", "/a b/x", "-k", "{port}", "end"]


PATHS = sorted(["a.py", "src.txt", "src/a.py", "src/b.ts", "src/deep/c.py", "src2/d.py", "app/[id]/page.ts"])


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *(
            (name, ["src/a.py", "src/b.ts", "src/deep/c.py"])
            for name in ("src", "src/", "./src/**", "src/**/*")
        ),
        ("src/*.py", ["src/a.py"]),
        ("src/**/*.py", ["src/a.py", "src/deep/c.py"]),
        ("src/*.{py,ts}", ["src/a.py", "src/b.ts"]),
        ("src/[!a].*", ["src/b.ts"]),
        ("*.py", ["a.py", "src/a.py", "src/deep/c.py", "src2/d.py"]),
        ("./*.py", ["a.py"]),
        ("app/[id]/**", ["app/[id]/page.ts"]),
        ("a.py", ["a.py"]),
    ],
)
def test_input_patterns(pattern, expected):
    assert globs.select(PATHS, pattern, any_depth=True) == expected


def test_a_pattern_matches_either_spelling_of_an_accent():
    paths = ["cafe/a", "cafe\u0301/a", "caf\xe9/a"]
    assert globs.select(paths, "caf\xe9/**") == globs.select(paths, "cafe\u0301/*") == paths[1:]


@given(st.text(), st.text())
def test_any_text_makes_a_file_name_of_its_own(one, other):
    name = safe_name(one)
    assert "/" not in name
    assert name.strip(".")
    assert len(name.encode()) <= 255
    assert (name == safe_name(other)) == (one == other)


def test_evidence_keeps_its_suffix_whatever_its_name(tmp_path):
    evidence = Evidence.at(tmp_path)
    paths = [evidence.path(name) for name in ("a b.txt", "a b.txt", "../c.png", "plain.log")]
    assert [(path.parent, path.suffix) for path in paths] == [
        (tmp_path, one) for one in (".txt", ".txt", ".png", ".log")
    ]
    assert len(set(paths)) == 4
