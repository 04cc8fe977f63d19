"""An agent's session with the app, in which every step that succeeds becomes a line of a test."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from urllib.parse import urljoin, urlsplit

from tiercel.config import Config
from tiercel.config.model import SERVICE_FIELDS
from tiercel.core.errors import UsageError, suggest
from tiercel.core.secrets import mask_data
from tiercel.core.waiting import Deadline
from tiercel.mcp import actions
from tiercel.mcp.actions import Action, Claim, Value
from tiercel.mcp.answers import clipped, page_of
from tiercel.mcp.recording import Kind, Line, source_of
from tiercel.project.evidence import Evidence
from tiercel.services.group import ServiceGroup
from tiercel.shell.placeholders import fill
from tiercel.ui.codegen.call_chains import CallChain, call, follow
from tiercel.ui.codegen.outline import Node, Outline, quoted
from tiercel.ui.driver import Driver
from tiercel.ui.errors import DialogOpen, UiError
from tiercel.ui.expect import expect
from tiercel.ui.state.routes import Route

_LONGEST_SETTLING = 2.0
_MOST_NEWS = 5
_NEXT_FRAME = "new Promise((go) => { requestAnimationFrame(() => setTimeout(go)); setTimeout(go, 500) })"
"""Many frameworks render on the next frame. Before it, two reads would agree on the old page."""


def origin(url: str) -> tuple[str, str, int] | None:
    """The scheme, host and port. None unless it is a web URL that Python and a browser parse the same way."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not set(parts.netloc) & set("\\@"):
            return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    return None


class Exploration:
    """It starts as a test does, with its own services and a clean browser."""

    def __init__(self, config: Config, service: str | None, path: str | None) -> None:
        self._config = config
        self.lines: list[Line] = []
        self._refused: list[str] = []
        self._told = {"errors": 0, "events": 0, "requests": 0}
        settings = config.ui
        is_window = settings.kind in ("app", "attach")
        if service is None and not (settings.base_url or is_window):
            service = self._only_service()
        with ExitStack() as stack:
            evidence = Evidence.for_project(config.root)
            self._services = stack.enter_context(ServiceGroup.joining_layer(config, evidence))
            self._service_url = "" if service is None else self._services[service].url
            self._base_url = fill(settings.base_url or "", self._services.values)
            driver = stack.enter_context(closing(Driver(config, settings, lambda: self._services)))
            self._ui = stack.enter_context(driver.open(evidence.child("ui"), failed=lambda: True))
            self._window_url = self._ui.url if is_window else ""
            self._outline = Outline(self._ui)
            self._ui.route(lambda url: not self._is_ours(url), self._keep_out)
            if path or service or not is_window:
                self._goto(path or "")
            self.close = stack.pop_all().close

    def _only_service(self) -> str:
        if len(self._config.services) == 1:
            return next(iter(self._config.services))
        if self._config.services:
            raise UsageError(f"Name the service to open. {suggest('', self._config.services)}")
        raise UsageError("tiercel.toml declares no app. Add a [service.NAME] table, or base_url to [ui].")

    def _is_ours(self, url: str) -> bool:
        services = [one.url for one in self._services.running.copy().values()]
        return origin(url) in {*map(origin, (self._base_url, self._window_url, *services))} - {None}

    def _keep_out(self, route: Route) -> None:
        """The app may load any resource, but no window or frame may navigate outside its origins."""
        if route.request.resource_type == "document" and route.request.url.startswith("http"):
            self._refused.append(route.request.url)
            route.abort("aborted")  # which leaves the page as it is
        else:
            route.continue_()

    def _fill(self, text: str) -> str:
        names = (f"{name}.{field}" for name in self._config.services for field in SERVICE_FIELDS)
        return fill(text, {name: self._services.values[name] for name in names})

    def _source(self, start: str, chain: CallChain) -> str:
        known: dict[str, str] = {}
        for name, table in self._config.services.items():
            if running := self._services.running.get(name):
                service, fields = f"services[{json.dumps(name, ensure_ascii=False)}]", running.fields()
                known |= {fields["url"]: f"{service}.url", fields["secret"]: f"{service}.secret"}
                if table.run and not table.port:
                    known |= {fields[one]: f"str({service}.{one})" for one in ("port", "tmp")}
        return source_of(start, chain, {value: source for value, source in known.items() if value})

    def _perform(self, chain: CallChain, kind: Kind) -> None:
        line = Line(self._source("ui", chain), kind)
        follow(self._ui, chain)
        self.lines.append(line)

    def _address(self, path: str) -> str:
        """The URL as a test would write it: relative if `base_url` resolves it, or else absolute."""
        whole = urljoin(self._service_url or self._base_url or self._window_url, path)
        if not self._is_ours(whole):
            raise UsageError(
                f"{quoted(path)} is not on the origin of a service or of [ui] in tiercel.toml. "
                'Give a path such as "/login", or "{NAME.url}/login" for another service.'
            )
        return path if self._base_url and not self._service_url else whole

    def _goto(self, path: str) -> None:
        self._refused.clear()
        try:
            self._perform(call("goto", self._address(self._fill(path))), Kind.NAVIGATION)
        except UiError:
            if self._refused:
                raise UsageError(f"That leads to {quoted(self._refused.pop())}, outside the app.") from None
            raise

    def act(self, action: Action, ref: str | None, text: str | None) -> None:
        """Perform one action, and record it if it succeeds."""
        if action == "goto":
            self._goto(text or "")
            return
        element = self._outline.locate(ref) if ref else ()
        chain = actions.action(action, element, text and self._fill(text))
        self._perform(chain, Kind.ACTION if element else Kind.NAVIGATION)

    def expect(self, claim: Claim, value: Value, ref: str | None, role: str | None, name: str | None) -> None:
        """Wait for one claim, and record it if it holds."""
        if isinstance(value, list):
            value = [*map(self._fill, value)]
        elif isinstance(value, str):
            value = self._fill(value)
            value = self._address(value) if claim == "url" else value
        assertion = actions.assertion(claim, value)
        if claim == "event":
            self._perform(assertion, Kind.PRESENCE)
            return
        subject: CallChain = ()
        if claim not in actions.OF_THE_PAGE:
            within = self._outline.locate(ref) if ref else ()
            subject = actions.subject(within, role, name and self._fill(name))
            if not subject:
                raise UsageError(f'"{claim}" needs an element: give ref, role or name.')
        source = self._source(f"expect({self._source('ui', subject)})", assertion)
        follow(expect(follow(self._ui, subject)), assertion)
        self.lines.append(Line(source, Kind.ABSENCE if actions.is_absence(claim, value) else Kind.PRESENCE))

    def _settled(self) -> list[Node]:
        """The tree, once the latest requests have their responses and it has stopped changing."""
        with suppress(UiError):  # the read below reports a dialog, and survives a navigation
            self._ui.js(_NEXT_FRAME)
        nodes: list[Node] | None = None
        for _ in Deadline(_LONGEST_SETTLING).attempts(longest_pause=0.05):
            requests = self._ui.requests[self._told["requests"] :]
            earlier, nodes = nodes, self._outline.read()
            if nodes == earlier and all(one.response or one.failure for one in requests):
                break
        return nodes or []

    def view(self, start: int = 0) -> str:
        """The page as text, from line `start` of its tree."""
        try:
            tree = page_of([*map(str, self._settled())], start) or ["(nothing)"]
            heading = f"Page {quoted(self._ui.title())} at {quoted(self._ui.url)}"
            return "\n".join([heading, *tree, *self._bridge(), *self._news()])
        except DialogOpen:
            return "\n".join(self._dialog())
        except UiError as error:  # the step that came before has still happened
            return f"The page could not be read: {error}"

    def _dialog(self) -> Iterator[str]:
        with suppress(UiError):
            modal = self._ui.wait_modal(timeout=0)
            yield f"Open dialog: {quoted(modal.type)} {quoted(modal.message)}. Act with accept or dismiss."

    def _bridge(self) -> Iterator[str]:
        yield from self._dialog()
        if self._ui.js("(name) => globalThis[name]?.state !== undefined", self._config.ui.bridge):
            try:
                yield f"Bridge state: {_as_json(self._ui.state(), 3000)}"
            except UiError as error:
                yield f"Bridge state could not be read: {quoted(str(error))}"

    def _news(self) -> Iterator[str]:
        """What has happened since the last view."""
        errors, events, requests = self._ui.errors, self._ui.events, self._ui.requests
        refused, self._refused = self._refused, []
        failed = [one for one in requests[self._told["requests"] :] if (one.status or 0) >= 400]
        events_told, errors_told = self._told["events"], self._told["errors"]
        for news in (
            [f"Event {quoted(one.name)}: {_as_json(one.data, 300)}" for one in events[events_told:]],
            [f"Uncaught in the page: {quoted(one.message)}" for one in errors[errors_told:]],
            [f"Status {one.status}: {quoted(one.url)}" for one in failed if "/favicon.ico" not in one.url],
            [f"Not followed, since it is outside the app: {quoted(url)}" for url in refused],
        ):
            yield from news[-_MOST_NEWS:]
        for crash in self._services.crashes[-1:]:
            yield f'The service "{crash.service}" has crashed: {quoted(crash.message)}'
        self._told = {"errors": len(errors), "events": len(events), "requests": len(requests)}


def _as_json(data: object, length: int) -> str:
    return clipped(json.dumps(mask_data(data), ensure_ascii=False, default=str), length)
