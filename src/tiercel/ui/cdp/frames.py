"""Keeps a page's frames up to date from the protocol's events. There is no I/O here."""

from tiercel.ui.backend.frames import LOAD_STATES, FrameTree
from tiercel.ui.cdp.documents import CdpFrame, CdpWorld
from tiercel.ui.cdp.session import Session
from tiercel.ui.wire import Wire

WORLD = "tiercel"


class CdpFrames(FrameTree[CdpFrame]):
    """The frames of one page, in all of its processes."""

    def __getitem__(self, id: str) -> CdpFrame:
        frame = self._frames.get(id) or self._frames.setdefault(id, CdpFrame(id))
        frame.page = self.main.page
        return frame

    def own_world(self, session: Session, id: int) -> CdpWorld | None:
        """The page's own world with this id, if there is one."""
        return next((one.own for one in self if one.own and one.own.is_among(session, id)), None)

    def holder(self, session: Session, id: int) -> CdpFrame | None:
        """The frame whose isolated world has this id, if there is one."""
        return next((one for one in self if one.isolated and one.isolated.is_among(session, id)), None)

    def describe(self, tree: Wire) -> None:
        """Record the frames that existed before we attached."""
        frame = self._arrived(tree["frame"])
        frame.predates_us = not frame.is_blank
        for child in tree.get("childFrames", ()):
            self.describe(child)

    def forget_worlds(self, session: Session, only: int | None = None) -> None:
        """Forget one of the session's worlds, or all of them."""

        def kept(world: CdpWorld | None) -> CdpWorld | None:
            return None if world and world.is_among(session, only) else world

        for frame in self:
            frame.own, frame.isolated = kept(frame.own), kept(frame.isolated)
            frame.worlds = [*filter(kept, frame.worlds)]

    def world_reported(self, session: Session, id: int) -> None:
        """Record that our script is running in this isolated world."""
        for frame in self:
            for world in frame.worlds:
                if world.is_among(session, id):
                    frame.isolated = world

    def handle(self, session: Session, method: str, params: Wire) -> None:
        """Apply one event."""
        self.main.page = session.page
        if method == "Runtime.executionContextCreated":
            context = params["context"]
            about = context.get("auxData", {})
            if "frameId" in about and about.get("isDefault"):
                self[about["frameId"]].own = CdpWorld(session, context, self.__getitem__)
            elif "frameId" in about and context["name"] == WORLD:
                self[about["frameId"]].worlds.append(CdpWorld(session, context, self.__getitem__))
        elif method in ("Runtime.executionContextDestroyed", "Runtime.executionContextsCleared"):
            self.forget_worlds(session, params.get("executionContextId"))
        elif handler := _HANDLERS.get(method):
            handler(self, params)

    def _arrived(self, described: Wire) -> CdpFrame:
        frame = self[described["id"]]
        frame.url = described.get("unreachableUrl") or described["url"] + described.get("urlFragment", "")
        frame.is_error_page = bool(described.get("unreachableUrl"))
        frame.name = described.get("name", "")
        frame.parent = self._frames.get(described.get("parentId", "")) or frame.parent
        frame.begin(described["loaderId"])
        return frame

    def _attached(self, params: Wire) -> None:
        self[params["frameId"]].parent = self[params["parentFrameId"]]

    def _navigated(self, params: Wire) -> None:
        frame = self._arrived(params["frame"])
        frame.moves += 1
        frame.predates_us = False
        frame.stay()
        if params.get("type") == "BackForwardCacheRestore":
            frame.reached.update(LOAD_STATES)
        else:
            self.remove_children(frame)

    def _navigated_within(self, params: Wire) -> None:
        frame = self[params["frameId"]]
        frame.url = params["url"]
        frame.moves += 1
        if not frame.leaving or params.get("navigationType") != "historyApi":
            frame.stay()

    def _lifecycle(self, params: Wire) -> None:
        frame, name = self[params["frameId"]], params["name"].lower()
        if name == "init":
            frame.begin(params["loaderId"])
        elif name in LOAD_STATES and params["loaderId"] in list(frame.loaders)[-1:]:
            frame.reached.add(name)

    def _requested(self, params: Wire) -> None:
        if params.get("disposition") == "currentTab" and params["url"].startswith(("http", "file:")):
            self[params["frameId"]].requested = True

    def _started(self, params: Wire) -> None:
        frame = self[params["frameId"]]
        frame.leaving = frame.requested

    def _stopped(self, params: Wire) -> None:
        if frame := self._frames.get(params["frameId"]):
            frame.reached.update(("domcontentloaded", "load"))
            if frame.leaving:
                frame.stay()

    def _detached(self, params: Wire) -> None:
        if params.get("reason") != "swap" and (frame := self._frames.get(params["frameId"])):
            self.remove(frame)


_HANDLERS = {
    "Page.frameAttached": CdpFrames._attached,
    "Page.frameDetached": CdpFrames._detached,
    "Page.frameNavigated": CdpFrames._navigated,
    "Page.frameRequestedNavigation": CdpFrames._requested,
    "Page.frameStartedLoading": CdpFrames._started,
    "Page.frameStartedNavigating": CdpFrames._started,
    "Page.frameStoppedLoading": CdpFrames._stopped,
    "Page.lifecycleEvent": CdpFrames._lifecycle,
    "Page.navigatedWithinDocument": CdpFrames._navigated_within,
}
