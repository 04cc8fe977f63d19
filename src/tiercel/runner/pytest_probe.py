"""Gets `plugin/probe` into a layer's pytest, whichever environment that runs in."""

import os
import re
from pathlib import Path

from tiercel.config.tables import Layer

_PLUGIN = Path(__file__).parent.parent / "plugin"
_MODULE = "tiercel_probe"


def runs_pytest(layer: Layer) -> bool:
    """Whether the layer's own command names pytest."""
    line = layer.run if isinstance(layer.run, str) else " ".join(layer.run or ())
    return layer.pytest is not None or bool(re.search(r"(?<![\w.-])py\.?test(?:\.exe)?(?![\w./-])", line))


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
