"""A page's frames and their documents, as the protocol's events tell of them. There is no I/O here."""

from collections import deque
from typing import ClassVar

from tiercel.ui.connection import Wire
from tiercel.ui.sources import WORLD

LOAD_STATES = {
    "commit": "commit",
    "domcontentloaded": "DOMContentLoaded",
    "load": "load",
    "networkidle": "networkIdle",
}


class Context:
    """One world of one document."""

    def __init__(self, session: str, description: Wire) -> None:
        self.session = session
        self.id: int = description["id"]
        self.unique: str = description["uniqueId"]
        """Unlike `id`, never reused by the next process."""
        self.origin: str = description["origin"]
        self.searched = False
        """Whether it was searched for closed shadow roots that no hook saw."""
        self.painted = False


class Frame:
    def __init__(self, id: str) -> None:
        self.id = id
        self.url = ""
        self.is_error_page = False
        """The browser shows its own page, since it could not load `url`."""
        self.loaders: deque[str] = deque(maxlen=32)
        """The latest documents, by the ids of their loads."""
        self.documents = 0
        self.reached: set[str] = set()
        self.moves = 0
        """Counts navigations, within the document too."""
        self.requested = False
        """The page has asked to navigate. Nothing may come of it."""
        self.leaving = False
        """That navigation is under way."""
        self.own: Context | None = None
        self.isolated: Context | None = None
        self.worlds: dict[int, Context] = {}
        """Those with our name. Some are empty namesakes, so `isolated` is the one that reports in."""
        self.predates_us = False

    @property
    def is_blank(self) -> bool:
        return self.url in ("", ":", "about:blank")

    def begin(self, loader: str) -> None:
        if not self.loaders or self.loaders[-1] != loader:
            self.loaders.append(loader)
            self.documents += 1
            self.reached = {"commit"}

    def stay(self) -> None:
        self.requested = self.leaving = False


class FrameTree:
    def __init__(self, main: str) -> None:
        self.main = Frame(main)
        self._frames = {main: self.main}

    def __getitem__(self, id: str) -> Frame:
        return self._frames.get(id) or self._frames.setdefault(id, Frame(id))

    def all(self) -> list[Frame]:
        return list(self._frames.values())

    def find(self, session: str, context: int) -> Frame | None:
        for frame in self.all():
            if frame.own and (frame.own.session, frame.own.id) == (session, context):
                return frame
        return None

    def describe(self, tree: Wire) -> None:
        frame = self._arrived(tree["frame"])
        frame.predates_us = not frame.is_blank
        for child in tree.get("childFrames", ()):
            self.describe(child)

    def forget_contexts(self, session: str, params: Wire) -> None:
        """Forget the one that `params` names, or all of the session's."""
        only = params.get("executionContextId")
        for frame in self.all():
            if frame.own and frame.own.session == session and only in (None, frame.own.id):
                frame.own = None
            if frame.isolated and frame.isolated.session == session and only in (None, frame.isolated.id):
                frame.isolated = None
            frame.worlds = {
                id: world
                for id, world in frame.worlds.items()
                if world.session != session or only not in (None, id)
            }

    def world_reported(self, session: str, context: int) -> None:
        for frame in self.all():
            if (world := frame.worlds.get(context)) and world.session == session:
                frame.isolated = world

    def _context_created(self, session: str, params: Wire) -> None:
        description = params["context"]
        about = description.get("auxData", {})
        if "frameId" in about and about.get("isDefault"):
            self[about["frameId"]].own = Context(session, description)
        elif "frameId" in about and description["name"] == WORLD:
            self[about["frameId"]].worlds[description["id"]] = Context(session, description)

    def _arrived(self, described: Wire) -> Frame:
        frame = self[described["id"]]
        frame.url = described.get("unreachableUrl") or described["url"] + described.get("urlFragment", "")
        frame.is_error_page = bool(described.get("unreachableUrl"))
        frame.begin(described["loaderId"])
        return frame

    def _navigated(self, _: str, params: Wire) -> None:
        frame = self._arrived(params["frame"])
        frame.moves += 1
        frame.predates_us = False
        frame.stay()
        if params.get("type") == "BackForwardCacheRestore":
            frame.reached.update(LOAD_STATES.values())

    def _navigated_within(self, _: str, params: Wire) -> None:
        frame = self[params["frameId"]]
        frame.url = params["url"]
        frame.moves += 1
        if not frame.leaving or params.get("navigationType") != "historyApi":
            frame.stay()

    def _lifecycle(self, _: str, params: Wire) -> None:
        frame = self[params["frameId"]]
        if params["name"] == "init":
            frame.begin(params["loaderId"])
        elif params["loaderId"] in list(frame.loaders)[-1:]:
            frame.reached.add(params["name"])

    def _requested(self, _: str, params: Wire) -> None:
        if params.get("disposition") == "currentTab" and params["url"].startswith(("http", "file:")):
            self[params["frameId"]].requested = True

    def _started(self, _: str, params: Wire) -> None:
        frame = self[params["frameId"]]
        frame.leaving = frame.requested

    def _stopped(self, _: str, params: Wire) -> None:
        if frame := self._frames.get(params["frameId"]):
            frame.reached.update(("DOMContentLoaded", "load"))
            if frame.leaving:
                frame.stay()

    def _detached(self, _: str, params: Wire) -> None:
        if params.get("reason") != "swap" and (frame := self._frames.pop(params["frameId"], None)):
            frame.own = frame.isolated = None
            frame.reached.update(LOAD_STATES.values())
            frame.stay()

    EVENTS: ClassVar = {
        "Page.frameDetached": _detached,
        "Page.frameNavigated": _navigated,
        "Page.frameRequestedNavigation": _requested,
        "Page.frameStartedLoading": _started,
        "Page.frameStartedNavigating": _started,
        "Page.frameStoppedLoading": _stopped,
        "Page.lifecycleEvent": _lifecycle,
        "Page.navigatedWithinDocument": _navigated_within,
        "Runtime.executionContextCreated": _context_created,
        "Runtime.executionContextDestroyed": forget_contexts,
        "Runtime.executionContextsCleared": forget_contexts,
    }
