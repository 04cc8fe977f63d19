"""Compare two images, list unused baselines, or ask a vision model about an image.

example:
  tiercel visual diff before.png after.png
  tiercel visual ask page.png "Is there a login form?"
"""

import argparse
import os
from contextlib import closing, suppress
from pathlib import Path

from tiercel.commands.destinations import PICTURE
from tiercel.commands.options import subcommands, whole_number
from tiercel.commands.output import add_report_options, finish
from tiercel.config import load_or_default
from tiercel.config.healing import COLOR_DISTANCE
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count
from tiercel.project.evidence import Evidence

_DIFF = """Count the pixels in which two images differ, and say where. Anti-aliased pixels do not count.
The defaults are those of [screenshots] in tiercel.toml.

example:
  tiercel visual diff before.png after.png --allow-pixels 20 --output diff.png"""
_UNUSED = """List the baselines whose test file is gone, and those that its latest full run did not use.
It exits 1 if there are any.

example:
  tiercel visual unused"""
_ASK = """Ask the vision model of [judge] a yes-or-no question about an image.

Yes exits 0, no exits 1, and unsure or no answer exits 3.

example:
  tiercel visual ask page.png "Is there a login form?"
"""


def _distance(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(
        f'"{text}" is not from 0 to 1. For a number of pixels, use --allow-pixels'
    )


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    add_command = subcommands(parser)
    diff = add_command("diff", _diff, "count the pixels that differ", _DIFF)
    diff.add_argument("expected", metavar="A", type=Path, help="the expected image")
    diff.add_argument("actual", metavar="B", type=Path, help="the actual image")
    diff.add_argument(
        "--color-distance",
        metavar="D",
        type=_distance,
        help=f"how far one pixel's color may differ, from 0 to 1 (default: {COLOR_DISTANCE})",
    )
    pixels = whole_number("a whole number of pixels")
    diff.add_argument("--allow-pixels", metavar="N", type=pixels, help="how many may differ (default: 0)")
    diff.add_argument(
        "-o", "--output", metavar="FILE", type=PICTURE, help="also write the difference as a PNG"
    )
    unused = add_command("unused", _unused, "list unused baselines", _UNUSED)
    ask = add_command("ask", _ask, "ask a vision model a yes-or-no question", _ASK)
    ask.add_argument("image", metavar="IMAGE", type=Path, help="a PNG or JPEG file")
    ask.add_argument("question", metavar="QUESTION", help="a yes-or-no question")
    for command in (diff, unused, ask):
        add_report_options(command)


def _diff(options: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start threads that we never use
    import msgspec

    from tiercel.visual.difference import compare_files

    config = load_or_default()
    given = config.screenshots
    distance = given.color_distance if options.color_distance is None else options.color_distance
    allowed = given.allow_pixels if options.allow_pixels is None else options.allow_pixels
    if options.output and options.output.resolve() in (options.expected.resolve(), options.actual.resolve()):
        raise UsageError(
            f"{shown(options.output)}: is one of the images to compare. Give --output another file."
        )
    difference = compare_files(options.expected, options.actual, distance)
    passed = difference.is_within(allowed)
    evidence = Evidence.for_project(config.root).child("diff")
    kept = [] if passed else difference.keep(evidence)
    if options.output:
        write_atomically(options.output, kept[-1].read_bytes() if kept else difference.picture())
    message = difference.told(allowed)
    extra = {
        "different_pixels": difference.pixels,
        "regions": msgspec.to_builtins(difference.regions()[:100]),
    }
    verdict = Verdict.PASSED if passed else Verdict.FAILED
    check = Check("diff", verdict, message, evidence=tuple(evidence.files), extra=extra)
    return finish(Report((LayerResult.of("visual", [check]),)), options, before=message if passed else "")


def _unused(options: argparse.Namespace) -> int:
    from tiercel.project.listing import project_files
    from tiercel.ui.screenshots import baselines

    root = load_or_default().root
    noted = {root / path for paths in baselines.last_unused(root).values() for path in paths}
    found = sorted(
        path for path in noted.union(baselines.orphans(root, project_files(root))) if path.exists()
    )
    names = [shown(path) for path in found]
    message = "\n".join([f"No test uses {count(len(names), 'baseline')}:", *names]) if names else ""
    check = Check("unused", Verdict.FAILED if names else Verdict.PASSED, message, extra={"unused": names})
    return finish(Report((LayerResult.of("visual", [check]),)), options)


def _ask(options: argparse.Namespace) -> int:
    from tiercel.evals.judge import Judge, as_check
    from tiercel.services.group import ServiceGroup

    config = load_or_default()
    evidence = Evidence.for_project(config.root)
    own = evidence.child("ask")
    with (
        ServiceGroup.joining_layer(config, evidence) as services,
        closing(Judge(config, lambda: services.values)) as judge,
    ):
        try:
            answer = judge.sees(options.image, options.question, own)
            check = as_check("ask", options.question, answer, evidence=tuple(own.files))
        except Unproven as error:
            check = as_check("ask", options.question, error, evidence=tuple(own.files))
    before = check.message if check.verdict is Verdict.PASSED else ""
    return finish(Report((LayerResult.of("visual", [check]),)), options, before=before)
