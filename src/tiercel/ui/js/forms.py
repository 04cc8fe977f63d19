"""A form's fields hide its members: with `<input name="children">`, `form.children` is that input.

So that no script has to remember this, its bundle reads each member through an alias that forms.js defines.
"""

import json
import re
from functools import cache
from pathlib import Path

MEMBERS = """
    addEventListener ariaDescribedByElements ariaErrorMessageElements ariaLabelledByElements assignedSlot
    attributes blur checkVisibility childElementCount childNodes children classList className clientHeight
    clientLeft clientTop clientWidth cloneNode closest compareDocumentPosition contains dispatchEvent
    firstChild firstElementChild focus getAnimations getAttribute getBoundingClientRect getClientRects
    getRootNode hasAttribute id innerHTML innerText isConnected isContentEditable lastChild lastElementChild
    localName matches nextElementSibling nextSibling nodeName nodeType offsetHeight offsetWidth outerHTML
    ownerDocument parentElement parentNode previousElementSibling previousSibling querySelector
    querySelectorAll removeEventListener scrollBy scrollIntoView scrollIntoViewIfNeeded scrollLeft scrollTo
    scrollTop shadowRoot style tagName textContent title
"""
_SUFFIX = "$$t"
"""Where there is only one world, the aliases are in the page's, so no app may end a name like this."""
_USE = re.compile(rf"(?<=[\w)\]?\s])\.({'|'.join(MEMBERS.split())})\b")


@cache
def shielded(source: str) -> str:
    """The script with `.matches` spelt `.matches$$t`, and so on, after the definitions of those aliases."""
    aliases = Path(__file__).with_suffix(".js").read_text("utf-8")
    used = json.dumps(sorted(set(_USE.findall(source))))
    return f"{aliases.replace('export ', '')}defineAliases({used}, {_SUFFIX!r});\n" + _USE.sub(
        rf".\1{_SUFFIX}", source
    )
