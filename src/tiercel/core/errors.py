"""Errors that users see as a message, without a traceback."""

from collections.abc import Iterable


class TiercelError(Exception):
    """The message says where, what was found, and what to do."""


class UsageError(TiercelError):
    """Wrong usage, configuration or input file."""


class Unproven(TiercelError):
    """Nothing could be shown either way: a tool is missing, or a service never became ready."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that ends a message about a misspelt name."""
    from difflib import get_close_matches

    known = sorted(choices)
    if nearest := get_close_matches(word.lower(), known, n=1):
        return f'Did you mean "{nearest[0]}"?'
    listed = ", ".join(known[:20]) + (", ..." if known[20:] else ".")
    return f"The choices are: {listed}" if known else "None is defined."
