"""The settings that one page may have of its own."""

from typing import Any

from tiercel.playwright.proxy import Proxy

__tracebackhide__ = True


class PageEmulation(Proxy):
    """A base of `Page`."""

    def _alone(self) -> Any:
        window = self._inner._window
        return window.browser().limited_to(window.page())

    def set_viewport_size(self, viewport_size: dict[str, int]) -> None:
        """Resize the viewport."""
        if viewport_size == vars(self).get("_viewport") and not self._inner._window.page().is_gone:
            return  # a resize waits for a frame
        with self._alone():
            self._inner.set_viewport_size(viewport_size)
        self._viewport = dict(viewport_size)

    @property
    def viewport_size(self) -> Any:
        """The width and height that were set, or None if the window decides."""
        settings = self._inner._test.settings
        width, height = settings.viewport or (1280, 720)
        return vars(self).get(
            "_viewport", None if settings.no_viewport else {"width": width, "height": height}
        )

    def emulate_media(self, **features: str) -> None:
        """Emulate CSS media features."""
        with self._alone():
            self._inner.emulate_media(**features)

    def set_extra_http_headers(self, headers: dict[str, str]) -> None:
        """Send these headers with the page's requests, as well as the context's."""
        with self._alone():
            self._inner._window.browser().set_extra_headers(headers)
