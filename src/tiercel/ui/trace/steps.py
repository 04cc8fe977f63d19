"""Turns the steps of a test into those of its trace, and finds the one that failed it."""

from collections.abc import Sequence
from traceback import format_exception_only

from msgspec.structs import replace

from tiercel.core.text import shorten, strip_styles
from tiercel.ui.state.current_test import StepRecord
from tiercel.ui.trace import source
from tiercel.ui.trace.format import Step
from tiercel.ui.trace.masking import Masker
from tiercel.ui.trace.page_format import Captured
from tiercel.ui.trace.scene import chain

_LONGEST_LINE, _LONGEST_ERROR = 500, 4000


def is_failure(step: StepRecord, error: BaseException | None) -> bool:
    """Whether this error of the test's came from the step."""
    return any(one is vars(step).get("raised") for one in chain(error))


def step_for(error: BaseException, test_file: str, number: int, clock: float) -> StepRecord:
    """A step for a failure between steps, such as a plain `assert`."""
    callers = source.callers_of(error)
    lines = source.lines(callers, test_file)
    said = strip_styles("".join(format_exception_only(error))).strip()
    step = StepRecord(lines[-1].code if lines else type(error).__name__, 0, error=said, number=number)
    vars(step).update(callers=callers, clock=clock, raised=error)
    return step


def traced(
    steps: Sequence[StepRecord], error: BaseException | None, test_file: str, views: Captured, mask: Masker
) -> list[Step]:
    """Masked, with their source lines and views. A failure between steps may show the page before it."""
    found, latest = [], None
    for step in steps:
        lines = source.lines(vars(step)["callers"], test_file)
        failed, after = is_failure(step, error), views.after.get(step.number)
        is_code = bool(lines) and step.title == lines[-1].code
        found.append(
            Step(
                shorten(mask.code(step.title) if is_code else mask(step.title), _LONGEST_LINE),
                step.at,
                step.seconds,
                tuple(replace(one, code=shorten(mask.code(one.code), _LONGEST_LINE)) for one in lines),
                None if step.error is None else mask.cut(step.error, _LONGEST_ERROR),
                failed,
                step.text and mask.known(step.text),
                views.before.get(step.number),
                latest if is_code and after is None else after,
            )
        )
        latest = latest if after is None else after
    return found
