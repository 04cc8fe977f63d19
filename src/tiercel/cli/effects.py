"""What a watched command did, from the guard's log and the folders before and after. No I/O."""

import os
import stat
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from tiercel.cli.workspace import Facts, State
from tiercel.core.verdicts import Leak, count
from tiercel.process.guard.syscalls import UNSEEN
from tiercel.process.supervised import Attempt

_MOST_SHOWN = 25
_NETWORK = ("connect to", "send to", "listen on", "look up")


class Effect(Struct, frozen=True, omit_defaults=True):
    """One side effect that a command had or attempted."""

    kind: Literal["write", "network", "process", "system"]
    action: str
    """Such as "created" or "tried to connect to"."""
    target: str
    detail: str = ""
    """What changed about a file, such as "content" or "mode 644 to 600"."""

    def __str__(self) -> str:
        return f"{self.action} {self.target}" + (f" ({self.detail})" if self.detail else "")


class Findings(Struct, frozen=True):
    """Everything that was observed of one watched call."""

    effects: tuple[Effect, ...] = ()
    notes: tuple[str, ...] = ()
    """What it touched and left as it was, such as a lock file."""
    doubt: str = ""
    """Why the lack of effects proves nothing."""

    def __str__(self) -> str:
        lines = [f"  {effect}" for effect in self.effects[:_MOST_SHOWN]]
        if more := self.effects[_MOST_SHOWN:]:
            lines.append(f"  and {len(more)} more")
        return "\n".join([f"had {count(len(self.effects), 'effect')}:", *lines])


def findings(
    attempts: Sequence[Attempt],
    leaks: Sequence[Leak],
    before: State,
    after: State,
    shown: Callable[[str], str],
    doubt: str = "",
) -> Findings:
    """Work out a call's effects from its attempts, its leftover processes and its changed files."""
    refused = [_refused(one, shown) for one in attempts if one.refused and one.action != UNSEEN]
    # Network attempts come first, so that a flood of writes cannot hide them.
    effects = sorted(refused, key=lambda effect: effect.kind == "write")
    effects += [Effect("process", "left running", leak.command) for leak in leaks]
    allowed = [one for one in attempts if not one.refused]
    changes = _changes(before, after, allowed) if after is not before else {}
    for path, action in sorted(changes.items()):
        detail = _what_changed(before[path], after[path]) if action == "changed" else ""
        effects.append(Effect("write", action, shown(path), detail))
    told = changes.keys() | {one.target for one in attempts if one.refused}
    touched = dict.fromkeys(
        one.target for one in allowed if told.isdisjoint((one.target, one.target + os.sep))
    )
    notes = tuple(f"touched {shown(path)}, and left it as it was" for path in touched)
    unseen = "; ".join(f"It tried to {one.action} {one.target}." for one in attempts if one.action == UNSEEN)
    return Findings(tuple(effects), notes[:_MOST_SHOWN], doubt or unseen)


def _changes(before: State, after: State, allowed: Sequence[Attempt]) -> dict[str, str]:
    changes = {path: "removed" for path in before if path not in after}
    changes |= {path: "created" for path in after if path not in before}
    changes |= {path: "changed" for path in after if path in before and before[path][:-1] != after[path][:-1]}
    # Clocks are coarse and a folder's times are not compared, so these count by the attempt.
    for attempt in allowed:
        if attempt.action.startswith(("overwrite", "truncate", "change the")):
            for path in before.keys() & {attempt.target, attempt.target + os.sep}:
                changes.setdefault(path, "changed")
    bytecode = f"{os.sep}__pycache__{os.sep}"  # Python writes it unasked
    return {path: change for path, change in changes.items() if change == "removed" or bytecode not in path}


def _what_changed(old: Facts, new: Facts) -> str:
    parts = []
    is_summed = None not in (old.checksum, new.checksum)
    if old.size != new.size or (is_summed and old.checksum != new.checksum):
        parts.append("content" if new.size else "content removed")
    elif old.stamp != new.stamp:
        parts.append("times" if is_summed else "content or times")
    if (modes := [stat.S_IMODE(one.mode) for one in (old, new)])[0] != modes[1]:
        parts.append("mode {:o} to {:o}".format(*modes))
    if old.owner != new.owner:
        parts.append("owner")
    return ", ".join(parts) or "times or attributes"


def _refused(attempt: Attempt, shown: Callable[[str], str]) -> Effect:
    action = f"tried to {attempt.action}"
    if attempt.action in _NETWORK:
        return Effect("network", action, attempt.target)
    if attempt.target.startswith("/"):
        return Effect("write", action, shown(attempt.target))
    return Effect("process" if "signal" in action else "system", action, attempt.target)
