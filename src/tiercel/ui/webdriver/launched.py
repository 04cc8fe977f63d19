"""A WebKitGTK that we launch. A context is a process, which is reused only if a wipe is certain."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from tiercel.config import Config
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import UsageError
from tiercel.hosts.place import Place
from tiercel.services.display import Display
from tiercel.ui.backend.browser import Record, Target
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import Interrupted
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.webdriver.webkit import minibrowser
from tiercel.ui.webdriver.webkit.browser import WebKitBrowser
from tiercel.ui.webdriver.webkit.changes import BLANK_PATH, Changes, check_settings
from tiercel.ui.webdriver.webkit.minibrowser import MiniBrowser
from tiercel.ui.webdriver.webkit.page import WebKitPage
from tiercel.ui.wire import Wire
from tiercel.ui.wire.launched import LONGEST_WIPE, LaunchedTarget
from tiercel.ui.wire.process import SharedProcess

__tracebackhide__ = True

_KNOWS_ZONE = (
    "(timeZone) => { try { return !!new Intl.DateTimeFormat('en', { timeZone }) } catch { return false } }"
)
_LONGEST_HISTORY = 100
"""WebKit drops the first entry of a longer one."""
_CLEAR = """async () => {
  name = "";
  if (origin !== "null") {
    sessionStorage.clear();
    localStorage.clear();
    const drop = ({ name }) =>
      new Promise((ok, onerror) => Object.assign(indexedDB.deleteDatabase(name), { onsuccess: ok, onerror }));
    const [databases, stores] = await Promise.all([indexedDB.databases(), globalThis.caches?.keys() ?? []]);
    await Promise.all([...databases.map(drop), ...stores.map((one) => caches.delete(one))]);
    const files = await navigator.storage?.getDirectory?.().catch(() => null);
    for await (const file of files?.keys() ?? []) await files.removeEntry(file, { recursive: true });
  }
  document.body.replaceChildren(new Image(1, 1));
  getSelection().selectAllChildren(document.body); // a middle click pastes the last selection
  return history.length;
}"""
_FORGET_LATER_ENTRIES = """() => new Promise((done) => {
  history.replaceState(null, "");
  history.pushState(null, "");
  addEventListener("popstate", () => done(), { once: true });
  history.back();
})"""


class Screen:
    """The private display of all contexts, which starts on first use."""

    def __init__(self, root: Path) -> None:
        self._root, self._cleanups = root, ExitStack()
        self._variables: dict[str, str] = {}

    def variables(self) -> dict[str, str]:
        """Those that make a window open there."""
        if not self._variables:
            place = self._cleanups.enter_context(closing(Place(Config(self._root))))
            self._cleanups.enter_context(closing(Display(place, True))).apply_to(self._variables)
        return self._variables

    def close(self) -> None:
        """Stop it."""
        self._variables = {}
        self._cleanups.close()


class Launched(LaunchedTarget[MiniBrowser, WebKitPage]):
    """One context at a time."""

    browser: WebKitBrowser
    _changes: Changes

    def __init__(self, settings: Settings, root: Path, screen: Screen | None = None) -> None:
        super().__init__(SharedProcess(settings, self._launch))
        self._root, self._screen, self._owns_screen = root, screen or Screen(root), not screen

    def another(self) -> Target:
        return Launched(self._shared.settings, self._root, self._screen)

    def _launch(self) -> MiniBrowser:
        settings = self._shared.settings
        program = minibrowser.find_browser(settings, self._root)
        return MiniBrowser(program, self._changes, self._screen.variables() if settings.headless else None)

    def begin(self, test: CurrentTest) -> None:
        check_settings(test.settings, launched=True)
        self._changes = Changes(test, launched=True)
        if (
            (page := self._page)
            and self._process
            and (
                page.is_gone
                or self.browser.changes.reuse.forbidden  # by a late event
                or self._process.arguments != minibrowser.arguments(test.settings)
                or (test.settings.no_viewport, test.settings.trace, test.settings.bridge) != self._made_with
            )
        ):
            self._discard()
        try:
            if self._page:
                self._uses += 1
                self.browser.hand_over(self._changes)
            page = self._page or self._first_page(test.settings)
            self.browser.fit(page)
        except BaseException:
            self._discard()
            raise

    def _first_page(self, settings: Settings) -> WebKitPage:
        self._process, self._uses = self._shared.running(), 1
        self.browser = self._process.browser
        self._made_with = settings.no_viewport, settings.trace, settings.bridge
        page = self._page = self.browser.create()
        page.wait(page.has_opened, page.test.navigation_timeout)
        if (zone := settings.timezone_id) and not page.finish(page.world().run(_KNOWS_ZONE, zone)).value():
            raise UsageError(f'timezone_id: "{zone}" is not a time zone. Use a name such as "Europe/Berlin".')
        return page

    def require(self, record: Record) -> None:
        self.browser.changes.require(record)

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def _hand_over(self, test: CurrentTest) -> None:
        self.browser.hand_over(Changes(test, launched=True))

    def _wipe(self, page: WebKitPage) -> bool:
        """The page unloads first, so it can write nothing more. A blank one of its origin clears up."""
        reuse, frame = self.browser.changes.reuse, page.main
        if not (self._can_wipe(page, reuse) and frame.own):
            return False
        origin = frame.own.origin
        frame.own.run("() => __tiercelWorld.stopRecording()")
        (wiping := Changes(page.test.placeholder(), launched=True)).answers_blank = True
        wiping.reuse, wiping.viewports = reuse, self.browser.changes.viewports
        self.browser.hand_over(wiping)
        page.load_blank(
            f"{origin}{BLANK_PATH}" if origin.startswith("http") else f"data:text/html,{BLANK_PATH}",
            LONGEST_WIPE,
        )
        entries = self._run_bare(page, f"({_CLEAR})()")
        if origin.startswith("http"):
            page.finish(page.tab.automate("deleteAllCookies"), LONGEST_WIPE)
        page.clear_cookies()
        documents = frame.documents
        page.tab.send("Runtime.evaluate", {"expression": f"history.go({1 - entries})"})
        if not page.wait(lambda: frame.documents > documents and page.has_opened(), LONGEST_WIPE):
            return False
        page.finish(page.world().run(_FORGET_LATER_ENTRIES), LONGEST_WIPE)
        page.input.reset()
        is_blank = frame.url == "about:blank" and entries < _LONGEST_HISTORY
        return is_blank and not reuse.obstacle(origin, 0)

    def _run_bare(self, page: WebKitPage, expression: str) -> int:
        def call(method: str, **params: object) -> Wire:
            return page.finish(page.tab.send(f"Runtime.{method}", params), LONGEST_WIPE).result

        promise = call("evaluate", expression=expression)["result"].get("objectId", "")
        if (outcome := call("awaitPromise", promiseObjectId=promise, returnByValue=True)).get("wasThrown"):
            raise Interrupted("the wipe failed")
        return int(outcome["result"]["value"])

    def _discard(self) -> None:
        self._page = None
        self._shared.close()

    def close(self) -> None:
        super().close()
        if self._owns_screen:
            self._screen.close()
