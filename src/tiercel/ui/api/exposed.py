"""Lets a page call the test's functions."""

import json
from collections.abc import Callable
from typing import Any

from tiercel.core.errors import Unproven
from tiercel.ui.api.subject import Bound
from tiercel.ui.backend.frames import World
from tiercel.ui.backend.page import Page
from tiercel.ui.js import Json
from tiercel.ui.js.values import pack, unpack

__tracebackhide__ = True

_ANSWER = "(id, value, error) => __tiercelHooks.answerCall(id, value, error)"


class Exposed(Bound):
    """The functions run on the test's thread, as listeners do."""

    def add(self, name: str, function: Callable[..., Any], page: Page | None = None) -> Callable[[], None]:
        """Define `window[name]` in this page or in all, and return what removes it.

        The function gets the caller's frame first. What it raises rejects the page's promise.
        """

        def answer(call: tuple[Page, World, Json]) -> None:
            caller, world, message = call
            frame = next((frame for frame in caller.frames() if frame.own is world), caller.main)
            try:
                result = pack(function(frame, *unpack(message["values"])))
            except Exception as error:
                world.run(_ANSWER, message["id"], None, str(error))
                if isinstance(error, AssertionError | Unproven):  # the page could swallow it
                    raise
            else:
                world.run(_ANSWER, message["id"], result, None)

        listeners, event = self._test.listeners, f"call {name}"
        if any(one.event == event and (not page or one.page in (None, page)) for one in listeners.all):
            raise ValueError(f'The function "{name}" has been already registered.')
        source = f"__tiercelHooks.expose({json.dumps(name)})"
        remove_script = self._window.browser().add_init_script(source, name=event, page=page)
        listener = listeners.add(event, answer, page)

        def remove() -> None:
            remove_script()
            listeners.remove(listener)

        return remove
