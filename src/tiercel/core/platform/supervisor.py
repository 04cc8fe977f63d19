"""This platform's process supervisor."""

import sys

if sys.platform == "win32":
    from tiercel.core.platform.windows import Child, Supervisor, remove_tree
else:
    from tiercel.core.platform.posix import Child, Supervisor, remove_tree

__all__ = ["Child", "Supervisor", "remove_tree"]
