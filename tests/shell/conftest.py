import shutil
import subprocess

import pytest

SHELLS = {"dash": ["dash"], "bash": ["bash", "--posix"], "ash": ["busybox", "ash"]}


class Sh:
    """One of the programs that /bin/sh may be, in an empty folder."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def run(self, line, **variables):
        return subprocess.run(
            [*SHELLS[self.name], "-c", line, "sh"],
            cwd=self.folder,
            env={"PATH": "/usr/bin:/bin", "HOME": str(self.folder), "LC_ALL": "C.UTF-8", **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=30,
        )


@pytest.fixture(scope="module", params=SHELLS)
def sh(request, tmp_path_factory):
    if not shutil.which(SHELLS[request.param][0]):
        pytest.skip(f"{request.param} is not installed")
    return Sh(request.param, tmp_path_factory.mktemp(request.param))
