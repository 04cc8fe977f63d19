"""The object behind the `journey` fixture."""

import inspect
import json
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any, TypeVar

from tiercel.cli.result import last_lines
from tiercel.core.errors import TiercelError, Unproven
from tiercel.core.files import write_atomically
from tiercel.core.secrets import mask, mask_data
from tiercel.core.verdicts import Verdict
from tiercel.core.waiting import Deadline, eventually, parse_duration
from tiercel.journey.steps import JourneyStep, Output, Resource, as_output
from tiercel.project.evidence import Evidence

T = TypeVar("T")
Search = Callable[[str], T] | Callable[[], T]

# No vowels: no stemmer changes it, and it spells no word.
_LETTERS = "bcdfghjkmnpqrtvwxz"


class Journey:
    """One user goal: its steps, and the resources that it must clean up."""

    def __init__(self, goal: str, evidence: Evidence) -> None:
        self.goal = goal
        self.evidence = evidence
        self.steps: list[JourneyStep] = []
        self.resources: list[Resource] = []
        self._open: list[JourneyStep] = []
        self._recalled: set[str] = set()
        self._as_line = cache(_as_line)  # the whole list is saved at each change

    def marker(self, prefix: str = "tc") -> str:
        """A word that no earlier run, and no other test, has used."""
        return prefix + "".join(random.SystemRandom().choices(_LETTERS, k=14))

    @contextmanager
    def step(self, name: str) -> Iterator[JourneyStep]:
        """A named step.

        A failure in it ends the journey, and its `cli.run` calls are recorded automatically.
        """
        __tracebackhide__ = True
        step, started = JourneyStep(name), time.perf_counter()
        self.steps.append(step)
        self._open.append(step)
        try:
            yield step
        except BaseException as error:
            stopped = isinstance(error, TiercelError | KeyboardInterrupt)
            skipped = type(error).__name__ == "Skipped"
            step.verdict = Verdict.SKIPPED if skipped else Verdict.UNPROVEN if stopped else Verdict.FAILED
            step.error = str(error) or type(error).__name__
            raise
        finally:
            step.seconds = time.perf_counter() - started
            self._open.pop()

    @property
    def _current(self) -> JourneyStep:
        if self._open:
            return self._open[-1]
        if not self.steps or self.steps[-1].name != "(between steps)":
            self.steps.append(JourneyStep("(between steps)"))
        return self.steps[-1]

    def record(self, value: T) -> T:
        """Put an HTTP response, a page's text or other data in the current step, and hand it back."""
        self._current.outputs.append(as_output(value))
        return value

    def soft(self, holds: object, expectation: str) -> bool:
        """An assertion that never fails the test. If it does not hold, it is recorded for review."""
        with suppress(Unproven):  # a judge that is unsure
            if holds:
                return True
        self._current.reviews.append(expectation)
        return False

    def recall(self, marker: str, search: Search[T], *, timeout: float | str = 30) -> T:
        """Call `search` until what it returns holds the marker.

        If it takes the word as an argument, it is also asked for a word that was never stored, so that
        output which merely echoes the query proves nothing.
        """
        __tracebackhide__ = True
        found = self._poll(marker, search, timeout, present=True)
        if _takes_a_word(search) and _holds(self._look(search, decoy := self.marker())[1], decoy):
            raise Unproven(
                f'The search also shows "{decoy}", which was never stored, so it echoes its query. '
                "Make it return only the hits."
            )
        self._recalled.add(marker)
        return found

    def absent(self, marker: str, search: Search[T], *, timeout: float | str = 30) -> T:
        """Call `search` until it succeeds without the marker, which `recall` must have found before."""
        __tracebackhide__ = True
        if marker not in self._recalled:
            raise Unproven(
                f'"{marker}" was never recalled, so it may be absent only because nothing is found yet. '
                "Call journey.recall() first, where the marker should be."
            )
        return self._poll(marker, search, timeout, present=False)

    def _look(self, search: Search[Any], word: str) -> tuple[Any, Output | None]:
        """What the search gave, or else the error that it raised. Only the caller records it."""
        self._open.append(JourneyStep(""))
        try:
            value = search(word) if _takes_a_word(search) else search()  # type: ignore[call-arg]
        except TiercelError:
            raise
        except Exception as error:
            return error, None
        finally:
            self._open.pop()
        if value is None:
            return None, None
        seen = as_output(value)
        if _hides_the_hits(value, seen):
            raise TypeError(
                f"The search returned {mask(repr(value))[:200]}, in which a marker cannot be seen. "
                "Return what it found: a command's result, a response, text or data."
            )
        return value, seen

    def _poll(self, marker: str, search: Search[T], timeout: float | str, *, present: bool) -> T:
        __tracebackhide__ = True
        deadline, value, seen = Deadline(parse_duration(timeout)), None, None
        held = False
        for _ in deadline.attempts(longest_pause=1):
            value, seen = self._look(search, marker)
            if held := bool(seen and seen.ok and _holds(seen, marker) == present):
                break
        if seen:
            self._current.outputs.append(seen)
        if held:
            return value  # type: ignore[return-value]
        last = f"raised {type(value).__name__}: {value}" if isinstance(value, Exception) else "returned None"
        if seen:
            last = f"gave {seen.title}\n{last_lines(seen.stdout + seen.stderr, 15)}"
        wanted = "recalled" if present else "shown absent"
        raise AssertionError(
            mask(f'"{marker}" was not {wanted} within {deadline}.\n  the search last {last}')
        )

    def own(
        self, kind: str, name: T, cleanup: Callable[[], object], *, gone: Callable[[], object] | None = None
    ) -> T:
        """Have `cleanup` called at the end, whatever happens. `gone` may prove that it worked."""
        if not callable(cleanup):
            raise TypeError("journey.own() needs a function to call later. Write cleanup=lambda: ...")
        self.resources.append(
            Resource(kind, str(name), self._open[-1].name if self._open else "", cleanup, gone)
        )
        self.save_resources()
        return name

    def release(self, name: object) -> None:
        """The journey has removed this resource itself."""
        owned = [one for one in self.resources if one.name == str(name) and one.state == "owned"]
        if not owned:
            raise ValueError(f"The journey owns no resource named {name!r}.")
        owned[-1].state = "released"
        self.save_resources()

    def clean_up(self) -> None:
        """Remove the owned resources, newest first. A failure does not stop the rest."""
        while resource := next((one for one in reversed(self.resources) if one.state == "owned"), None):
            resource.state = "left"
            try:
                with self.step(f"clean up {resource}"):
                    _remove(resource)
                resource.state = "cleaned"
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # pytest.fail raises no Exception
                resource.error = str(error) or type(error).__name__
            finally:
                self.save_resources()

    @cached_property
    def resources_path(self) -> Path:
        """The evidence file that lists the resources."""
        return self.evidence.path("resources.json")

    def save_resources(self, *, afresh: bool = False) -> None:
        """Write the list, so that a killed run still shows what it left. `afresh` masks all of it again."""
        if afresh:
            self._as_line.cache_clear()
        facts = ((one.kind, one.name, one.step, one.state, one.error) for one in self.resources)
        lines = b",".join(map(self._as_line, facts))
        write_atomically(self.resources_path, b'{"format": 1, "resources": [%b\n]}\n' % lines)

    def whereabouts(self) -> str | None:
        """A sentence that names the failed step, if there is one."""
        failed = [step.name for step in self.steps if step.error]
        return f'The journey stopped in the step "{failed[-1]}".' if failed else None


def _as_line(facts: tuple[str, ...]) -> bytes:
    record = dict(zip(("kind", "name", "step", "state", "error"), facts, strict=True))
    return f"\n  {json.dumps(mask_data(record), ensure_ascii=False)}".encode()


def _takes_a_word(search: Callable[..., object]) -> bool:
    try:
        inspect.signature(search).bind()
    except TypeError:
        return True
    return False


def _hides_the_hits(value: object, seen: Output) -> bool:
    """Such a value never holds the marker, so it would always show it absent."""
    if isinstance(value, CompletedProcess):
        return value.stdout is None
    is_opaque = not isinstance(value, str | bytes) and re.fullmatch(r"<.*>", seen.stdout) and not seen.title
    return isinstance(value, int | float) or bool(is_opaque)


def _holds(seen: Output | None, marker: str) -> bool:
    return seen is not None and marker.lower() in seen.stdout.lower()


def _remove(resource: Resource) -> None:
    answer = resource.cleanup()
    if inspect.iscoroutine(answer):
        answer.close()
        raise TypeError("The clean-up is a coroutine, so it never ran. Wrap it in asyncio.run().")
    output = as_output(answer)
    if not output.ok and getattr(answer, "status_code", None) not in (404, 410):
        raise AssertionError(f"{output.title}\n{last_lines(output.stdout + output.stderr, 8)}")
    if resource.gone:
        eventually(resource.gone, timeout=10, message="It had not gone")
