"""Files for a page's file inputs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.process import scratch
from tiercel.ui.actions import deliver
from tiercel.ui.errors import UiError
from tiercel.ui.page import Page

__tracebackhide__ = True

File = str | Path | Mapping[str, Any]
"""A path, or {"name": ..., "buffer": bytes}."""
Files = File | Sequence[File]

_CLEAR = """function () {
  this.value = "";
  for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
}"""


class FileChooser:
    def __init__(self, page: Page, session: str, node: int, multiple: bool) -> None:
        self._page, self._session, self._node = page, session, node
        self._multiple = multiple

    def is_multiple(self) -> bool:
        return self._multiple

    def set_files(self, files: Files) -> None:
        page, node = self._page, {"backendNodeId": self._node}
        paths = [self._path(one) for one in ([files] if isinstance(files, str | Path | Mapping) else files)]
        if len(paths) > 1 and not self._multiple:
            raise UiError(f"The file input takes one file, not {len(paths)}.")
        if paths:
            method, params = "DOM.setFileInputFiles", {**node, "files": paths}
        else:  # the protocol ignores an empty list
            element = page.call("DOM.resolveNode", node, self._session)["object"]["objectId"]
            method, params = "Runtime.callFunctionOn", {"objectId": element, "functionDeclaration": _CLEAR}
        reply = page.send(method, params, self._session)
        deliver(page, lambda: [reply])
        reply.get()

    def _path(self, file: File) -> str:
        if isinstance(file, Mapping):
            folder = scratch.new_folder()
            self._page.visit.endings.callback(scratch.remove, folder)
            path = folder / Path(file["name"]).name
            path.write_bytes(file["buffer"])
            return str(path)
        if not os.path.exists(file):
            raise UsageError(f"There is no file {os.path.abspath(file)} to upload.")
        return os.path.abspath(file)
