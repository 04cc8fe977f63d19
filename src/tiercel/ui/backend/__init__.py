"""The interface between `ui` and a browser protocol: `Target`, `Browser`, `Page`, `World` and `Input`.

A back end holds only transport, input, windows, frames and the network. The interface assumes little:

- No events. Callers read state only around `Page.idle`, so a back end may poll there.
- No pipelining. A command returns a `Pending`, which may be done already, or be queued until `Page.idle`.
- No isolated worlds or preload scripts. A frame's two worlds may be one object, set up on first use.
- Abstract methods are required. An optional feature raises `Unproven`, with its name, by default.
"""

from tiercel.core.errors import Unproven


def unsupported(feature: str) -> Unproven:
    """The error for a feature that the back end lacks."""
    return Unproven(f"This target does not support {feature}.")
