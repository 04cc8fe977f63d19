import os
import re
import shutil
import subprocess
from functools import cached_property

import pytest

from tests.sh_lines import project  # noqa: F401

SHELLS = {"dash": ["dash"], "bash": ["bash", "--posix"], "ash": ["busybox", "ash"]}
# Windows writes lines for sh too, when it drives a remote host.
PATH = os.environ.get("LINUX_PROGRAMS") or os.environ["PATH"]


class Sh:
    """One of the programs that /bin/sh may be, in an empty folder."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self._program = shutil.which(SHELLS[name][0], path=PATH)
        if not self._program:
            pytest.skip(f"{name} is not installed")

    @cached_property
    def _is_bash_3(self):
        return self.run("echo $BASH_VERSION").stdout.startswith("3.")

    def can_parse(self, line):
        """macOS's bash 3.2 lacks `;&`, and in `$(...)` it misreads `case` and a here-document's quotes."""
        return not (re.search(r"(?s);&|\$\(.*(\bcase\b|it's)", line) and self._is_bash_3)

    def run(self, line, **variables):
        return subprocess.run(
            [*SHELLS[self.name], "-c", line, "sh"],
            executable=self._program,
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
    return Sh(request.param, tmp_path_factory.mktemp(request.param))
