"""Drives a browser or a desktop app's webview with real input events.

`from tiercel import expect` imports this file, so the public names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["CommandError", "JsError", "Locator", "Ui", "UiError", "UiTimeout", "attach", "launch"]

_HOMES = {"attach": "driver", "launch": "driver", "Locator": "api.facade", "Ui": "api.facade"}

if TYPE_CHECKING:
    from tiercel.ui.api.facade import Locator, Ui
    from tiercel.ui.driver import attach, launch
    from tiercel.ui.errors import CommandError, JsError, UiError, UiTimeout
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tiercel.ui' has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)
