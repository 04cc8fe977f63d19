"""Keeps tests that belong together on one xdist worker, whatever `--dist` says."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import pytest

from tiercel.plugin import _compat

T = TypeVar("T", bound=Hashable)
_ARRANGED = pytest.StashKey[bool]()


def merged(groups: Iterable[Iterable[T]]) -> list[list[T]]:
    """These groups, with all that share a member joined into one."""
    sets: dict[T, list[T]] = {}
    for first, *others in groups:
        sets.setdefault(first, [first])
        for other in others:
            larger, smaller = sorted((sets[first], sets.setdefault(other, [other])), key=len, reverse=True)
            if larger is not smaller:
                larger += smaller
                sets.update(dict.fromkeys(smaller, larger))
    return list({id(members): members for members in sets.values()}.values())


def keep_together(config: pytest.Config, chains: list[list[int]]) -> None:
    """In the controller, before it hands out a test. A chain is a list of indexes into the collection."""

    def group(tests: Sequence[str], group_of: Callable[[str], str]) -> Callable[[str], str]:
        groups = merged([group_of(tests[index]) for index in chain] for chain in chains)
        first = {name: names[0] for names in groups for name in names}
        return lambda test: first.get(group_of(test), group_of(test))

    if chains and _ARRANGED not in config.stash:
        config.stash[_ARRANGED] = True
        _compat.regroup(config, group)
