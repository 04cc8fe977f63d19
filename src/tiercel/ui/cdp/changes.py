"""What one test has changed in the browser, and how to undo it."""

from pathlib import Path

from msgspec import Struct

from tiercel.ui.backend.browser import FileInput
from tiercel.ui.backend.page import Page
from tiercel.ui.cdp import Wire
from tiercel.ui.cdp.connection import Reply
from tiercel.ui.cdp.reuse import ReuseCheck
from tiercel.ui.cdp.session import Session
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.downloads import Download

DOCUMENTS = ("page", "iframe")
EVERYTHING = (*DOCUMENTS, "worker", "service_worker")
_VIEWPORT = (1280, 720)


class Override(Struct, frozen=True):
    """A command that every session of these `kinds` must get, including those that start later."""

    method: str
    params: Wire
    kinds: tuple[str, ...] = ("page",)
    undo: "Override | None" = None
    """Without one, the window is not reused."""

    def apply(self, session: Session, key: str) -> Reply | None:
        """Send it, if it is for this kind of session. It replaces an init script with the same key."""
        if session.is_detached or session.kind not in self.kinds:
            return None
        if earlier := session.scripts.pop(key, None):
            session.send("Page.removeScriptToEvaluateOnNewDocument", {"identifier": earlier})

        def note(result: Wire) -> None:
            if "identifier" in result:
                session.scripts[key] = result["identifier"]

        return session.send(self.method, self.params, note)


def viewport(width: int, height: int) -> Override:
    """Sets the size of the viewport and the screen."""
    size = {"width": width, "height": height, "screenWidth": width, "screenHeight": height}
    return Override("Emulation.setDeviceMetricsOverride", {**size, "deviceScaleFactor": 1, "mobile": False})


def media(
    scheme: str | None, motion: str | None = None, type: str | None = None, old: Override | None = None
) -> Override:
    """Sets the media features that are given, and keeps the rest of `old`."""
    before: Wire = old.params if old else {"features": [], "media": ""}
    features = {one["name"]: one["value"] for one in before["features"]}
    given = {"prefers-color-scheme": scheme, "prefers-reduced-motion": motion}
    features |= {name: value for name, value in given.items() if value}
    listed = [{"name": name, "value": value} for name, value in features.items()]
    params = {"media": type or before["media"], "features": listed}
    return Override("Emulation.setEmulatedMedia", params, DOCUMENTS)


class Changes:
    """The part of a test's state that is specific to this back end. It outlasts a reconnection."""

    def __init__(self, test: CurrentTest, *, launched: bool) -> None:
        self.test = test
        self.overrides: dict[str, Override] = {}
        self.changed: set[str] = set()
        """The keys of the overrides that the test itself has set."""
        self.sent_raw_commands = False
        self.reuse = ReuseCheck(test.origins)
        self.popups: list[Page] = []
        self.popup_has_url = False
        """Whether the latest popup was opened with a URL, rather than blank."""
        self.file_inputs: list[FileInput | None] = []
        self.downloads: list[Download] = []
        self.download_folder: Path | None = None
        # A launched browser never depends on the machine's screen or theme.
        if test.settings.viewport or launched:
            self.overrides["viewport"] = viewport(*test.settings.viewport or _VIEWPORT)
        if test.settings.color_scheme or launched:
            self.overrides["media"] = media(test.settings.color_scheme or "light")

    def undos(self) -> dict[str, Override] | None:
        """The commands that undo the test's overrides, or None if one of them cannot be undone."""
        undos = {key: undo for key in self.changed if (undo := self.overrides[key].undo)}
        return undos if len(undos) == len(self.changed) else None
