"""Finds an element from the test's description of it, such as "save button"."""

from collections.abc import Callable, Sequence

from tiercel.ui.healing.elements import Element, name_words, words
from tiercel.ui.healing.scoring import Candidate

_FILLERS = {"a", "an", "the", "your", "enter", "please", "here"}


def _is_link(one: Element) -> bool:
    return one.role == "link" or (one.tag == "a" and not one.role)


def _is_button(one: Element) -> bool:
    return one.kind == "control" and (not _is_link(one) or bool({"btn", "button"} & set(words(one.cls))))


_KINDS: dict[str, Callable[[Element], bool]] = {
    "button btn 按钮": _is_button,
    "link 链接": _is_link,
    "tab item": lambda one: one.kind == "control",
    "checkbox radio switch toggle 复选框": lambda one: one.kind == "toggle",
    "field input box textbox textarea dropdown select 输入框": lambda one: one.kind == "field",
    "heading 标题": lambda one: one.role == "heading" or one.tag in ("h1", "h2", "h3", "h4", "h5", "h6"),
    "text message label image": lambda one: one.kind == "content",
}


def _is_interactive(one: Element) -> bool:
    return one.kind != "content"


def _read(description: str) -> tuple[set[str], Callable[[Element], bool] | None]:
    """The words that name it, and a check for its kind if the last word gives one."""
    said = words(description)
    for names, is_kind in _KINDS.items():
        for ending in map(words, names.split()):
            if said[-len(ending) :] == ending:
                return set(said[: -len(ending)]) - _FILLERS, is_kind
    return set(said) - _FILLERS, None


def ranked(description: str, selector: str, page: Sequence[Element]) -> list[Candidate]:
    """Candidates, the closest first. Only one whose text is exactly as described has no objection."""
    named, is_kind = _read(description)
    whole = set(words(description)) - _FILLERS
    allowed = whole | set(name_words(selector))
    found = []
    for index, one in enumerate(page):
        captions = [set(words(caption)) - _FILLERS for caption in one.captions]
        of_kind = (is_kind or _is_interactive)(one)
        fits = named and any(named <= caption <= allowed for caption in captions)
        if of_kind and fits:
            found.append(Candidate(index, 1.0))
            continue
        said = set(name_words(f"{one.id} {one.name} {one.test_id}")).union(*captions)
        if (shared := len(named & said) / (len(named | said) or 1)) or of_kind:
            objection = "it says something else" if of_kind else "it is another kind of element"
            found.append(Candidate(index, 0.8 * shared + 0.1 * of_kind, objection))
    return sorted(found, key=lambda one: -one.score)


def is_of_kind(description: str, element: Element) -> bool:
    """Whether the element is of the kind that the description names, such as a button."""
    return (_read(description)[1] or _is_interactive)(element)
