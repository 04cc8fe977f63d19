"""Tells the runner what a layer's pytest really did, also where Tiercel is not installed.

The runner copies this package and `_compat` into the project's environment, under another name. So it
imports only the standard library, pytest and, relatively, those. It works from Python 3.8 and pytest 6 on.
"""

pytest_plugins = [f"{__name__}.reads", f"{__name__}.progress", f"{__name__}.debugging"]
