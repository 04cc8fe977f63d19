"""Ask the vision model of [judge] a yes-or-no question about an image.

Yes exits 0, no exits 1, and unsure or no answer exits 3.

example:
  tiercel visual ask page.png "Is there a login form?"
"""

import argparse
from contextlib import closing
from pathlib import Path

from tiercel.commands.output import add_report_options, finish
from tiercel.core.errors import Unproven
from tiercel.core.verdicts import LayerResult, Report, Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.description = __doc__
    parser.add_argument("image", metavar="IMAGE", type=Path, help="a PNG or JPEG file")
    parser.add_argument("question", metavar="QUESTION", help="a yes-or-no question")
    add_report_options(parser)
    parser.set_defaults(handler=_ask)


def _ask(options: argparse.Namespace) -> int:
    from tiercel.config import load_or_default
    from tiercel.evals.judge import Judge, as_check
    from tiercel.project.evidence import Evidence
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
