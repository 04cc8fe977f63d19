"""Gives tests under Wine the programs that Git for Windows would: each .exe runs its Linux namesake."""

import os
import subprocess
from pathlib import Path

from devtools import peers

_HERE = Path(__file__).parent
_NAMES = (
    "bash busybox cat chmod cp dash date env false find git grep head ls make mv perl printenv printf rm seq "
    "sh sleep tail tee test touch tr true wc xargs yes"
)


def installation() -> Path:
    """The folder to put on PATH."""
    sources = [(_HERE / name).read_text() for name in ("bridge.c", "relay.sh")]

    def install(folder: Path) -> None:
        (relay := folder / "relay.sh").write_text(sources[1])
        bridge = folder / "bridge.exe"
        options = ["-municode", "-s", f'-DRELAY="{relay}"', "-o", bridge, _HERE / "bridge.c", "-lws2_32"]
        subprocess.run(["x86_64-w64-mingw32-gcc", *options], check=True)
        for name in _NAMES.split():
            os.link(bridge, folder / f"{name}.exe")

    return peers.installed("wine-linux-programs", (_NAMES, sources), install)
