"""Finds the credentials that a text gives away by its shape: in URLs, connection strings and headers."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

# Each starts with a literal, which `re` skips to quickly, and is matched against lower case.
_URL = rb"""(?x) :(?:\\*/){2} [^\s/:"'<>\[\]]{0,256} : (?! \d+[/?\#,;)'\\] | \$?\{ | %s@ )
    ( [^\s"<>@]{1,512}+ (?: @[^\s/"'<>@,;]{0,256}+ (?=@) ){0,8} ) @ (?!sha256:)"""
_URL_WITH_TOKEN = rb"://((?=[a-z_.-]{0,256}\d)[\w-]{20,512}+):?@"
_ENCODED_URL = rb"""(?x) %(?:25)?3a (?:%(?:25)?2f|/){2} [\w.~-]{0,256}+ %(?:25)?3a (?! \d+(?:%(?:25)?2f|/) )
    ( [\w.~%+-]{1,512} ) %(?:25)?40"""
_SETTING = rb"""(?x) {key}
    (?: (?: (?<=[?&]{key}) | (?<=&amp;{key}) ) = ( [^\s&\#"'<>\\{$] [^\s&\#"'<>\\]{0,512} )
      | (?<=;{key}) = ( \{[^}\r\n]{1,512}\} | "[^"\s;]{1,512}"(?=;) | '[^'\s;]{1,512}'
                     | [^\s;"'\\{$] [^\s;"\\]{0,512}(?<!') )
      | (?<=;\ {key}) = ( [^\s;"'\\{$(] [^\s;"'\\(]{0,512}+ ) (?=[;"']|\r?$)
      | (?<!\w{key}) = ( [^\s;"'\\{$(] [^\s;"'\\(]{0,512}+ ) ;\ ?[a-z][\w ]{0,32}= )"""
_LIBPQ = rb"""(?x) (?:host|port|user|dbname)=[^\s,]{1,256}+
    \ password=( '[^'\r\n]{1,512}' | [^\s"'\\{$][^\s"'\\]{0,512} )"""
# The value must look like a credential, or prose and a Rust path such as `authorization::tests` would go too.
_AUTHORIZATION = rb"""(?x) authorization (?:\\?["'])? [ \t]* [:=,] [ \t]* (?:b?\\?["'])?
    ( (?:digest\ |oauth\ |aws4-) [^\r\n]+
    | (?:(?:bearer|basic|token|bot|negotiate|api-?key)\ +|\*\*\*) [^\s"'\\]+
    | (?:[a-z]+\ +)? (?=[^\s"'\\:]*\d) [\w.~+/=-]{8,} )"""
# Playwright's accessibility snapshot shows what a password field holds.
_FIELD_IN_A_SNAPSHOT = rb"""(?x) textbox\ "[^"\r\n]{0,99}?pass(?:word|phrase|code)[^"\r\n]{0,99}"
    (?:\ \[[\w=]+\]){0,9} '?: (?: \ | \r?\n\ *-\ /placeholder:.*\n\ *-\ text:\  ) ( \S[^\r\n]* )"""
_SHAPES = (
    (b'textbox "', _FIELD_IN_A_SNAPSHOT),
    (b"@", _URL),
    (b"@", _URL_WITH_TOKEN),
    (b"%40", _ENCODED_URL),
    (b"%2540", _ENCODED_URL),
    *((key + b"=", _SETTING.replace(b"{key}", key)) for key in (b"password", b"pwd", b"accountkey")),
    (b" password=", _LIBPQ),
    (b"authorization", _AUTHORIZATION),
)
"""Each pattern, after something that a text must hold for the pattern to be compiled at all."""


def credentials_in(data: bytes) -> Iterator[Span]:
    """Where each password or token starts and ends."""
    lower = data.lower()
    for sign, pattern in _SHAPES:
        if sign in lower:
            for found in re.finditer(pattern, lower, re.MULTILINE):
                yield found.span(found.lastindex or 0)
