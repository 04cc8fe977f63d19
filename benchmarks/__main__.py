"""Runs every benchmark, or those named, and prints one table: python -m benchmarks [NAME...]"""

import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "__main__" in path.read_text()
)
print("| Case | Tiercel | Peer | Result | Target |\n|---|---|---|---|---|", flush=True)
sys.exit(
    max([subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0 for name in names])
)
