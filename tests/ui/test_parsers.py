"""What we parse ourselves, held against Python's `re` and the browser's own CSS. UI_FUZZ sets how many cases."""

import os
import random
import re
import warnings
from contextlib import suppress

from tiercel.ui import UiError
from tiercel.ui.backend import keys
from tiercel.ui.healing import memories, spelling
from tiercel.ui.text import patterns, regexes

CASES = int(os.environ.get("UI_FUZZ", 300))


def soups(parts, most=7):
    dice = random.Random(1)
    return ["".join(dice.choices(parts, k=dice.randint(1, most))) for _ in range(CASES)]


REGEX = r"""a B é 文 😀 1 ٣ _ - . ^ $ | * + ? ( ) (?: (?P<n>a)(?P=n) (?#c) [ [^ ] { } {2} {,2} {1,} & / # ,
\w \W \d \D \s \S \b \B \A \Z \. \- \# \x41 \u6587 \U0001F600 \101 \0 (?=a) (?<!a) [^\W\d] [\w-] [a-é] []a] [&&]"""
TEXTS = ["a", "aa B", "é文", "😀", "1٣", "A-b_c.", "a{2}", "[a]", "#1, & /", "文 😀 a"]


def test_a_pattern_matches_in_the_page_as_in_python(ui):
    compiled = []
    for number, source in enumerate(soups([*REGEX.split(), " ", r"\ ", r"\N{DIGIT ONE}"])):
        with suppress(re.error, OverflowError), warnings.catch_warnings(action="ignore"):
            compiled.append(re.compile(source, (0, re.IGNORECASE, re.ASCII)[number % 3]))
    run = "(all, texts) => all.map((one) => { try { return texts.map((text) => RegExp(one.pattern, one.flags).test(text)) } catch {} })"
    found = dict(zip(compiled, ui.js(run, [*map(regexes.for_page, compiled)], TEXTS), strict=True))
    accepted = {pattern: theirs for pattern, theirs in found.items() if theirs is not None}
    assert len(accepted) > 0.95 * len(found) > CASES / 5
    assert [
        one for one, theirs in accepted.items() if theirs != [bool(one.search(text)) for text in TEXTS]
    ] == []


CSS = r"div p b .a #i * > + ~ , [x] [x='a,b'] :not(.a) :is(p,b) :has(>b) :first-child \61 ( ' /*,*/"
TREE = (
    "<div id=i><p class=a x='a,b'><b></b></p><p><b class=a></b><b x></b></p><div><p></p><a></a></div></div>"
)


def test_a_selector_finds_what_the_browser_finds(ui):
    """With a shadow root in the page, the combinators are ours."""
    ui.set_content(f"{TREE}<span></span>")
    selectors = [
        one for one in soups([*CSS.split(), *" " * 8]) if not re.search(r"(^|,)\s*[>+~]|^\.\.|^\(//", one)
    ]
    count = "(all) => all.map((one) => { try { return document.querySelectorAll(one).length } catch {} })"
    theirs = dict(zip(selectors, ui.js(count, selectors), strict=True))
    ui.js("void document.querySelector('span').attachShadow({ mode: 'open' })")

    def ours(selector):
        try:
            return ui.find(selector).count()
        except UiError as error:
            return None if re.search("not a valid CSS selector|unclosed|not closed", str(error)) else error

    assert [one for one in theirs if ours(one) != theirs[one]] == []
    assert any(theirs.values())


def test_no_text_crashes_the_small_parsers():
    for text in soups([*"*/{},?#[]\"'\\+=: a1-_", "**", "id", "%E6", "://", "Shift", "文"], 30):
        url = f"http://host/{text}"
        patterns.url_matches(text, url)
        assert patterns.url_matches("/**", url)
        assert not re.search(r"\d", memories.page_of(url))
        assert spelling.respelt(text, spelling.ids_in(text)) is None
        with suppress(ValueError):
            assert keys.chord(text)


def test_long_text_does_not_stall_them():
    assert spelling.ids_in("[" + '"' * 200) == spelling.ids_in("[" * 500_000) == []
    assert memories.page_of(f"http://host/{'a' * 500_000}").startswith("/a")
    assert not patterns.url_matches("**/api/*", f"http://host/{'a/' * 250_000}")
