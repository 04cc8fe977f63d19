"""Show the patch that gives the tests the selectors that healed, or apply it.

It covers each test whose latest run passed with a heal. The patch goes to stdout, and the rest to stderr.
It exits 1 only if --apply leaves a selector that must be mended by hand.

example:
  tiercel heal
  tiercel heal --apply
"""

import argparse
import stat
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tiercel.commands.output import add_report_options, write_for_machines
from tiercel.core.config import load_or_default
from tiercel.core.files import shown, write_atomically
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count

if TYPE_CHECKING:
    from tiercel.ui.healing.heals import Heal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="write the patch to the tests")
    add_report_options(parser)
    parser.set_defaults(handler=_heal)


def _latest(root: Path) -> dict[str, list["Heal"]]:
    """What pytest noted here, and what a later run's report has: a layer may have run on another host."""
    from tiercel.report import json_report
    from tiercel.ui.healing import heals

    tests, noted = heals.read(root), heals.path(root)
    reports = sorted(json_report.kept(root).values(), key=lambda path: path.stat().st_mtime)
    if reports and not (noted.exists() and noted.stat().st_mtime > reports[-1].stat().st_mtime):
        for layer in json_report.read(reports[-1]).layers:
            for check in layer.checks if not layer.cached else ():
                if check.verdict is Verdict.PASSED and (found := (check.extra or {}).get(heals.EXTRA)):
                    tests[check.id] = msgspec.convert(found, list[heals.Heal])
    return tests


def _heal(options: argparse.Namespace) -> int:
    from tiercel.ui.healing.patching import patch_for

    root = load_or_default().root
    by_file: dict[str, dict[tuple[int, str, str], Heal]] = {}
    for heal in (heal for found in _latest(root).values() for heal in found):
        by_file.setdefault(heal.file, {})[heal.line, heal.old, heal.new] = heal
    patches = {name: patch_for(root, name, list(found.values())) for name, found in sorted(by_file.items())}
    done = [heal for patch in patches.values() for heal in patch.done]
    left = [one for patch in patches.values() for one in patch.left]
    diff = "".join(patch.diff(name) for name, patch in patches.items())
    for patch in patches.values() if options.apply else ():
        if patch.done:
            write_atomically(patch.path.resolve(), patch.after, mode=stat.S_IMODE(patch.path.stat().st_mode))
    checks = [_check(heal, Verdict.PASSED, str(heal)) for heal in done]
    checks += [
        _check(heal, Verdict.FAILED, f"{heal}\n  Mend it by hand: {why}.", advisory=not options.apply)
        for heal, why in left
    ]
    checks = checks or [Check("heal", Verdict.PASSED, "No test rests on a healed selector.")]
    report = Report((LayerResult.of("heal", checks, extra={"patch": diff, "applied": options.apply}),))
    write_for_machines(report, options)
    print("" if options.json else diff, end="", flush=True)
    lines = [check.message for check in checks]
    lines += [f"{shown(patch.path)}: {note}" for patch in patches.values() for note in patch.notes]
    if done:
        ending = "Run the tests again." if options.apply else '"tiercel heal --apply" writes the patch.'
        lines.append(
            f"{count(len(done), 'selector')} {'changed' if options.apply else 'to change'}. {ending}"
        )
    print("\n".join(lines), file=sys.stderr)
    return report.exit_code


def _check(heal: "Heal", verdict: Verdict, message: str, *, advisory: bool = False) -> Check:
    pictures = (heal.picture,) if heal.picture else ()
    return Check(f"{heal.file}:{heal.line}", verdict, message, advisory, pictures, extra=heal.for_report())
