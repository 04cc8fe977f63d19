"""The viewport, media features and permissions."""

from collections.abc import Mapping, Sequence

from tiercel.config.ui import ColorScheme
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
        media: str | None = None,
    ) -> None:
        """Emulate CSS media features, or a media type such as "print". Omitted ones stay as they are."""
        if color_scheme not in (None, "light", "dark", "no-preference"):
            raise ValueError(f'The color scheme must be "light" or "dark", not {color_scheme!r}.')
        self._window.browser().set_media(color_scheme, reduced_motion, media)
        self._subject.waiter("render the page").until("frame")

    def grant_permissions(self, permissions: Sequence[str], *, origin: str | None = None) -> None:
        """Grant permissions by their names in the Permissions API, such as "geolocation"."""
        names = [permissions] if isinstance(permissions, str) else permissions
        self._window.browser().grant_permissions(names, origin)
