"""Create tiercel.toml for the Cargo, npm, Python and Go projects in this folder.

Searches three folders deep, and downloads nothing.

example:
  tiercel init && tiercel run
"""

import argparse
import os
import stat
import sys
from pathlib import Path

from tiercel.config import FILE_NAME
from tiercel.config.schema import schema_text
from tiercel.core.errors import UsageError
from tiercel.core.files import write_atomically
from tiercel.core.verdicts import ExitCode
from tiercel.process.platform.locks import locked
from tiercel.project.evidence import open_store
from tiercel.report.terminal import Screen
from tiercel.setup.detect import propose
from tiercel.setup.proposal import SCHEMA_FILE, render


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel init`."""
    parser.add_argument(
        "--force", action="store_true", help=f"replace an existing {FILE_NAME}, and keep a backup"
    )


def main(options: argparse.Namespace) -> ExitCode:
    """Run `tiercel init`, and return its exit code."""
    root = Path.cwd()
    path = root / FILE_NAME
    if (path.exists() or path.is_symlink()) and not options.force:
        raise UsageError(
            f'{FILE_NAME}: already exists, and is unchanged. "tiercel init --force" replaces it.'
        )
    proposals = propose(root)
    if not proposals:
        raise UsageError(
            "There is no Cargo.toml, go.mod, Python project, or package.json with a test script here.\n"
            f"Run this at the project's root, or write {FILE_NAME} yourself:\n\n"
            '  [layer.unit]\n  run = "your test command"'
        )
    write_atomically(open_store(root) / SCHEMA_FILE, schema_text().encode())
    text, screen = render(proposals).encode(), Screen(sys.stdout, list(proposals))
    with locked(path):
        if path.is_file() and path.read_bytes() != text:
            screen.text(f"Saved the old {FILE_NAME} as {_back_up(path).name}.")
        write_atomically(path, text)
    screen.text(f"Wrote {FILE_NAME}:")
    for name, proposal in proposals.items():
        place = f" (in {proposal.layer.cwd})" if proposal.layer.cwd else ""
        screen.text(f"  {name:{screen.name_width}}{proposal.layer.run}{place}")
    screen.text('Next: "tiercel run". If something is missing, "tiercel doctor" says how to get it.')
    return ExitCode.PASSED


def _back_up(path: Path) -> Path:
    """Copy it to the first free name, so that no earlier backup is lost."""
    backup, number = path.with_name(f"{path.name}.bak"), 1
    while os.path.lexists(backup):
        number += 1
        backup = path.with_name(f"{path.name}.bak{number}")
    write_atomically(backup, path.read_bytes(), mode=stat.S_IMODE(path.stat().st_mode))
    return backup
