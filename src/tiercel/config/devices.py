"""Common phones, tablets and desktops, as settings of `[ui]`."""

from typing import Any

_CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0"
_SAFARI = "AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5"
_IPHONE = f"(iPhone; CPU iPhone OS 18_5 like Mac OS X) {_SAFARI} Mobile/15E148 Safari/604.1"
_IPAD = f"(iPad; CPU OS 18_5 like Mac OS X) {_SAFARI} Mobile/15E148 Safari/604.1"
_ANDROID = f"(Linux; Android 14; K) {_CHROME} Mobile Safari/537.36"
_WINDOWS = f"(Windows NT 10.0; Win64; x64) {_CHROME} Safari/537.36"

# The user agent, the scale, and the viewport that the browser's bars leave, upright and then sideways.
_TABLE = {
    "iPhone SE": (_IPHONE, 2, (320, 568), (568, 320)),
    "iPhone 8": (_IPHONE, 2, (375, 667), (667, 375)),
    "iPhone X": (_IPHONE, 3, (375, 812), (812, 375)),
    "iPhone 11": (_IPHONE, 2, (414, 715), (800, 364)),
    "iPhone 11 Pro": (_IPHONE, 3, (375, 635), (724, 325)),
    "iPhone 12,iPhone 12 Pro,iPhone 14": (_IPHONE, 3, (390, 664), (750, 340)),
    "iPhone 13,iPhone 13 Pro": (_IPHONE, 3, (390, 664), (750, 342)),
    "iPhone 14 Pro": (_IPHONE, 3, (393, 660), (734, 343)),
    "iPhone 15,iPhone 15 Pro,iPhone 16": (_IPHONE, 3, (393, 659), (734, 343)),
    "iPad Mini": (_IPAD, 2, (768, 1024), (1024, 768)),
    "iPad (gen 7)": (_IPAD, 2, (810, 1080), (1080, 810)),
    "iPad Pro 11": (_IPAD, 2, (834, 1194), (1194, 834)),
    "Pixel 2": (_ANDROID, 2.625, (411, 731), (731, 411)),
    "Pixel 5": (_ANDROID, 2.75, (393, 727), (802, 293)),
    "Pixel 7": (_ANDROID, 2.625, (412, 839), (863, 360)),
    "Galaxy S9+": (_ANDROID, 4.5, (320, 658), (658, 320)),
    "Galaxy S24": (_ANDROID, 3, (360, 780), (780, 360)),
    "Desktop Chrome": (_WINDOWS, 1, (1280, 720), None),
    "Desktop Chrome HiDPI": (_WINDOWS, 2, (1280, 720), None),
    "Desktop Edge": (f"{_WINDOWS} Edg/156.0.0.0", 1, (1280, 720), None),
}
DEVICES: dict[str, dict[str, Any]] = {
    name + suffix: {
        "user_agent": f"Mozilla/5.0 {agent}",
        "viewport": size,
        "device_scale_factor": scale,
        "is_mobile": bool(sideways),
        "has_touch": bool(sideways),
    }
    for names, (agent, scale, upright, sideways) in _TABLE.items()
    for name in names.split(",")
    for suffix, size in (("", upright), (" landscape", sideways))
    if size
}
