"""Tiercel: layered end-to-end testing. PYTEST_DONT_REWRITE

Every pytest run on the machine imports this file, so the public names load on first use.
"""

__version__ = "0.5.2"
__all__ = ["eventually", "expect"]

_HOMES = {"eventually": "tiercel.core.waiting", "expect": "tiercel.ui.expect"}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tiercel.core.waiting import eventually
    from tiercel.ui.expect import expect
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'tiercel' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_HOMES[name]), name)
