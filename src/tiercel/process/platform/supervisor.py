"""This platform's process supervisor."""

import sys

if sys.platform == "win32":
    from tiercel.process.platform.windows import Child, Supervisor, remove_tree
else:
    from tiercel.process.platform.posix import Child, Supervisor, remove_tree

__all__ = ["Child", "Supervisor", "remove_tree"]
