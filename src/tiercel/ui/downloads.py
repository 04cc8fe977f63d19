"""Files that a page downloads."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from tiercel.core.errors import Unproven
from tiercel.core.files import Replacement
from tiercel.process import scratch
from tiercel.ui.connection import Wire
from tiercel.ui.errors import CdpError

if TYPE_CHECKING:
    from tiercel.ui.browser import Browser

__tracebackhide__ = True


class Download:
    """Its file lasts until the end of the test."""

    def __init__(self, url: str, name: str, file: Path) -> None:
        self.url = url
        self.name = self.suggested_filename = name
        self.state = "inProgress"
        self._file = file

    def __repr__(self) -> str:
        return f"<download {self.name}>"

    def path(self) -> Path:
        if not self._file.exists():
            raise Unproven(
                f'This target cannot hand over "{self.name}": it saved the file on another machine.'
            )
        return self._file

    def read_bytes(self) -> bytes:
        return self.path().read_bytes()

    def save_as(self, path: str | Path) -> None:
        with (
            Replacement() as replacement,
            self.path().open("rb") as source,
            replacement.open(Path(path)) as file,
        ):
            shutil.copyfileobj(source, file)


class Downloads:
    def __init__(self) -> None:
        self.started: dict[str, Download] = {}
        self._folder: Path | None = None

    def allow(self, browser: "Browser") -> None:
        if self._folder:
            return
        folder = scratch.new_folder()
        browser.visit.endings.callback(scratch.remove, folder)
        behavior = {"behavior": "allowAndName", "downloadPath": str(folder), "eventsEnabled": True}
        try:
            browser.connection.call("Browser.setDownloadBehavior", {**behavior, **browser.in_context})
        except CdpError as error:
            raise Unproven(
                f"This target cannot hand over downloads ({error}). Check the file where the app saves it."
            ) from None
        self._folder = folder
        browser.visit.footprint.spoil("it expected a download")
        if not browser.launched:
            browser.visit.endings.callback(
                browser.connection.send, "Browser.setDownloadBehavior", {"behavior": "default"}
            )

    def handle(self, browser: "Browser", method: str, params: Wire) -> None:
        guid = params["guid"]
        if method == "Browser.downloadWillBegin":
            browser.visit.footprint.spoil("there was a download")
            if self._folder:
                self.started[guid] = Download(params["url"], params["suggestedFilename"], self._folder / guid)
        elif guid in self.started:
            self.started[guid].state = params["state"]
