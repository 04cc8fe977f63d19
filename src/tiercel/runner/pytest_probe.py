"""Gets `plugin/probe` into a layer's pytest, whichever environment that runs in."""

import os
import re
from pathlib import Path

from tiercel.config.tables import Layer

_SOURCE = Path(__file__).parent.parent / "plugin" / "probe"
_MODULE = "tiercel_probe"


def runs_pytest(layer: Layer) -> bool:
    """Whether the layer's own command names pytest."""
    line = layer.run if isinstance(layer.run, str) else " ".join(layer.run or ())
    return layer.pytest is not None or bool(re.search(r"(?<![\w.-])py\.?test(?:\.exe)?(?![\w./-])", line))


def offer(folder: Path, env: dict[str, str]) -> None:
    """As an entry point: unlike `-p`, that breaks nothing where a command sets its own PYTHONPATH."""
    (folder / _MODULE).mkdir(parents=True)
    for source in _SOURCE.glob("*.py"):
        (folder / _MODULE / source.name).write_bytes(source.read_bytes())
    (info := folder / f"{_MODULE}-0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tiercel-probe\nVersion: 0\n")
    (info / "entry_points.txt").write_text(f"[pytest11]\ntiercel-probe = {_MODULE}\n")
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(folder)]))
