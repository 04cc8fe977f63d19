"""Compare two images, list unused baselines, or ask a vision model about an image.

example:
  tiercel visual diff before.png after.png
  tiercel visual ask page.png "Is there a login form?"
"""

import argparse
import os
from pathlib import Path

from tiercel.commands import visual_ask
from tiercel.commands.destinations import PICTURE
from tiercel.commands.output import add_report_options, finish
from tiercel.config import load_or_default
from tiercel.config.healing import COLOR_DISTANCE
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


def _distance(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(
        f'"{text}" is not from 0 to 1. For a number of pixels, use --allow-pixels'
    )


def _pixels(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of pixels')
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    diff = commands.add_parser("diff", help="count the pixels that differ", description=_DIFF)
    diff.add_argument("expected", metavar="A", type=Path, help="the expected image")
    diff.add_argument("actual", metavar="B", type=Path, help="the actual image")
    diff.add_argument(
        "--color-distance",
        metavar="D",
        type=_distance,
        help=f"how far one pixel's color may differ, from 0 to 1 (default: {COLOR_DISTANCE})",
    )
    diff.add_argument("--allow-pixels", metavar="N", type=_pixels, help="how many may differ (default: 0)")
    diff.add_argument(
        "-o", "--output", metavar="FILE", type=PICTURE, help="also write the difference as a PNG"
    )
    add_report_options(diff)
    diff.set_defaults(handler=_diff)
    unused = commands.add_parser("unused", help="list unused baselines", description=_UNUSED)
    add_report_options(unused)
    unused.set_defaults(handler=_unused)
    visual_ask.configure(commands.add_parser("ask", help="ask a vision model a yes-or-no question"))


def _diff(options: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start threads that we never use
    import msgspec

    from tiercel.core.errors import UsageError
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
