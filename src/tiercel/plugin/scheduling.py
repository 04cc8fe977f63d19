"""Keeps tests that belong together on one xdist worker, whatever `--dist` says."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any, TypeVar

import pytest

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
    """In the controller, before it hands out a test. A chain is a list of places in the collection.

    xdist chooses its scheduler before anything is collected, and has no public way to change it then.
    """
    from xdist import scheduler  # type: ignore[import-untyped]

    if _ARRANGED in config.stash:
        return
    config.stash[_ARRANGED] = True
    session: Any = config.pluginmanager.get_plugin("dsession")
    chosen = session.sched
    scope_of: Callable[[str], str]
    if type(chosen) in (scheduler.LoadScheduling, scheduler.WorkStealingScheduling):
        session.sched, scope_of = scheduler.LoadScopeScheduling(config, session.log), str
        for node in chosen.nodes:
            session.sched.add_node(node)
    elif isinstance(chosen, scheduler.LoadScopeScheduling):
        scope_of = chosen._split_scope
    else:
        return

    @cache
    def joined() -> dict[str, str]:
        groups = merged([scope_of(session.sched.collection[place]) for place in chain] for chain in chains)
        return {scope: group[0] for group in groups for scope in group}

    session.sched._split_scope = lambda test: joined().get(scope_of(test), scope_of(test))
