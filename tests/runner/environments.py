import sys
import venv

from tests.limits import WINDOWS


def python_environment(folder):
    """A virtual environment that also sees ours, and its own site-packages."""
    venv.create(folder, symlinks=not WINDOWS)
    site = next(folder.glob("**/site-packages"))
    ours = (one for one in sys.path if one.endswith("-packages"))
    (site / "ours.pth").write_text("".join(f"import site; site.addsitedir({one!r})\n" for one in ours))
    return site
