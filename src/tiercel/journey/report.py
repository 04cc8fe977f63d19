"""journey-report.md, and the checks that a journey adds beside its test."""

import re
from collections.abc import Iterator, Sequence

from tiercel.core.files import shown
from tiercel.core.secrets import mask
from tiercel.core.text import printable
from tiercel.core.verdicts import Check, Verdict, count
from tiercel.journey.journey import Journey
from tiercel.journey.steps import JourneyStep

_LONGEST_INLINE = 20_000


def conclude(
    journey: Journey, test: str, verdict: Verdict | None, messages: Sequence[str]
) -> tuple[list[Check], str]:
    """Write the files. Return the advisory checks, and a warning if anything was left."""
    journey.save_resources(afresh=True)  # a secret may have become known since
    left = [f"{resource}: {resource.error}" for resource in journey.resources if resource.state == "left"]
    reviews = [f"{step.name}: {review}" for step in journey.steps for review in step.reviews]
    lines = [f"# {_inline(journey.goal)}", "", f"Verdict: **{verdict or 'unproven (interrupted)'}**", ""]
    if left:
        lines += [f"## WARNING: {count(len(left), 'resource')} left behind", "", *_fenced("\n".join(left))]
    if reviews:
        lines += ["## For review", "", *(f"- {_inline(review)}" for review in reviews), ""]
    if messages and not any(step.error for step in journey.steps):
        lines += _fenced(messages[0])
    for number, step in enumerate(journey.steps, 1):
        lines += _step(journey, number, step)
    if journey.resources:
        states = (f"- {_inline(str(one))}: {one.state}" for one in journey.resources)
        lines += ["## Resources", "", *states, ""]
    report = (str(journey.evidence.write_text("journey-report.md", "\n".join(lines))),)
    checks = [
        Check(f"{test}::review {number}", Verdict.FAILED, review, advisory=True, evidence=report)
        for number, review in enumerate(reviews, 1)
    ]
    if not left:
        return checks, ""
    names = ", ".join(str(resource) for resource in journey.resources if resource.state == "left")
    alarm = mask("\n".join([f"LEFT BEHIND: {names}. See {shown(journey.resources_path)}.", *left]))
    return [*checks, Check(f"{test}::cleanup", Verdict.FAILED, alarm, advisory=True, evidence=report)], alarm


def _step(journey: Journey, number: int, step: JourneyStep) -> Iterator[str]:
    yield from (f"## {number}. {_inline(step.name)}: {step.verdict} ({step.seconds:.1f} s)", "")
    if step.error:
        yield from _fenced(step.error)
    for output in step.outputs:
        if output.title:
            yield from _fenced(output.title)
        for name, text in (("stdout", output.stdout), ("stderr", output.stderr)):
            label = name if output.title.startswith("$") else "output"
            if len(text) > _LONGEST_INLINE:
                whole = journey.evidence.write_text(f"step-{number}-{name}.txt", text)
                label, text = f"The end of [{label}]({whole.name})", mask(text)[-_LONGEST_INLINE:]
            if text.strip():
                yield from (f"{label}:", "", *_fenced(text))


def _inline(text: str) -> str:
    """Masked first, since a secret would not be known once it is escaped."""
    return re.sub(r"[\\`*\[\]<>&]", r"\\\g<0>", " ".join(printable(mask(text)).split()))


def _fenced(text: str) -> list[str]:
    text = printable(mask(text)).rstrip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return [f"{fence}text", text, fence, ""]
