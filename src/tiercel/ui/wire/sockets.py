"""A page's WebSockets. Chromium's protocol grew out of WebKit's, and they still report these alike."""

import base64

from tiercel.ui.backend.page import Page
from tiercel.ui.state.sockets import WebSocket
from tiercel.ui.wire import Wire

_FRAMES = {"webSocketFrameSent": "framesent", "webSocketFrameReceived": "framereceived"}


def record_socket(page: Page, id: str, event: str, params: Wire) -> None:
    """Apply one event about the socket that has this id."""
    test = page.test
    if event == "webSocketCreated":
        test.routes.sockets.open[id] = WebSocket(params["url"], test.listeners, page)
        test.routes.sockets.open[id]._announce()
    elif not (socket := test.routes.sockets.open.get(id)):
        return
    elif event in _FRAMES and params["response"]["opcode"] in (1, 2):  # text or bytes, not control
        data, is_text = params["response"]["payloadData"], params["response"]["opcode"] == 1
        socket._emit(_FRAMES[event], data if is_text else base64.b64decode(data))
    elif event == "webSocketFrameError":
        socket._emit("socketerror", params["errorMessage"])
    elif event == "webSocketClosed":
        del test.routes.sockets.open[id]
        socket._emit("close", socket)
