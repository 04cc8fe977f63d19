"""`tiercel llm serve`: the mock LLM server as a process of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tiercel.core.secrets import mask
from tiercel.core.verdicts import Check, Verdict, count
from tiercel.llm.model import ScriptedModel
from tiercel.llm.script import Line
from tiercel.llm.server import Received


def serve_until_stopped(lines: list[Line], port: int, say: Callable[[str], None]) -> list[Check]:
    """Serve until Ctrl-C.

    Returns a failed check for each unmatched request, and one passed check for the rest.
    """
    unmatched: list[Check] = []
    answered = 0
    lock = threading.Lock()

    def note(received: Received) -> None:
        nonlocal answered
        with lock:
            if not received.problem:
                answered += 1
                return
            unmatched.append(Check(f"unmatched-{len(unmatched) + 1}", Verdict.FAILED, received.problem))
        with suppress(OSError):
            say(mask(received.problem))

    with ScriptedModel(lines, port=port, on_request=note, keep=False) as model, suppress(KeyboardInterrupt):
        say(f"Serving a mock LLM server at {model.url}")
        while True:
            time.sleep(3600)
    return [Check("answered", Verdict.PASSED, count(answered, "request"))] * bool(answered) + unmatched
