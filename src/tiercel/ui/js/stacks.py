"""Gives the stacks of Firefox and WebKit the form that Chromium's have."""

from collections.abc import Iterable
from itertools import pairwise


def with_frames(message: str, frames: Iterable[tuple[str, str]]) -> str:
    """The message, and a line for each function's name and place. Our own scripts are left out."""
    frames, lines = list(frames), [message]
    # Firefox names evaluated code after the line that evaluated it.
    ours = (one for (_, one), (_, caller) in pairwise(frames) if caller.startswith("tiercel:main"))
    evaluated = next((one.rsplit(":", 2)[0] for one in ours if " > eval:" in one), None)
    for name, place in frames:
        if evaluated and place.startswith(evaluated):
            place = f"the test's script{place.removeprefix(evaluated)}"
        if place and not place.startswith(("tiercel:", "[native code]")):
            lines.append(f"    at {name} ({place})" if name else f"    at {place}")
    return "\n".join(lines)


def with_stack(message: str, stack: str) -> str:
    """The same for an error's `stack`, whose lines are "name@place"."""
    return with_frames(message, (line.partition("@")[::2] for line in stack.splitlines()))
