"""Files for a page's file inputs and drop zones."""

import base64
import mimetypes
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.javascript import bundle
from tiercel.process import scratch
from tiercel.ui.automation.actions import deliver
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.errors import UiError
from tiercel.ui.js import bundles
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True

File = str | Path | Mapping[str, Any]
"""A path, or {"name": ..., "buffer": bytes}, which may also have a "mimeType"."""
Files = File | Sequence[File]


def synthetic(name: str) -> str:
    """The source of a function of `js/synthetic.js`, which takes an element first."""
    return f"(...values) => {{ {bundle(bundles.FOLDER / 'synthetic.js')}\nreturn {name}(...values) }}"


def listed_files(files: Files) -> list[File]:
    """One file or several, as a list."""
    return [files] if isinstance(files, str | os.PathLike | Mapping) else list(files)


def _existing(file: str | Path) -> str:
    if not os.path.exists(file):
        raise UsageError(f"There is no file {os.path.abspath(file)} to upload.")
    return os.path.abspath(file)


def payloads(files: Files) -> list[dict[str, str]]:
    """The files with their content, for a script."""

    def payload(file: File) -> dict[str, str]:
        if not isinstance(file, Mapping):
            file = {"name": Path(file).name, "buffer": Path(_existing(file)).read_bytes()}
        type = file.get("mimeType") or mimetypes.guess_type(file["name"])[0] or "application/octet-stream"
        return {"name": file["name"], "type": type, "content": base64.b64encode(file["buffer"]).decode()}

    return [*map(payload, listed_files(files))]


class FileChooser:
    """A file dialog that the page has opened."""

    def __init__(self, input: FileInput) -> None:
        self._input = input

    def is_multiple(self) -> bool:
        """Whether it accepts more than one file."""
        return self._input.multiple

    def set_files(self, files: Files) -> None:
        """Select files, or one folder. An empty list clears the selection."""
        given, page, element = listed_files(files), self._input.page, self._input.element

        def run(name: str, *values: object) -> Pending:
            return element.run(
                f"function (...values) {{ return ({synthetic(name)})(this, ...values) }}", *values
            )

        if len(given) > 1 and not self.is_multiple():
            raise UiError(f"The file input takes one file, not {len(given)}.")
        if any(isinstance(one, Mapping) and one.get("mimeType") for one in given):
            replies = [run("choose", payloads(given))]  # a file on disk gets its type from its name
        elif any(map(os.path.isdir, paths := [*map(self._path, given)])):
            if len(paths) > 1 or not page.finish(run("takesFolder")).value():
                raise UiError("A folder must be uploaded on its own, to an input that has webkitdirectory.")
            if not (readable := element.readable(paths)):
                raise Unproven(f"The browser cannot read {paths[0]}. Upload a folder that it can see.")
            replies = [run("folderRead"), element.set_files(readable)]
        elif (readable := paths and element.readable(paths)) is None:  # it may be on another machine
            replies = [run("choose", payloads(given))]
        else:
            replies = [element.set_files(readable)]
        deliver(page, lambda: replies)
        if error := replies[-1].error:
            raise error

    def _path(self, file: File) -> str:
        if isinstance(file, Mapping):
            self._input.page.test.cleanups.callback(scratch.remove, folder := scratch.new_folder())
            (path := folder / Path(file["name"]).name).write_bytes(file["buffer"])
            return str(path)
        return _existing(file)
