"""Closed shadow roots that our hook never saw: those written in HTML, and those older than our connection."""

from collections.abc import Iterator

from tiercel.ui.connection import Wire
from tiercel.ui.errors import CdpError
from tiercel.ui.frames import Context, Frame
from tiercel.ui.page import Page

__tracebackhide__ = True

_GROUP = {"objectGroup": "tiercel-roots"}
_LEVELS = 40
"""The protocol cannot carry a tree of any depth, so a deep one comes in parts."""


def share_closed_roots(page: Page, frame: Frame, context: Context, seconds: float) -> None:
    def call(method: str, params: Wire) -> Wire:
        return page.finish(page.send(method, params, context.session), seconds)

    def closed_roots(start: Wire) -> Iterator[int]:
        unread = [call("DOM.describeNode", {**start, "depth": _LEVELS, "pierce": True})["node"]]
        while unread:
            node = unread.pop()
            if node.get("childNodeCount") and not node.get("children"):
                deeper = {"backendNodeId": node["backendNodeId"], "depth": _LEVELS, "pierce": True}
                node = call("DOM.describeNode", deeper)["node"]
            if node.get("shadowRootType") == "closed":
                yield node["backendNodeId"]
            roots = [root for root in node.get("shadowRoots", ()) if root["shadowRootType"] != "user-agent"]
            unread += [*node.get("children", ()), *roots]

    found = page.finish(page.run(context, "() => document", returnByValue=False, **_GROUP), seconds)
    document = {"objectId": found["result"]["objectId"]}
    try:
        # Reading the markup costs far less than reading the tree.
        markup = (
            None if frame.predates_us else call("DOM.getOuterHTML", {**document, "includeShadowDOM": True})
        )
        if not markup or 'shadowrootmode="closed"' in markup["outerHTML"]:
            for root in closed_roots(document):
                wanted = {"backendNodeId": root, "executionContextId": context.id, **_GROUP}
                keep = {"functionDeclaration": "function () { __tiercelWorld.keepRoot(this) }"}
                reference = {"objectId": call("DOM.resolveNode", wanted)["object"]["objectId"]}
                page.send("Runtime.callFunctionOn", {**keep, **reference}, context.session)
    except CdpError:  # a node went away meanwhile, so the next look searches again
        return
    finally:
        page.send("Runtime.releaseObjectGroup", _GROUP, context.session)
    context.searched, frame.predates_us = True, False
