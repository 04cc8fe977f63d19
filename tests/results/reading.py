"""Shared by the readers' tests."""

import random
import textwrap
from collections import Counter

from tiercel.runner.results import read


def parse(format, data):
    """Read it whole, and make sure that it reads the same in pieces."""
    data = textwrap.dedent(data).encode() if isinstance(data, str) else data
    reading = read(format, [data])
    assert read(format, split(data, random.Random(len(data)))) == reading
    assert len({check.id for check in reading.checks}) == len(reading.checks)
    return reading


def split(data, chance):
    position = 0
    while position < len(data):
        size = chance.choice((0, 1, 2, 7, 100))
        yield data[position : position + size]
        position += size


def verdicts(reading):
    return {check.id: check.verdict for check in reading.checks}


def messages(reading):
    return {check.id: check.message for check in reading.checks}


def counts(reading):
    return Counter(check.verdict for check in reading.checks)
