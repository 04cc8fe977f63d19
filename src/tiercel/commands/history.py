"""Import the results of other runs, such as CI's, into this project's history.

A file is a --json report, a history.db, a failures.jsonl or JUnit XML. Duplicates are ignored.

example:
  tiercel history import ci-reports/*.json
"""

import argparse
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tiercel import config as configuration
from tiercel.commands.options import expanded, subcommands
from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.core.verdicts import count
from tiercel.project.evidence import open_store
from tiercel.report import json_report
from tiercel.runner.history import importing
from tiercel.runner.history.store import History


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel history`."""
    add_command = subcommands(parser)
    action = add_command("import", _import, "import the results in these files", __doc__)
    action.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="ending in .json, .db, .jsonl or .xml"
    )
    action.add_argument(
        "--layer", default="imported", metavar="NAME", help="for JUnit: the layer that its tests belong to"
    )
    action.add_argument("--inputs", metavar="ID", help="for JUnit: what the tests ran on, such as the commit")


def _entries(path: Path, options: argparse.Namespace, notes: list[str]) -> Iterator[importing.Entry]:
    if not path.is_file():
        raise UsageError(f"{shown(path)}: is not a file.")
    match path.suffix.lower():
        case ".json":
            return importing.from_report(json_report.read(path))
        case ".jsonl" | ".ndjson":
            return importing.from_failure_log(path, notes)
        case ".xml":
            return importing.from_junit(path, options.layer, options.inputs)
        case ".db":
            return importing.from_database(path)
    raise UsageError(f"{shown(path)}: its name must end in .json, .db, .jsonl or .xml, to tell its format.")


def _import(options: argparse.Namespace) -> int:
    root = configuration.load_or_default().root
    open_store(root)
    notes: list[str] = []
    added = seen = 0
    with closing(History(root)) as history:
        for path in expanded(options.files):
            for result, identity in _entries(path, options, notes):
                seen += 1
                added += history.add(result.masked(), None, identity)
    print(*notes, f"Imported {count(added, 'run')} of a layer; {seen - added} already there.", sep="\n")
    return 0
