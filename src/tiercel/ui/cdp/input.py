"""Mouse, keyboard, touch and input method events."""

from functools import partial

from tiercel.process import platform
from tiercel.ui.backend.input import Button, Input, Sent
from tiercel.ui.backend.keys import Key
from tiercel.ui.cdp.session import Session

MARK = 1
"""The `twist` of a guarded press in a launched browser. A real mouse has none."""
_BUTTONS = {"left": 1, "right": 2, "middle": 4}
_MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
# On macOS these shortcuts belong to the menu bar, which synthetic keys never reach.
_META_COMMANDS = {"KeyA": "selectAll", "KeyC": "copy", "KeyV": "paste", "KeyX": "cut", "KeyZ": "undo"}


class CdpInput(Input):
    """The input of one page."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.page)
        self._session = session

    def _modifiers(self) -> int:
        return sum(_MODIFIERS.get(name, 0) for name in set(self.keys))

    def _send(self, method: str, **params: object) -> Sent:
        reply = self._session.send(method, params)
        reply.is_input = True
        return [reply]

    def tap(self, x: float, y: float) -> Sent:
        touch = partial(self._send, "Input.dispatchTouchEvent", modifiers=self._modifiers())
        return touch(type="touchStart", touchPoints=[{"x": x, "y": y}]) + touch(
            type="touchEnd", touchPoints=[]
        )

    def _mouse(self, type: str, button: str, **more: object) -> Sent:
        (x, y), buttons = self.position, sum(_BUTTONS[name] for name in set(self.buttons))
        more |= {"buttons": buttons, "modifiers": self._modifiers(), "force": 0.5 if buttons else 0}
        return self._send("Input.dispatchMouseEvent", type=type, x=x, y=y, button=button, **more)

    def move(self, x: float, y: float) -> Sent:
        self.position = x, y
        return self._mouse("mouseMoved", self.buttons[-1] if self.buttons else "none")

    def wheel(self, delta_x: float, delta_y: float) -> Sent:
        return self._mouse("mouseWheel", "none", deltaX=delta_x, deltaY=delta_y)

    def _send_button(self, button: Button, count: int, *, down: bool) -> Sent:
        twist = MARK if down and self.guarded and self._session.page.launched else 0
        return self._mouse("mousePressed" if down else "mouseReleased", button, clickCount=count, twist=twist)

    def _key(self, type: str, key: Key, **more: object) -> Sent:
        more |= {"windowsVirtualKeyCode": key.number, "modifiers": self._modifiers()}
        more |= {"location": key.location, "isKeypad": key.location == 3}
        return self._send("Input.dispatchKeyEvent", type=type, key=key.key, code=key.code, **more)

    def _send_key(self, key: Key, *, down: bool, repeated: bool = False) -> Sent:
        if not down:
            return self._key("keyUp", key)
        held = self._modifiers()
        if held & ~_MODIFIERS["Shift"] or not key.text:
            command = _META_COMMANDS.get(key.code) if held == _MODIFIERS["Meta"] else None
            menu = [command] if command and platform.MACOS else []
            return self._key("rawKeyDown", key, autoRepeat=repeated, commands=menu)
        return self._key("keyDown", key, text=key.text, unmodifiedText=key.text, autoRepeat=repeated)

    def insert(self, text: str) -> Sent:
        self.composing = None
        return self._send("Input.insertText", text=text)

    def _set_composition(self, text: str) -> Sent:
        self.composing, end = text or None, len(text.encode("utf-16-le")) // 2
        return self._send("Input.imeSetComposition", text=text, selectionStart=end, selectionEnd=end)

    def _send_to_input_method(self, key: Key, *, down: bool) -> Sent:
        return self._key("rawKeyDown" if down else "keyUp", key)
