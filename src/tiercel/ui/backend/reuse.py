"""Decides whether a test's tab can be wiped and reused. There is no I/O here.

Wiping covers the cookies and the HTTP cache of every origin, and all storage of the one origin that had a
document. Anything else that can outlive a document forbids reuse, and the next test gets a new context.
"""

from collections.abc import Iterable
from urllib.parse import urlsplit

_REMEMBERED_HEADERS = {
    *("strict-transport-security", "alt-svc", "accept-ch", "critical-ch", "origin-agent-cluster"),
    *("www-authenticate", "proxy-authenticate", "nel", "report-to", "use-as-dictionary", "set-login"),
    *("access-control-max-age", "access-control-allow-headers", "access-control-allow-methods"),
    *("secure-session-registration", "speculation-rules"),
}
_OPAQUE = ("", "://", "null")


class ReuseCheck:
    """Watches a test's events for anything that wiping would not remove. It adds to `origins`."""

    def __init__(self, origins: set[str]) -> None:
        self.origins = origins
        self.forbidden: str | None = None
        """The first reason why the context cannot be reused."""

    def forbid(self, reason: str) -> None:
        """Rule out reuse."""
        self.forbidden = self.forbidden or reason

    def note_document(self, origin: str) -> None:
        """A document of this origin has started."""
        if origin not in _OPAQUE:
            self.origins.add(origin)

    def note_request(self, method: str, url: str) -> None:
        """A request is about to be sent."""
        if method == "OPTIONS":
            self.forbid("there was a CORS preflight")
        elif "@" in url[:300] and "@" in urlsplit(url).netloc:
            self.forbid("an address had a user name")

    def note_response(self, header_names: Iterable[str]) -> None:
        """A response has arrived."""
        for name in _REMEMBERED_HEADERS.intersection(map(str.lower, header_names)):
            self.forbid(f"a response had the header {name}")

    def obstacle(self, last_origin: str, unanswered: int) -> str | None:
        """Why the tab cannot be wiped, given the origin that it ended on. None if it can."""
        if self.forbidden:
            return self.forbidden
        if self.origins - {last_origin}:
            return "it had documents of more than one origin"
        if self.origins and not last_origin.startswith("http"):
            return "it had a document that did not come over HTTP"
        return "a request is still unanswered, and could still set a cookie" if unanswered else None
