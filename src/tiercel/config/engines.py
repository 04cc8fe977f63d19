"""Which browser engines `[ui] browser` means, and which program the user chose for each."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, cast, get_args

from tiercel.config.tables import Table, Text
from tiercel.core.errors import Unproven, suggest

Engine = Literal["chromium", "firefox", "webkit"]
ENGINES: tuple[Engine, ...] = get_args(Engine)
VARIABLE = "TIERCEL_BROWSER"
"""The default of `[ui] browser`."""
ENGINE_OF = {
    **dict.fromkeys(("chrome", "chromium", "chrome-headless-shell", "msedge", "microsoftedge"), "chromium"),
    **dict.fromkeys(("safari", "minibrowser", "epiphany"), "webkit"),
    "firefox": "firefox",
}
"""By WebDriver's `browserName`, in lower case."""


class Programs(Table, frozen=True):
    """The program for each engine: a path, or a name on PATH. By default, Tiercel looks for them."""

    chromium: Text | None = None
    """Chromium, Chrome or Edge. The default is $TIERCEL_CHROMIUM."""
    firefox: Text | None = None
    """Firefox. The default is $TIERCEL_FIREFOX."""
    webkit: Text | None = None
    """WebKitGTK's MiniBrowser. The default is $TIERCEL_WEBKIT."""


VARIABLES = (VARIABLE, *(f"TIERCEL_{name.upper()}" for name in Programs.__struct_fields__))


def parse_engines(names: Iterable[str]) -> tuple[Engine, ...]:
    """Each name may be several, with commas. Raises `ValueError` for one that is no engine's."""
    found = dict.fromkeys(word.strip().lower() for name in names for word in name.split(","))
    for word in found:
        if word not in ENGINES:
            raise ValueError(f'"{word}" is not a browser engine. {suggest(word, ENGINES)}')
    return cast("tuple[Engine, ...]", tuple(found))


def engines_in(browser: str) -> tuple[Engine, ...]:
    """The engines that a value of `browser` names, or else the engine of the program that it names."""
    try:
        return parse_engines([browser])
    except ValueError:
        return ("firefox" if "firefox" in os.path.basename(browser).lower() else "chromium",)


def program_in(browser: object, engine: str) -> str | None:
    """The program for this engine, if a value of `browser` names one."""
    if not browser or not isinstance(browser, str) or engines_in(browser) != (engine,):
        return None
    if browser == "chromium":  # it is also the full browser's name, as against the headless shell's
        return shutil.which(browser) and browser
    return None if browser.lower() in ENGINES else browser


def chosen_program(name: str, programs: Programs, browser: object, root: Path) -> str | None:
    """The path of the program that the user chose for a key of `Programs`, if any. It must exist."""
    variable = f"TIERCEL_{name.upper()}"
    for source, folder, program in (
        (f"[ui] programs.{name}", root, getattr(programs, name)),
        ("[ui] browser", root, program_in(browser, name)),
        (variable, Path(), os.environ.get(variable)),
        (VARIABLE, Path(), program_in(os.environ.get(VARIABLE), name)),
    ):
        if program:
            path = os.path.expanduser(program)
            if found := shutil.which(os.path.abspath(folder / path) if os.path.dirname(path) else path):
                return found
            engines = f", or an engine: {', '.join(ENGINES)}" if source.lower().endswith("browser") else ""
            raise Unproven(
                f'{source} is "{program}", which is neither an executable file nor on PATH. '
                f"Install it, or name another program{engines}."
            )
    return None
