"""Which keys of `[ui]` ask something of the browser. One that it cannot honour makes the test unproven."""

from collections.abc import Collection

from tiercel.config.ui import Ui as Settings
from tiercel.ui.backend import unsupported

_FEATURES = {
    "is_mobile": "mobile layout",
    "has_touch": "touch input",
    "device_scale_factor": "setting the device scale factor",
    "screen": "setting the screen size",
    "color_scheme": "media emulation",
    "reduced_motion": "media emulation",
    "contrast": "media emulation",
    "forced_colors": "forced colors",
    "user_agent": "setting the user agent",
    "locale": "setting the locale",
    "timezone_id": "setting the time zone",
    "geolocation": "geolocation",
    "offline": "going offline",
    "extra_http_headers": "extra HTTP headers",
    "http_credentials": "HTTP credentials",
    "ignore_https_errors": "ignoring certificate errors",
    "java_script_enabled": "turning JavaScript off",
    "bypass_csp": "bypassing a Content Security Policy",
}
_AS_IT_IS = {"is_mobile": False, "has_touch": False, "forced_colors": "none"}


def refuse_others(settings: Settings, honoured: Collection[str]) -> None:
    """Raise `Unproven` for the first key that is set, and is not among these."""
    default = Settings()
    for key, feature in _FEATURES.items():
        if key not in honoured and getattr(settings, key) not in (getattr(default, key), _AS_IT_IS.get(key)):
            raise unsupported(feature)
