"""Screenshots of a page or an element."""

from pathlib import Path
from typing import Any

from tiercel.playwright.proxy import Proxy
from tiercel.ui.screenshots import capture

__tracebackhide__ = True


class Photographing(Proxy):
    """Its `_inner` is a `Ui` or a `Locator`."""

    def screenshot(
        self, *, path: str | Path | None = None, timeout: Any = None, mask: Any = (), **options: Any
    ) -> bytes:
        """A PNG or a JPEG. By default the caret is hidden, and animations run."""
        from tiercel.ui.screenshots.photo import photograph  # Pillow is slow to import

        if path and Path(path).suffix.lower() in (".jpg", ".jpeg"):
            options.setdefault("type", "jpeg")
        if options.get("omit_background") is False:
            del options["omit_background"]
        with self._inner._test.step(f"screenshot {self._inner._query}"):
            waiter = self._inner._subject.waiter(f"take a screenshot of {self._inner._query}", timeout)
            return capture.save(photograph(waiter, [one._inner._query for one in mask], **options), path)
