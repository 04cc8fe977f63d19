"""Files for a page's file inputs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.process import scratch
from tiercel.ui.automation.actions import deliver
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.errors import UiError

__tracebackhide__ = True

File = str | Path | Mapping[str, Any]
"""A path, or {"name": ..., "buffer": bytes}."""
Files = File | Sequence[File]


class FileChooser:
    """A file dialog that the page has opened."""

    def __init__(self, input: FileInput) -> None:
        self._input = input

    def is_multiple(self) -> bool:
        """Whether it accepts more than one file."""
        return self._input.multiple

    def set_files(self, files: Files) -> None:
        """Select files, as paths or as {"name": ..., "buffer": ...}. An empty list clears the selection."""
        paths = [self._path(one) for one in ([files] if isinstance(files, str | Path | Mapping) else files)]
        if len(paths) > 1 and not self.is_multiple():
            raise UiError(f"The file input takes one file, not {len(paths)}.")
        reply = self._input.element.set_files(paths)
        deliver(self._input.page, lambda: [reply])
        if reply.error:
            raise reply.error

    def _path(self, file: File) -> str:
        if isinstance(file, Mapping):
            self._input.page.test.cleanups.callback(scratch.remove, folder := scratch.new_folder())
            (path := folder / Path(file["name"]).name).write_bytes(file["buffer"])
            return str(path)
        if not os.path.exists(file):
            raise UsageError(f"There is no file {os.path.abspath(file)} to upload.")
        return os.path.abspath(file)
