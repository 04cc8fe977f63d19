"""The viewport, media features, permissions, the position and the network's state."""

from collections.abc import Mapping, Sequence

from tiercel.config.ui import ColorScheme, Geolocation
from tiercel.core.validation import convert
from tiercel.ui.api.subject import Bound

__tracebackhide__ = True


class Emulation(Bound):
    """Each setting lasts until the test ends."""

    def set_viewport_size(self, size: Mapping[str, int] | int, height: int | None = None) -> None:
        """Resize the viewport. Pass `(800, 600)`, or `({"width": 800, "height": 600})`."""
        width, height = (size, height) if isinstance(size, int) else (size["width"], size["height"])
        if height is None:
            raise TypeError("set_viewport_size() needs a width and a height.")
        self._window.browser().set_viewport(width, height)
        self._subject.waiter("render the page").until("frame")  # resize listeners run with the next frame

    def emulate_media(
        self,
        *,
        color_scheme: ColorScheme | None = None,
        reduced_motion: str | None = None,
        forced_colors: str | None = None,
        contrast: str | None = None,
        media: str | None = None,
    ) -> None:
        """Emulate CSS media features, or a media type such as "print". Omitted ones stay as they are, and
        "null" ends the emulation of one."""
        features = {}
        for name, value, known in (
            ("prefers-color-scheme", color_scheme, ("light", "dark", "no-preference")),
            ("prefers-reduced-motion", reduced_motion, ("reduce", "no-preference")),
            ("forced-colors", forced_colors, ("active", "none")),
            ("prefers-contrast", contrast, ("more", "less", "no-preference")),
            ("media", media, ("screen", "print")),
        ):
            if value not in (None, "null", *known):
                raise ValueError(f"{name} must be one of {', '.join(known)}, not {value!r}.")
            if value:
                features[name] = "" if value == "null" else value
        kind = features.pop("media", None)
        self._window.browser().set_media(features, kind)
        self._subject.waiter("render the page").until("frame")

    def grant_permissions(self, permissions: Sequence[str], *, origin: str | None = None) -> None:
        """Grant permissions by their names in the Permissions API, such as "geolocation"."""
        names = [permissions] if isinstance(permissions, str) else permissions
        self._window.browser().grant_permissions(names, origin)

    def clear_permissions(self) -> None:
        """Take back all permissions that were granted."""
        self._window.browser().clear_permissions()

    def set_geolocation(self, geolocation: Mapping[str, float] | None = None) -> None:
        """Set the `latitude`, `longitude` and `accuracy`. None makes the position unavailable."""
        position = (
            None if geolocation is None else convert(dict(geolocation), Geolocation, "set_geolocation()")
        )
        self._window.browser().set_geolocation(position)

    def set_offline(self, offline: bool) -> None:
        """Cut the network off, or restore it."""
        self._window.browser().set_offline(offline)
