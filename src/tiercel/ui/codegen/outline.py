"""A page as an accessibility tree, with a reference and a robust locator for each element."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, structs

from tiercel.core.secrets import mask
from tiercel.core.text import shorten
from tiercel.ui.api.facade import Ui
from tiercel.ui.automation import queries
from tiercel.ui.codegen.call_chains import Call, CallChain, Traits, call, candidates, follow
from tiercel.ui.errors import Interrupted, UiError, UiTimeout
from tiercel.ui.js import bundles
from tiercel.ui.text import patterns
from tiercel.ui.text.cuts import finish_cuts

_LONGEST_TEXT = 300
_DEEPEST_FRAME = 4
_FRAME_TIMEOUT = 0.3


class Node(Struct, frozen=True):
    """One line of the tree."""

    depth: int
    number: int = 0
    """0 for a piece of text between elements."""
    role: str = ""
    name: str = ""
    text: str = ""
    value: str = ""
    states: tuple[str, ...] = ()

    def __str__(self) -> str:
        """One line. The page's text is quoted, so it cannot be mistaken for structure."""
        words = [self.role or "text", *([quoted(self.name)] if self.name else [])]
        words += [quoted(self.text)] if self.text else []
        words += [f"{'href' if self.role == 'link' else 'value'}={quoted(self.value)}"] if self.value else []
        words += [f"[{state}]" for state in self.states] + ([f"[e{self.number}]"] if self.number else [])
        return f"{'  ' * min(self.depth, 30)}- {' '.join(words)}"


def quoted(text: str) -> str:
    """Text from the page, masked, shortened and in quotes."""
    return patterns.show(shorten(mask(finish_cuts(text)), _LONGEST_TEXT))


class Outline:
    """A reference, such as "e7", stays with its element and is never given to another."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._next = 1
        self._frames: dict[int, CallChain] = {}
        """The calls that lead to the document of each element that has been read."""

    def read(self) -> list[Node]:
        """The whole tree, including frames."""
        return list(self._read((), 0, 0))

    def _read(self, frame: CallChain, depth: int, nesting: int) -> Iterator[Node]:
        answer = self._ask(frame, "read", next=self._next)
        self._next = answer["next"]
        for node in msgspec.convert(answer["nodes"], list[Node]):
            self._frames[node.number] = frame
            yield structs.replace(node, depth=depth + node.depth)
            if node.role == "iframe" and nesting < _DEEPEST_FRAME:
                with suppress(UiTimeout):  # it has not loaded, which is no reason to hide the rest
                    inside = (*self.locate(f"e{node.number}"), Call("content_frame", None))
                    yield from self._read(inside, depth + node.depth + 1, nesting + 1)

    def locate(self, reference: str) -> CallChain:
        """A locator that has just been verified to match this element and no other."""
        number = int(reference[1:]) if re.fullmatch(r"e[1-9][0-9]{0,8}", reference) else -1
        frame = self._frames.get(number)
        lineage = None if frame is None else self._ask(frame, "traits", number=number)
        if frame is None or not lineage:
            raise UiError(f"The page has no element {quoted(reference)} now. Read it again for references.")
        chains = candidates(msgspec.convert(lineage, list[Traits]))
        wires = [queries.wire(follow(self._ui, chain)._query.steps) for chain in chains]
        if not (chosen := self._ask(frame, "choose", number=number, candidates=wires)):
            raise UiError(
                f"No role, name or text leads to {reference}. If it has been hidden since, read the page "
                "again. Otherwise give it a label or a test id."
            )
        position = () if chosen["position"] is None else call("nth", chosen["position"])
        return frame + chains[int(chosen["index"])] + position

    def _ask(self, frame: CallChain, operation: str, **request: object) -> Any:
        scope: Ui = follow(self._ui, frame)
        test_id = scope._test.settings.test_id_attribute
        waiter = scope._subject.waiter("read the page", _FRAME_TIMEOUT if frame else None)
        for _ in waiter.tries():
            if place := waiter.place():
                bundle = bundles.script("world/outline.js", place.world.hides_members, testId=test_id)
                function = f"(request) => {{ {bundle}\nreturn __tiercelOutline.{operation}(request) }}"
                with suppress(Interrupted):
                    return place.page.finish(place.world.run(function, request)).value()
                waiter.await_successor(place.page, place.frame, place.world)
        raise waiter.timeout()
