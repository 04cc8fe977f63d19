"""Copies of documents, for the trace."""

from msgspec import Struct

from tiercel.ui.backend.frames import Frame
from tiercel.ui.state.current_test import CurrentTest

_MOST_COPIES, _MOST_CHARACTERS = 200, 32 << 20


class Copy(Struct, frozen=True):
    """What `js/world/copying.js` wrote of a frame's `ordinal`th document."""

    frame: Frame
    ordinal: int
    text: str


def keep(test: CurrentTest, copy: Copy) -> None:
    """Keep the copy of a document that is going away, in place of an earlier one of it."""
    copies = test.left_pages
    for earlier in [one for one in copies if one.frame is copy.frame and one.ordinal == copy.ordinal]:
        copies.remove(earlier)
    copies.append(copy)
    while len(copies) > _MOST_COPIES or sum(len(one.text) for one in copies) > _MOST_CHARACTERS:
        copies.popleft()
