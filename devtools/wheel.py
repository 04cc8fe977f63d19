"""Installs this checkout as users get it: built into a wheel, in an environment of its own.

python -m devtools.wheel FOLDER [PACKAGE...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from devtools.peers import ROOT, UV


def install(folder: Path, *packages: str, python: Path | str = sys.executable) -> Path:
    """The `bin` folder of a new environment at `folder`, with Tiercel and these packages."""
    with tempfile.TemporaryDirectory() as built:
        subprocess.run([*UV, "build", "--wheel", "--out-dir", built, ROOT], check=True)
        wheel = next(Path(built).glob("*.whl"))
        subprocess.run([*UV, "venv", "--clear", "--python", python, folder], check=True)
        subprocess.run(
            [*UV, "pip", "install", "--compile-bytecode", "-p", folder, wheel, *packages], check=True
        )
    return folder / "bin"


if __name__ == "__main__":
    print(install(Path(sys.argv[1]).absolute(), *sys.argv[2:]))
