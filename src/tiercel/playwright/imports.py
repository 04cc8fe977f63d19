"""Answers the suite's imports of `playwright` and `pytest_playwright`, whether or not they are installed."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from tiercel import playwright
from tiercel.playwright.errors import MissingCall
from tiercel.playwright.run import RUN

_PACKAGES = ("playwright", "pytest_playwright")
_OUR_OWN = ("Proxy", "Run", "RUN", "Callback")
_PLAIN_DICTS = """
    Cookie FilePayload FloatRect Geolocation HttpCredentials PdfMargins Position ProxySettings ResourceTiming
    SourceLocation StorageState StorageStateCookie ViewportSize
""".split()  # noqa: SIM905


class _Absent(type):
    """A name that we lack. An annotation may mention it; any other use makes the test unproven."""

    def __call__(cls, *args: object, **keywords: object) -> Any:
        raise RUN.doubt(MissingCall(cls.__name__))

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise RUN.doubt(MissingCall(f"{cls.__name__}.{name}"))


@cache
def public_names() -> dict[str, Any]:
    """Every class of the layer, and Playwright's two functions. Loading them also registers the proxies."""
    modules = [
        import_module(one.name) for one in iter_modules(playwright.__path__, f"{playwright.__name__}.")
    ]
    names = {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__ and (name[0].isupper() or name == "expect")
    }
    aliases = {"sync_playwright": names["Playwright"], "ChromiumBrowserContext": names["BrowserContext"]}
    return names | aliases | dict.fromkeys(_PLAIN_DICTS, dict)


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [one for one in public_names() if one not in _OUR_OWN]
        if name.startswith("_"):
            raise AttributeError(name)
        if self.__name__ == "playwright" and name in ("sync_api", "async_api"):
            return import_module(f"playwright.{name}")
        known = public_names()
        if name in known and ("async_api" not in self.__name__ or name.endswith("Error")):
            return known[name]
        setattr(self, name, absent := _Absent(f"{self.__name__}.{name}", (), {}))
        return absent


class _Finder(Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] in _PACKAGES else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def _take_loaded() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in [*sys.modules] if name.partition(".")[0] in _PACKAGES}


def redirect() -> None:
    """From now until the run ends, those imports get the layer."""
    RUN.endings.callback(sys.modules.update, _take_loaded())
    RUN.endings.callback(_take_loaded)
    sys.meta_path.insert(0, finder := _Finder())
    RUN.endings.callback(sys.meta_path.remove, finder)
