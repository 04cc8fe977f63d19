"""Cookies, and saved sign-in state."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.validation import convert, read_json
from tiercel.ui.api.document import Document
from tiercel.ui.api.navigation import Navigation
from tiercel.ui.api.network import Network
from tiercel.ui.api.subject import Bound
from tiercel.ui.api.windows import Windows
from tiercel.ui.automation.queries import Query
from tiercel.ui.backend.page import Cookie

__tracebackhide__ = True

_READ = "Object.entries(localStorage).map(([name, value]) => ({ name, value }))"
_WRITE = "(items) => items.forEach(({ name, value }) => localStorage.setItem(name, value))"


class Item(Struct, frozen=True):
    """One entry of localStorage."""

    name: str
    value: str


class Origin(Struct, frozen=True, rename="camel"):
    """The storage of one origin."""

    origin: Annotated[str, Meta(pattern=r"^https?://[^/\s?#]+$")]
    local_storage: tuple[Item, ...] = ()
    databases: tuple[Any, ...] = msgspec.field(default=(), name="indexedDB")


class SavedState(Struct, frozen=True, forbid_unknown_fields=True):
    """Playwright's storage state, with a format version."""

    format: Literal[1] = 1
    cookies: tuple[Cookie, ...] = ()
    origins: tuple[Origin, ...] = ()


def read_state(state: Mapping[str, Any] | str | Path) -> SavedState:
    """Validate a storage state, given as a mapping or a file."""
    where = "set_storage_state()" if isinstance(state, Mapping) else shown(state)
    saved = convert(dict(state) if isinstance(state, Mapping) else read_json(Path(state)), SavedState, where)
    if any(origin.databases for origin in saved.origins):
        raise UsageError(f'{where}: has "indexedDB", which cannot be restored. Remove it, or sign in again.')
    return saved


def _plain(record: object) -> Any:
    return json.loads(msgspec.json.encode(record))


class Storage(Bound):
    """Reads and writes cookies and localStorage."""

    def cookies(self, urls: str | Sequence[str] | None = None) -> list[dict[str, Any]]:
        """All cookies, or those that would be sent to these URLs."""
        return list(_plain(self._window.page().cookies([urls] if isinstance(urls, str) else urls)))

    def add_cookies(self, cookies: Sequence[Mapping[str, Any]]) -> None:
        """Add cookies. One with no `url` or `domain` is for `base_url`, or else for the current page."""
        self._set_cookies(convert(list(cookies), list[Cookie], "add_cookies()"))

    def _set_cookies(self, cookies: Sequence[Cookie]) -> None:
        page = self._window.page()

        def complete(cookie: Cookie) -> Cookie:
            if cookie.domain is None:
                url = "/" if cookie.url is None else cookie.url
                cookie = replace(cookie, url=self._test.address(url, page.main.url))
            return replace(cookie, expires=None) if (cookie.expires or 0) < 0 else cookie  # a session cookie

        if cookies:
            page.set_cookies([*map(complete, cookies)])

    def clear_cookies(self) -> None:
        """Delete all cookies."""
        self._window.page().clear_cookies()

    def storage_state(self, path: str | Path | None = None) -> dict[str, Any]:
        """The cookies, and the localStorage of each origin that this test has visited. `path` saves them
        too."""
        page = self._window.page()
        visited = {self._origin(), *(self._test.origins.copy() if page.launched else ())}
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
        """Add the cookies and localStorage that `storage_state` returned or saved."""
        self.restore(read_state(state))

    def restore(self, saved: SavedState) -> None:
        """Add a state that has been validated."""
        self._set_cookies(saved.cookies)
        for origin in saved.origins:
            with self._at(origin.origin) as there:
                there.js(_WRITE, _plain(origin.local_storage))

    def _origin(self) -> str:
        parts = urlsplit(self._window.page().main.url)
        return f"{parts.scheme}://{parts.netloc}"

    @contextmanager
    def _at(self, origin: str) -> Iterator[Document]:
        """A document of this origin: the current one, or an empty stub that never reaches the server."""
        page, here = self._window.page(), self._subject.at(Query())
        if origin == self._origin():
            yield Document(here)
            return
        is_blank = page.main.is_blank
        if not (is_blank or page.launched):
            raise Unproven(f"This target cannot reach the storage of {origin} from here. Go there first.")
        there, url = here if is_blank else Windows(here).new_tab(), f"{origin}/tiercel-storage"
        Network(here).stub("/tiercel-storage", body="", content_type="text/html", times=1)
        Navigation(there).goto(url)
        yield Document(there)
        if is_blank:
            Navigation(there).goto("about:blank")
        else:
            Windows(there).close()
