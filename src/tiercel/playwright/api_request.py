"""`page.request`, `context.request` and `playwright.request`: HTTP calls from the test itself."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import msgspec
from msgspec.structs import replace

from tiercel.core.files import write_atomically
from tiercel.core.http import is_loopback
from tiercel.core.waiting import parse_duration
from tiercel.playwright.errors import Error
from tiercel.playwright.proxy import Proxy, unwrap
from tiercel.ui.api.fetching import Client, is_within
from tiercel.ui.api.storage import SavedState, Storage, read_state
from tiercel.ui.backend.page import Cookie
from tiercel.ui.driver import note_request
from tiercel.ui.errors import UiError
from tiercel.ui.state.network import Request, Response, as_bytes, lower_keys, origin_of

__tracebackhide__ = True


def folded(headers: dict[str, str]) -> dict[str, str]:
    """Playwright joins a repeated header with commas, except for cookies."""
    return {key: one if key == "set-cookie" else one.replace("\n", ", ") for key, one in headers.items()}


def listed(headers: dict[str, str], spellings: dict[str, str]) -> list[dict[str, str]]:
    """An entry for each value of each header."""
    pairs = ((spellings.get(key, key), line) for key, one in headers.items() for line in one.split("\n"))
    return [{"name": name, "value": value} for name, value in pairs]


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _encode(data: Any, form: Any, multipart: Any) -> tuple[str, bytes | None]:
    """The content type and the body."""
    if form:
        return "application/x-www-form-urlencoded", urlencode({k: _text(v) for k, v in form.items()}).encode()
    if multipart:
        import httpx2

        files: dict[str, Any] = {
            key: (one["name"], one["buffer"], one["mimeType"])
            if isinstance(one, dict)
            else (None, _text(one))
            for key, one in multipart.items()
        }
        built = httpx2.Request("POST", "/", files=files)
        return built.headers["content-type"], built.read()
    if data is None:
        return "", None
    if not isinstance(data, str | bytes | dict | list | int | float):
        raise Error(f"Unsupported 'data' type: {type(data)}. Pass text, bytes or a JSON value.")
    return "application/octet-stream" if isinstance(data, str | bytes) else "application/json", as_bytes(data)


class APIResponse(Proxy):
    """The response to a request that the test sent."""

    _same_properties = "ok status status_text url"

    def __init__(self, inner: Response, owner: "APIRequestContext | None" = None) -> None:
        super().__init__(inner)
        self.headers, self.headers_array = folded(inner.headers), listed(inner.headers, inner._names)
        self._owner, self._is_disposed = owner, False

    def _kept(self) -> Any:
        if self._is_disposed or (self._owner and self._owner._is_disposed):
            raise Error("Response has been disposed.")
        return self._inner

    def body(self) -> Any:
        """As bytes."""
        return self._kept().body()

    def text(self) -> Any:
        """As text."""
        return self._kept().text()

    def json(self) -> Any:
        """Parsed."""
        return self._kept().json()

    def dispose(self) -> None:
        """From now on, the body cannot be read."""
        self._is_disposed = True


def _verb(method: str) -> Any:
    return lambda self, url, **options: self._fetch(url, **{"method": method, **options})


class APIRequestContext(Proxy):
    """Shares the cookies and settings of a browser's context. Its `_inner` is a `Ui` of that."""

    _is_disposed = _fails_on_status = False
    _max_redirects = 20
    delete, get, head, patch, post, put = map(_verb, ("DELETE", "GET", "HEAD", "PATCH", "POST", "PUT"))

    def fetch(self, url_or_request: Any, **options: Any) -> APIResponse:
        """Send a request, or send a page's request again."""
        return self._fetch(url_or_request, **options)

    def storage_state(self, *, path: str | Path | None = None) -> Any:
        """The cookies and local storage."""
        state = self._state()
        del state["format"]
        if path:
            write_atomically(Path(path), json.dumps(state).encode(), mode=0o600)
        return state

    def dispose(self, *, reason: str = "") -> None:
        """From now on, it sends nothing and its responses cannot be read."""
        self._is_disposed = True

    def _state(self) -> Any:
        return Storage(self._inner._subject).storage_state()

    def _prepare(self, url: str, timeout: str | None) -> tuple[Client, str, float]:
        """The client, the absolute URL, and the timeout in seconds."""
        test, client = self._inner._test, Client.of(self._inner._window)
        if "user-agent" not in client.headers:
            earlier = (one.headers.get("user-agent") for one in reversed(test.traffic.requests.copy()))
            agent = next(filter(None, earlier), None) or self._inner.js("navigator.userAgent")
            client = replace(client, headers={"user-agent": agent, **client.headers})
        self._inner._subject.use()
        return replace(client, note=test.traffic.own.append), test.address(url), test.seconds(timeout)

    def _fetch(
        self,
        target: Any,
        *,
        method: str | None = None,
        params: Any = None,
        headers: Any = None,
        data: Any = None,
        form: Any = None,
        multipart: Any = None,
        timeout: str | None = None,
        fail_on_status_code: bool | None = None,
        ignore_https_errors: bool = False,
        max_redirects: int | None = None,
    ) -> APIResponse:
        if self._is_disposed:
            raise Error("The request context was disposed.")
        limit = self._max_redirects if max_redirects is None else max_redirects
        if limit < 0:
            raise AssertionError("'max_redirects' must be greater than or equal to '0'.")
        original = Request("GET", target, {}) if isinstance(target, str) else unwrap(target)
        client, url, seconds = self._prepare(original.url, timeout)
        if params:
            query = params if isinstance(params, str) else urlencode({k: _text(v) for k, v in params.items()})
            url += f"{'&' if '?' in url else '?'}{query.removeprefix('?')}"
        kind, body = _encode(data, form, multipart)
        request = original._copy(url, method, headers, body)
        if kind and "content-type" not in lower_keys(client.headers):
            request.headers.setdefault("content-type", kind)
        if ignore_https_errors:
            client = replace(client, trusts=lambda _: True)
        response = client.send(request, seconds, limit)
        fails = self._fails_on_status if fail_on_status_code is None else fail_on_status_code
        if fails and response.status >= 400:
            raise UiError(f"{response.status} {response.status_text} from {request.method} {response.url}")
        return APIResponse(response, self)


class _Cookies:
    """A jar that needs no browser."""

    def __init__(self) -> None:
        self._all: dict[object, Cookie] = {}

    def set_cookies(self, cookies: Sequence[Cookie]) -> None:
        for one in cookies:
            complete = replace(one, expires=one.expires or -1, same_site=one.same_site or "Lax")
            self._all[one.name, one.domain, one.path] = complete

    def cookies(self, urls: Sequence[str] | None) -> list[Cookie]:
        def is_sent(cookie: Cookie, url: str) -> bool:
            is_on_path = f"{urlsplit(url).path}/".startswith(f"{(cookie.path or '').removesuffix('/')}/")
            is_safe = not cookie.secure or url.startswith("https:") or is_loopback(url)
            return is_within(url, cookie.domain or "") and is_on_path and is_safe

        fresh = [one for one in self._all.values() if not 0 < (one.expires or 0) <= time.time()]
        return [one for one in fresh if urls is None or any(is_sent(one, url) for url in urls)]


class _Standalone(APIRequestContext):
    """Its `_inner` is a `Client`."""

    _base_url, _timeout, _saved = "", "30s", SavedState()

    def _state(self) -> Any:
        state = replace(self._saved, cookies=tuple(self._inner.jar().cookies(None)))
        return json.loads(msgspec.json.encode(state))

    def _prepare(self, url: str, timeout: str | None) -> tuple[Client, str, float]:
        client = replace(self._inner, note=note_request)
        return client, urljoin(self._base_url, url), parse_duration(timeout or self._timeout)


_Standalone.__name__ = "APIRequestContext"  # in messages


class APIRequest(Proxy):
    """`playwright.request`."""

    def __init__(self) -> None:
        super().__init__("<APIRequest>")

    def new_context(
        self,
        *,
        base_url: str = "",
        extra_http_headers: Any = None,
        http_credentials: Any = None,
        ignore_https_errors: bool = False,
        user_agent: str = "Tiercel",
        timeout: str = "30s",
        storage_state: Any = None,
        fail_on_status_code: bool = False,
        max_redirects: int = 20,
    ) -> APIRequestContext:
        """A client with cookies of its own, which needs no browser."""
        jar, saved = _Cookies(), read_state(storage_state or {})
        jar.set_cookies(saved.cookies)
        headers = {"user-agent": user_agent} | lower_keys(extra_http_headers or {})
        given = http_credentials or {}

        def login(url: str) -> tuple[str, str] | None:
            is_meant = given and origin_of(given.get("origin") or url) == origin_of(url)
            return (given["username"], given["password"]) if is_meant else None

        client = Client(
            lambda: jar, headers, login, lambda _: ignore_https_errors, given.get("send") != "always"
        )
        made = _Standalone(client)
        made._base_url, made._timeout, made._saved = base_url, timeout, saved
        made._fails_on_status, made._max_redirects = fail_on_status_code, max_redirects
        return made
