"""Gets `plugin/probe` into a layer's pytest, in any environment, and reads whether all its tests ran."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

_PLUGIN = Path(__file__).parents[3] / "plugin"
_MODULE = "tiercel_probe"
_TERMS = "pytest-terms"
_BANNER = re.compile(
    r"^!{3,} ((?:_pytest\.outcomes\.Exit:|(?:[\w.]+\.|Keyboard)?Interrupt|stopping after).*) !+$",
    re.MULTILINE,
)


class Progress(msgspec.Struct, frozen=True):
    """Of one pytest process, or of all in a layer."""

    unfinished: str = ""
    """Why some of the selected tests did not run."""
    narrowed_by: str = ""
    excused: int = 0
    """How many failures of tests in quarantine were kept out of the exit code."""


def offer(folder: Path, env: dict[str, str]) -> None:
    """Copy the probe here, and put it on the path as an entry point.

    Unlike `-p`, that breaks nothing where a command sets its own PYTHONPATH.
    """
    (folder / _MODULE / "probe").mkdir(parents=True)
    (folder / _MODULE / "__init__.py").touch()
    for source in (*_PLUGIN.glob("_compat.py"), *_PLUGIN.glob("probe/*.py")):
        (folder / _MODULE / source.relative_to(_PLUGIN)).write_bytes(source.read_bytes())
    (info := folder / f"{_MODULE}-0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tiercel-probe\nVersion: 0\n")
    (info / "entry_points.txt").write_text(f"[pytest11]\ntiercel-probe = {_MODULE}.probe\n")
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(folder)]))


def set_terms(folder: Path, undeclared: Mapping[str, Sequence[str]], quarantine: Sequence[str]) -> None:
    """Tell the probe which words came from the environment, and which tests are in quarantine."""
    (folder / _TERMS).write_text(json.dumps({"undeclared": undeclared, "quarantine": quarantine}))


def read(folder: Path) -> Progress | None:
    """None if no pytest loaded the probe."""
    notes = [_decoded(path.read_bytes()) for path in sorted(folder.glob("progress-*"))]
    if not notes:
        return None
    return Progress(
        max(note.unfinished for note in notes),
        max(note.narrowed_by for note in notes),
        sum(note.excused for note in notes),
    )


def _decoded(note: bytes) -> Progress:
    try:
        return msgspec.json.decode(note, type=Progress)
    except msgspec.DecodeError:
        return Progress("pytest did not finish")


def why_stopped(output: str) -> str:
    """Without the probe, there is only the banner that pytest prints when it stops early."""
    banner = _BANNER.search(output) if "!!!" in output else None
    return f"pytest was stopped: {banner[1].removeprefix('_pytest.outcomes.Exit: ')}" if banner else ""
