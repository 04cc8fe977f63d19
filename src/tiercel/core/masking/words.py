"""Tells a value that may well be an ordinary word or name from one that can only be a secret."""

import re

_LONGEST_STOCK = 32
_LONGEST_BY_WORDS = {1: 16, 2: 20, 3: 16}
"""A longer phrase does not recur by chance."""
_SHORTEST_DISTINCT = 6
_BETWEEN_WORDS = r"[-_. ]"
_WORDS = r"[a-z]*(?:[A-Z][a-z]+)*|[A-Z]+"
_STOCK = (
    r"(?i)(?:pass(?:w[o0]?r?d|phrase)?|pwd?|secrets?|keys?|tokens?|api|jwt|auth|db|data(?:base)?|app|user|admin"
    r"|root|guest|default|test(?:ing)?|dev(?:elopment)?|local(?:host)?|prod(?:uction)?|staging|ci|demo|example"
    r"|sample|dummy|fake|mock|placeholder|change|replace|insecure|super|my|your|me|it|this|not|an?|in|here"
    r"|postgres(?:ql)?|pg|mysql|mariadb|mongo(?:db)?|redis|rabbit(?:mq)?|minio|elastic|oracle|neo4j|django"
    r"|docker|keycloak|grafana|airflow|[-_. \d])+"
)


def is_ordinary(value: str) -> bool:
    """Whether it could occur by chance in a name or in prose, as `postgres123` and `test_password` could."""
    if len(value) < _SHORTEST_DISTINCT or is_stock(value):
        return True
    if value.isdecimal():
        return len(value) <= 10
    stem = value.rstrip("0123456789")
    words = re.split(_BETWEEN_WORDS, stem)
    return (
        len(value) <= _LONGEST_BY_WORDS.get(len(words), 0)
        and len(value) - len(stem) <= (4 if len(value) <= 12 else 3)
        and not re.search(r"([1-9])\1{3}", value)
        and not (len(words) > 1 and re.search(r"[a-z][A-Z]", value))
        and is_phrase(stem)
    )


def is_phrase(text: str) -> bool:
    """Whether it is made only of words and the separators between them."""
    return all(map(is_word, re.split(_BETWEEN_WORDS, text)))


def is_word(text: str) -> bool:
    """Whether these letters and digits look written rather than generated."""
    if len(text) <= 5 and re.fullmatch(r"\d*|[a-z]+\d[a-z]?", text):  # such as e2e and s3
        return True
    if not text.isascii():
        return text.isalpha() and len(text) <= 12
    unspeakable = r"(?i)(.)\1\1" + (r"|[^aeiouy]{5}" if len(text) >= 12 else "")
    return bool(re.fullmatch(_WORDS, text)) and not re.search(unspeakable, text)


def is_stock(value: str) -> bool:
    """Whether it is a password from a tutorial, such as `postgres` or `changeme`, which protects nothing."""
    return (
        len(value) <= _LONGEST_STOCK
        and sum(map(str.isdigit, value)) <= min(4, len(value) - 1)
        and bool(re.fullmatch(_STOCK, value))
    )
