"""Handles to values and nodes, and the calls that find elements for them."""

from collections.abc import Callable
from typing import Any

from tiercel.playwright.locator import Locator
from tiercel.playwright.proxy import Proxy, missing
from tiercel.playwright.scripts import argument
from tiercel.ui.api import facade
from tiercel.ui.api.handles import Handles, Kept, KeptNode
from tiercel.ui.api.subject import Subject
from tiercel.ui.expect import expect

__tracebackhide__ = True

ACTIONS = """
    check click dblclick dispatch_event fill focus hover press select_option set_checked set_input_files tap
    type uncheck
"""
READS = """
    get_attribute inner_html inner_text input_value is_checked is_disabled is_editable is_enabled is_hidden
    is_visible text_content
"""


def lend(owner: type, names: str, make: Callable[[str], Callable[..., Any]]) -> None:
    """Add methods that pass their arguments unchanged to a `Locator`, which translates them."""
    for name in names.split():
        setattr(owner, name, make(name))


class Querying(Proxy):
    """The calls with a selector that frames and elements share. They take the first match unless `strict`."""

    def _locate(self, selector: str) -> Any:
        raise NotImplementedError

    def _one(self, selector: str, strict: bool | None) -> Any:
        return self._locate(selector) if strict else self._locate(selector).first

    def query_selector(self, selector: str, *, strict: bool = False) -> Any:
        """The element, or None. It does not wait."""
        handles = Handles(self._one(selector, strict)._inner._subject)
        found = handles.all()
        return handles.one() if len(found) > 1 else next(iter(found), None)  # `one` lists them in its error

    def query_selector_all(self, selector: str) -> Any:
        """The elements that match now."""
        return Handles(self._locate(selector)._inner._subject).all()

    def eval_on_selector(
        self, selector: str, expression: str, arg: object = None, *, strict: bool = False
    ) -> Any:
        """Call a function with the element, which must be there now."""
        if not (locator := self._one(selector, strict)).count():
            raise ValueError(f'Failed to find element matching selector "{selector}".')
        return locator.evaluate(expression, arg)

    def eval_on_selector_all(self, selector: str, expression: str, arg: object = None) -> Any:
        """Call a function with the elements that match now."""
        return Handles(self._locate(selector)._inner._subject).copy_from_all(expression, argument(arg))

    def wait_for_selector(
        self, selector: str, *, state: str = "visible", strict: bool = False, timeout: Any = None
    ) -> Any:
        """Wait for this state, and return the element unless it is hidden or detached."""
        locator = self._one(selector, strict)._inner
        locator.wait_for(state=state, timeout=timeout)
        return None if state in ("hidden", "detached") else Handles(locator._subject).one(timeout)


class JSHandle(Proxy, of=Kept):
    """A value that stays in the page."""

    def evaluate(self, expression: str, arg: object = None) -> Any:
        """Call a function with the value and `arg`."""
        return Handles(self._inner._subject).of_document().copy(expression, self._inner, argument(arg))

    def evaluate_handle(self, expression: str, arg: object = None) -> Any:
        """Like `evaluate`, but the result stays in the page."""
        return Handles(self._inner._subject).of_document().keep(expression, self._inner, argument(arg))

    def json_value(self) -> Any:
        """A copy of the value."""
        return self.evaluate("value => value")

    def get_property(self, property_name: str) -> Any:
        """A handle to one property."""
        return self.evaluate_handle("(value, name) => value[name]", property_name)

    def get_properties(self) -> dict[str, Any]:
        """A handle to each own property."""
        names = self.evaluate("value => value && typeof value === 'object' ? Object.keys(value) : []")
        return {name: self.get_property(name) for name in names}

    def as_element(self) -> Any:
        """Itself if it is a node, or None."""
        return self if isinstance(self, ElementHandle) else None

    def dispose(self) -> None:
        """Let the page forget the value."""
        Handles(self._inner._subject).release([self._inner])


class ElementHandle(JSHandle, Querying, of=KeptNode):
    """One node, with the actions and reads of a locator."""

    def _locate(self, selector: str) -> Any:
        return _locator(self._inner._subject).locator(selector)

    def owner_frame(self) -> Any:
        """The frame that it is in."""
        if self.evaluate("node => (node.ownerDocument ?? node) !== document"):
            raise missing("ElementHandle.owner_frame for a node from another frame")
        return Handles(self._inner._subject).frame()

    def content_frame(self) -> Any:
        """The frame inside it, or None if it is not an iframe."""
        place, element, _ = self._inner._subject.waiter("find the frame").element()
        return None if element.frame is place.frame else element.frame  # <html> has its own frame

    def wait_for_element_state(self, state: str, *, timeout: Any = None) -> None:
        """Wait for this state. A node that has left the document counts as hidden."""
        subject = self._inner._subject if state == "hidden" else self._inner.attached()
        if state == "stable":
            subject.waiter(f"see {self} stop moving", timeout).until("still")
        elif state in ("visible", "hidden", "enabled", "disabled", "editable"):
            getattr(expect(facade.Locator(subject)), f"to_be_{state}")(timeout=timeout)
        else:
            raise ValueError(f"{state!r} is not a state of an element.")


def _locator(subject: Subject) -> Any:
    return Locator(facade.Locator(subject))


def _acting(name: str) -> Callable[..., Any]:
    return lambda self, *args, **keywords: getattr(_locator(self._inner.attached()), name)(*args, **keywords)


def _reading(name: str) -> Callable[..., Any]:
    return lambda self, *args, **keywords: getattr(_locator(self._inner._subject), name)(*args, **keywords)


lend(ElementHandle, f"{ACTIONS} screenshot scroll_into_view_if_needed select_text", _acting)
lend(ElementHandle, f"{READS} bounding_box", _reading)
