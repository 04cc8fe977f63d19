"""One session of a W3C WebDriver server.

A server takes one command at a time, and may hold it for as long as a page loads. So one thread sends them,
and the test's thread only waits, with its own timeouts.
"""

import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import Any

import httpx2

from tiercel.core import http
from tiercel.core.errors import Unproven
from tiercel.core.text import shorten
from tiercel.ui.backend.attached import LONGEST_TRY, NotThere
from tiercel.ui.errors import Interrupted, ProtocolError, UiError
from tiercel.ui.js import Json
from tiercel.ui.webdriver.documents import Task

__tracebackhide__ = True

_LONGEST_START, _MARGIN = 60, 10
_NEEDED = {"unhandledPromptBehavior": "ignore"}


class Refused(ProtocolError):
    """`code` is the standard's name for the error, such as "no such window"."""

    def __init__(self, command: str, code: str, message: str) -> None:
        self.code, self.reason = code, shorten(message.partition("\n")[0], 300) or code
        super().__init__(f"{command}: {self.reason}")


class Client:
    """`seconds` is the longest that a page may take to load, or a script to run."""

    def __init__(self, url: str, capabilities: Mapping[str, Any], seconds: float) -> None:
        self.changed = threading.Condition()
        self.closed: str | None = None
        self._http, self._session = http.client(url, timeout=seconds + _MARGIN), ""
        self._jobs = SimpleQueue[tuple[Task, Callable[[], object]] | None]()
        self._place: tuple[str, Sequence[Json]] | None = None
        limits = {"pageLoad": int(seconds * 1000), "script": int(seconds * 1000)}
        wanted = {"capabilities": {"alwaysMatch": {"timeouts": limits, **capabilities, **_NEEDED}}}
        try:
            started = self.request("POST", "/session", wanted, _LONGEST_START)
            self._session, self.capabilities = f"/session/{started['sessionId']}", started["capabilities"]
        except Interrupted as error:
            self._http.close()
            raise NotThere(str(error)) from None
        except (Refused, KeyError, TypeError) as error:
            self._http.close()
            raise Unproven(
                f"The WebDriver server at {url} gave no session. Check [ui] capabilities.\n{error}"
            ) from None
        self._worker = threading.Thread(target=self._work, name="tiercel-webdriver", daemon=True)
        self._worker.start()

    def request(self, method: str, path: str, body: Json | None = None, seconds: float | None = None) -> Any:
        """Send a command, and return its value. Only a job may call this."""
        content = (body or {}) if method == "POST" else None
        try:
            answer = self._http.request(
                method, self._session + path, json=content, timeout=seconds or self._http.timeout
            )
            value = answer.json()["value"]
        except (httpx2.HTTPError, RuntimeError) as error:
            raise self._end(
                f"the WebDriver server does not answer ({error or type(error).__name__})"
            ) from None
        except (ValueError, KeyError, TypeError):
            raise self._end("what answers there is not a WebDriver server") from None
        if answer.is_success:
            return value
        said = value if isinstance(value, dict) else {}
        if said.get("error") == "invalid session id":
            raise self._end("the WebDriver session has ended")
        raise Refused(f"{method} {path}", said.get("error", "unknown error"), said.get("message", ""))

    def _end(self, reason: str) -> Interrupted:
        self.closed = self.closed or reason
        return Interrupted(reason)

    def enter(self, window: str, iframes: Sequence[Json] = ()) -> None:
        """Make later commands go to this window, and through these elements to a frame."""
        if (earlier := self._place) != (window, iframes):
            self._place = None
            if earlier and earlier[0] == window:
                self.request("POST", "/frame", {"id": None})
            else:
                self.request("POST", "/window", {"handle": window})
            for element in iframes:
                self.request("POST", "/frame", {"id": element})
            self._place = window, iframes

    def submit(self, name: str, job: Callable[[], object]) -> Task:
        """Run the job on the sending thread. It must hold `changed` to change any state."""
        self._jobs.put((task := Task(name), job))
        if self.closed:
            task.end(Interrupted(self.closed))
        return task

    def _work(self) -> None:
        while item := self._jobs.get():
            (task, job), error = item, None
            try:
                if self.closed:
                    raise Interrupted(self.closed)
                task.outcome = {"value": job()}
            except UiError as problem:
                error = problem
            except Exception:
                error = self._end(
                    f"Tiercel could not handle an answer of the server:\n{traceback.format_exc()}"
                )
            with self.changed:
                task.end(error)
                self.changed.notify_all()

    def close(self) -> None:
        """End the session, which closes a browser that the server started for it."""
        self._end("the session was closed")
        self._jobs.put(None)
        self._worker.join(LONGEST_TRY)  # WebKit's server crashes if a session ends during a command
        with suppress(UiError), closing(self._http):
            self.request("DELETE", "", seconds=LONGEST_TRY * 2)
