"""Files that a page downloads."""

import shutil
from pathlib import Path
from typing import Any

from tiercel.core.errors import Unproven
from tiercel.core.files import Replacement

__tracebackhide__ = True


class Download:
    """A downloaded file. It is deleted when the test ends."""

    def __init__(self, url: str, name: str, file: Path) -> None:
        self.url = url
        self.name = self.suggested_filename = name
        self.succeeded: bool | None = None
        """None while it is in progress."""
        self._file = file
        self._page: Any = None

    def __repr__(self) -> str:
        return f"<download {self.name}>"

    def path(self) -> Path:
        """The path of the temporary file."""
        if not self._file.exists():
            raise Unproven(f'Cannot read "{self.name}": this target saved it on another machine.')
        return self._file

    def read_bytes(self) -> bytes:
        """The file's contents."""
        return self.path().read_bytes()

    def save_as(self, path: str | Path) -> None:
        """Copy the file to a path that outlasts the test."""
        with Replacement() as files, self.path().open("rb") as source, files.open(Path(path)) as file:
            shutil.copyfileobj(source, file)
