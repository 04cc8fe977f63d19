"""Show or apply the patch that updates healed selectors in your tests.

It covers each test whose latest run finished and used a healed selector.
The patch goes to stdout, and the rest to stderr.
It exits 1 only if --apply leaves a selector that must be fixed by hand.

example:
  tiercel heal
  tiercel heal --apply
"""

import argparse
import sys
from typing import TYPE_CHECKING

from tiercel.commands.output import add_report_options, write_for_machines
from tiercel.config import Config, load_or_default
from tiercel.core.errors import UsageError
from tiercel.core.files import Replacement, shown
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count, has_patch

if TYPE_CHECKING:
    from tiercel.ui.healing.heals import Heal
    from tiercel.ui.healing.patching import Patch


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.add_argument("--apply", action="store_true", help="write the patch to the tests")
    add_report_options(parser)


def _latest(config: Config) -> dict[str, list["Heal"]]:
    """What pytest noted here, and what a later run's report has: a layer may have run on another host."""
    from tiercel.report import json_report
    from tiercel.ui.healing import heals

    root = config.root
    tests, noted = heals.read(root), heals.path(root)
    report = json_report.latest_of_layers(root)
    if report and not (noted.exists() and noted.stat().st_mtime > report.stat().st_mtime):
        for layer in json_report.read(report).layers:
            is_remote = layer.name in config.layers and config.layers[layer.name].host
            for check in layer.checks if not layer.cached else ():
                # Prefer pytest's own record: a report is masked even where a password is a common word.
                if (
                    has_patch(check)
                    and (found := heals.HEALS.of(check))
                    and (is_remote or check.id not in tests)
                ):
                    tests[check.id] = found
    return tests


def main(options: argparse.Namespace) -> int:
    """Run `tiercel heal`, and return its exit code."""
    from tiercel.ui.healing.heals import PATCH
    from tiercel.ui.healing.patching import patch_for

    config = load_or_default()
    by_file: dict[str, dict[tuple[int, str, str], Heal]] = {}
    for heal in (heal for found in _latest(config).values() for heal in found):
        by_file.setdefault(heal.file, {})[heal.line, heal.old, heal.new] = heal
    patches = {
        name: patch_for(config.root, name, list(found.values())) for name, found in sorted(by_file.items())
    }
    done = [heal for patch in patches.values() for heal in patch.done]
    left = [one for patch in patches.values() for one in patch.left]
    diff = "".join(patch.diff(name) for name, patch in patches.items())
    if options.apply:
        _write([patch for patch in patches.values() if patch.done])
    checks = [_check(heal, Verdict.PASSED, str(heal)) for heal in done]
    checks += [
        _check(heal, Verdict.FAILED, f"{heal}\n  Fix it by hand: {why}.", advisory=not options.apply)
        for heal, why in left
    ]
    checks = checks or [Check("heal", Verdict.PASSED, "No test uses a healed selector.")]
    report = Report((LayerResult.of("heal", checks, extra={**PATCH.entry(diff), "applied": options.apply}),))
    write_for_machines(report, options)
    if not options.json:  # as bytes, since a patch applies only with its file's own line endings
        sys.stdout.buffer.write(diff.encode(errors="surrogateescape"))
        sys.stdout.flush()
    lines = [check.message for check in checks]
    lines += [f"{shown(patch.path)}: {note}" for patch in patches.values() for note in patch.notes]
    if done:
        ending = "Run the tests again." if options.apply else '"tiercel heal --apply" writes the patch.'
        lines.append(
            f"{count(len(done), 'selector')} {'changed' if options.apply else 'to change'}. {ending}"
        )
    print(mask("\n".join(lines)), file=sys.stderr)
    return report.exit_code


def _write(patches: list["Patch"]) -> None:
    with Replacement() as replacement:
        for patch in patches:
            with replacement.open(patch.path) as file:
                file.write(patch.after)
        for patch in patches:
            if patch.path.read_bytes() != patch.before:
                raise UsageError(f"{shown(patch.path)}: has just changed, so nothing was written. Try again.")


def _check(heal: "Heal", verdict: Verdict, message: str, *, advisory: bool = False) -> Check:
    pictures = (heal.picture,) if heal.picture else ()
    return Check(f"{heal.file}:{heal.line}", verdict, message, advisory, pictures, extra=heal.for_report())
