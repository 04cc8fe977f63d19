"""WebKit gives the cookies only of the URL that a window is at. So we note where cookies may have been set,
and take a window of our own to each place that the test's window does not cover."""

from collections.abc import Callable, Iterator, Sequence
from urllib.parse import urlsplit

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.cookies import is_sent_to, read_cookie, scoped
from tiercel.ui.backend.page import Cookie, Page
from tiercel.ui.webdriver.webkit.changes import BLANK_PATH
from tiercel.ui.webdriver.webkit.tab import Tab
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply

__tracebackhide__ = True

Window = tuple[Page, Tab]


def _read(found: Wire) -> Cookie:
    expires = -1 if found["session"] else found["expires"] / 1000
    flags = found["httpOnly"], found["secure"], found["sameSite"]
    return Cookie(found["name"], found["value"], None, found["domain"], found["path"], expires, *flags)


class CookieJar:
    """`visit` takes our own window to a URL. Without it, only the test's window can be asked."""

    def __init__(self, visit: Callable[[str], Window] | None) -> None:
        self._visit = visit
        self._places: set[Cookie] = set()
        """Each is a cookie with no name, which is sent wherever one that was set may be."""

    def note(self, line: str, url: str) -> None:
        """A response or a document at this URL has set a cookie."""
        if url.startswith("http"):
            self._note(read_cookie(line, url))

    def _note(self, cookie: Cookie) -> None:
        self._places.add(Cookie("", "", None, cookie.domain, cookie.path, secure=bool(cookie.secure)))

    def _windows(self, here: Window, urls: Sequence[str] | None) -> Iterator[Window]:
        """Together, they see every cookie that would be sent to these URLs."""
        url = here[0].main.url
        if not self._visit and (urls is None or any(urlsplit(one)[:3] != urlsplit(url)[:3] for one in urls)):
            raise unsupported("cookies of other pages than the current one")
        left = [one for one in self._places.copy() if urls is None or any(is_sent_to(one, to) for to in urls)]
        while True:
            yield here
            is_secure = url.startswith("https:")
            left = [one for one in left if not is_sent_to(one, url) or (one.secure and not is_secure)]
            if not (left and self._visit):
                return
            place = left.pop()
            host, folder = (place.domain or "").lstrip("."), (place.path or "").rstrip("/")
            here = self._visit(url := f"https://{f'[{host}]' if ':' in host else host}{folder}{BLANK_PATH}")

    def read(self, here: Window, urls: Sequence[str] | None) -> list[Cookie]:
        """All cookies, or those that would be sent to these URLs."""
        found = {
            (one["name"], one["domain"], one["path"]): _read(one)
            for page, tab in self._windows(here, urls)
            for one in page.finish(tab.send("Page.getCookies")).result["cookies"]
        }
        return [one for one in found.values() if urls is None or any(is_sent_to(one, url) for url in urls)]

    def add(self, tab: Tab, cookie: Cookie) -> Reply:
        """Start setting a cookie."""
        self._note(cookie := scoped(cookie))
        fields: Wire = {
            "name": cookie.name,
            "value": cookie.value,
            "domain": cookie.domain,
            "path": cookie.path or "/",
        }
        fields |= {"expires": cookie.expires or 0, "session": cookie.expires is None, "size": 0}
        fields |= {"httpOnly": bool(cookie.http_only), "secure": bool(cookie.secure)}
        return tab.automate("addSingleCookie", cookie=fields | {"sameSite": cookie.same_site or "Lax"})

    def clear(self, here: Window) -> None:
        """Delete all cookies."""
        for page, tab in self._windows(here, None):
            while found := page.finish(tab.send("Page.getCookies")).result["cookies"]:
                for one in found:
                    url = f"https://{one['domain'].lstrip('.')}{one['path']}"
                    tab.send("Page.deleteCookie", {"cookieName": one["name"], "url": url})
                if page.finish(tab.send("Page.getCookies")).result["cookies"] == found:
                    raise unsupported("clearing cookies")
        self._places.clear()
