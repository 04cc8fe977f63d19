"""Cookies, and saved sign-in state."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.validation import convert, read_json
from tiercel.ui.interception import NetworkCalls
from tiercel.ui.steps import Query

if TYPE_CHECKING:
    from tiercel.ui.interface import Ui

__tracebackhide__ = True

_READ = "Object.entries(localStorage).map(([name, value]) => ({ name, value }))"
_WRITE = "(items) => items.forEach(({ name, value }) => localStorage.setItem(name, value))"


class Cookie(Struct, frozen=True, rename="camel", omit_defaults=True):
    name: str
    value: str
    url: str | None = None
    domain: str | None = None
    path: str | None = None
    expires: Annotated[float, Meta(ge=-1e15, le=1e15)] | None = None
    http_only: bool | None = None
    secure: bool | None = None
    same_site: Literal["Strict", "Lax", "None"] | None = None
    partition_key: Any = None


class Item(Struct, frozen=True):
    name: str
    value: str


class Origin(Struct, frozen=True, rename="camel"):
    origin: Annotated[str, Meta(pattern=r"^https?://[^/\s?#]+$")]
    local_storage: tuple[Item, ...] = ()
    databases: tuple[Any, ...] = msgspec.field(default=(), name="indexedDB")


class SavedState(Struct, frozen=True, forbid_unknown_fields=True):
    """Playwright's layout, with a version."""

    format: Literal[1] = 1
    cookies: tuple[Cookie, ...] = ()
    origins: tuple[Origin, ...] = ()


def read_state(state: Mapping[str, Any] | str | Path) -> SavedState:
    where = "set_storage_state()" if isinstance(state, Mapping) else shown(state)
    saved = convert(dict(state) if isinstance(state, Mapping) else read_json(Path(state)), SavedState, where)
    if any(origin.databases for origin in saved.origins):
        raise UsageError(f'{where}: has "indexedDB", which cannot be restored. Remove it, or sign in anew.')
    return saved


def _plain(record: object) -> Any:
    return json.loads(msgspec.json.encode(record))


class StorageCalls(NetworkCalls):
    def cookies(self, urls: str | Sequence[str] | None = None) -> list[dict[str, Any]]:
        """All of them, or those that these addresses would be sent."""
        page = self._window.page()
        if urls is None:
            # Deprecated, but Storage.getCookies cannot name the profile of an app's window.
            found = page.call("Network.getAllCookies")
        else:
            found = page.call("Network.getCookies", {"urls": [urls] if isinstance(urls, str) else urls})
        return list(_plain(msgspec.convert(found["cookies"], list[Cookie])))

    def add_cookies(self, cookies: Sequence[Mapping[str, Any]]) -> None:
        """Each has a name and a value. With no url or domain, it is for `base_url` or the current page."""
        self._set_cookies(convert(list(cookies), list[Cookie], "add_cookies()"))

    def _set_cookies(self, cookies: Sequence[Cookie]) -> None:
        page, wire = self._window.page(), _plain(cookies)
        for cookie in wire:
            if cookie.get("expires", 0) < 0:  # it lasts for the session
                del cookie["expires"]
            if "domain" not in cookie:
                cookie["url"] = page.visit.address(cookie.get("url", "/"), page.frames.main.url)
        if wire:
            page.call("Network.setCookies", {"cookies": wire})

    def clear_cookies(self) -> None:
        self._window.page().call("Network.clearBrowserCookies")

    def storage_state(self, path: str | Path | None = None) -> dict[str, Any]:
        """The cookies, and the localStorage of the origins that this test has visited."""
        page = self._window.page()
        visited = {self._origin(), *(page.visit.footprint.origins.copy() if page.browser.launched else ())}
        origins = []
        for origin in sorted(one for one in visited if one.startswith("http")):
            with self._at(origin) as there:
                if items := there.js(_READ):
                    origins.append({"origin": origin, "localStorage": items})
        state = {"format": 1, "cookies": self.cookies(), "origins": origins}
        if path:
            write_atomically(Path(path), f"{json.dumps(state, indent=2)}\n".encode(), mode=0o600)
        return state

    def set_storage_state(self, state: Mapping[str, Any] | str | Path) -> None:
        """Add what `storage_state` gave, or saved."""
        saved = read_state(state)
        self._set_cookies(saved.cookies)
        for origin in saved.origins:
            with self._at(origin.origin) as there:
                there.js(_WRITE, _plain(origin.local_storage))

    def _origin(self) -> str:
        parts = urlsplit(self._window.page().frames.main.url)
        return f"{parts.scheme}://{parts.netloc}"

    @contextmanager
    def _at(self, origin: str) -> Iterator["Ui"]:
        """A document of this origin: the current one, or an empty one that no server is asked for."""
        from tiercel.ui.interface import Ui

        page, here = self._window.page(), Ui(self._window, Query())
        if origin == self._origin():
            yield here
            return
        is_blank = page.frames.main.is_blank
        if not (is_blank or page.browser.launched):
            raise Unproven(f"This target cannot reach the storage of {origin} from here. Go there first.")
        there, url = here if is_blank else here.new_tab(), f"{origin}/tiercel-storage"
        self.stub("/tiercel-storage", body="", content_type="text/html", times=1)
        there.goto(url)
        yield there
        if is_blank:
            there.goto("about:blank")
        else:
            there.close()
