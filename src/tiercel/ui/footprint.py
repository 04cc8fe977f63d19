"""What a test has touched, and so whether its tab can be wiped and used again. There is no I/O here.

Wiping covers the cookies and the HTTP cache of every origin, and all storage of the one origin that had a
document. Whatever else can outlive a document spoils the context, and the next test gets a new one.
"""

from urllib.parse import urlsplit

from tiercel.ui.connection import Wire

_REMEMBERED_HEADERS = frozenset(
    {
        *("strict-transport-security", "alt-svc", "accept-ch", "critical-ch", "origin-agent-cluster"),
        *("www-authenticate", "proxy-authenticate", "nel", "report-to", "use-as-dictionary", "set-login"),
        *("access-control-max-age", "access-control-allow-headers", "access-control-allow-methods"),
        *("secure-session-registration", "speculation-rules"),
    }
)
_OPAQUE = ("", "://", "null")


class Footprint:
    def __init__(self) -> None:
        self.origins: set[str] = set()
        self.spoilt: str | None = None
        """The first reason why the context cannot be used again."""

    def spoil(self, reason: str) -> None:
        self.spoilt = self.spoilt or reason

    def note(self, method: str, params: Wire) -> None:
        if method == "Runtime.executionContextCreated":
            context = params["context"]
            if context.get("auxData", {}).get("isDefault") and context["origin"] not in _OPAQUE:
                self.origins.add(context["origin"])
        elif method == "Network.responseReceivedExtraInfo":
            for name in _REMEMBERED_HEADERS.intersection(map(str.lower, params["headers"])):
                self.spoil(f"a response had the header {name}")
        elif method == "Network.requestWillBeSent":
            request = params["request"]
            if request["method"] == "OPTIONS":
                self.spoil("there was a CORS preflight")
            elif "@" in request["url"][:300] and "@" in urlsplit(request["url"]).netloc:
                self.spoil("an address had a user name")

    def obstacle(self, last_origin: str, unanswered: int) -> str | None:
        """Why the tab cannot be wiped, now that it ends at this origin."""
        if self.spoilt:
            return self.spoilt
        if self.origins - {last_origin}:
            return "it had documents of more than one origin"
        if self.origins and not last_origin.startswith("http"):
            return "it had a document that did not come over HTTP"
        return "a request is still unanswered, and may yet set a cookie" if unanswered else None
