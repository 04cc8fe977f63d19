"""The source that we send to a document. There is no I/O here."""

import json
import time
from collections.abc import Sequence
from functools import lru_cache

from tiercel.ui.js import bundles

_BUILT_INS = """
    AbortSignal Array CSS CSSStyleSheet DOMMatrix DOMRect Element Error Event HTMLElement HTMLSlotElement
    IntersectionObserver JSON Map Math MessageChannel MutationObserver Node NodeFilter Number Object
    OffscreenCanvas Promise Range RegExp SVGElement SVGGeometryElement Set ShadowRoot String URL WeakMap
    WeakRef WeakSet cancelAnimationFrame clearTimeout getComputedStyle getSelection matchMedia parent
    performance requestAnimationFrame setTimeout visualViewport
""".split()  # noqa: SIM905
_SCOPE = f"({{ {', '.join(_BUILT_INS)} }})"


@lru_cache(maxsize=8)
def installer(token: str, bridge: str, *, trace: bool, launched: bool, announces_presses: bool) -> str:
    """All of our scripts as one. With a `token`, reports go to the console and start with it."""
    world = bundles.script(
        "world/index.js", announcesPresses=announces_presses, placesCaretFirst=True, trace=trace
    )
    return "\n".join(
        (
            bundles.script("channel/index.js", token=token, builtIns=_BUILT_INS),
            f"({_SCOPE} => {{ {world}\n}})(__tiercelChannel.builtIns);",
            bundles.script("main/index.js", bridge=bridge, trace=trace, launched=launched),
        )
    )


def call(document: str, id: int, function: str, values: Sequence[object], element: int) -> str:
    """An expression that calls the function. The values are parsed as JSON, so they never become code."""
    text = json.dumps(json.dumps(values, allow_nan=False))
    rest = f"{text}, {element}, {time.time() * 1000}"
    return f"__tiercelChannel.call({json.dumps(document)}, {id}, {_SCOPE} => ({function}\n), {rest})"


def apart(source: str) -> str:
    """A script that can be joined to others, and that does not stop them if it throws."""
    return f";try {{\n{source}\n}} catch (error) {{ reportError(error) }}"
