"""Files for a Chromium that does not see this machine's as we do. A snap has a /tmp of its own."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tiercel.process import scratch
from tiercel.ui.cdp.session import Session

__tracebackhide__ = True

_NEW_INPUT = """function () {
  const input = Document.prototype.createElementNS.call(this.ownerDocument, this.namespaceURI, "input");
  input.setAttribute("type", "file");
  input.setAttribute("multiple", "");
  return input;
}"""
_SIZES = """async function () {
  const sizes = [];
  for (const file of this.files) {
    await (file.size ? file.slice(0, 1) : file).arrayBuffer();
    sizes.push(file.size);
  }
  return sizes;
}"""


def can_read(session: Session, element: str, paths: Sequence[str]) -> bool:
    """Chromium takes a file that it cannot read for an empty one. So an input outside the page tries them."""
    if not (files := [*_files_in(paths)]):
        return True
    made = session.call("Runtime.callFunctionOn", {"functionDeclaration": _NEW_INPUT, "objectId": element})
    input = {"objectId": made["result"]["objectId"]}
    session.call("DOM.setFileInputFiles", {**input, "files": files})
    options = {"functionDeclaration": _SIZES, "returnByValue": True, "awaitPromise": True}
    sizes = session.call("Runtime.callFunctionOn", input | options)["result"].get("value")
    session.send("Runtime.releaseObject", input)
    return bool(sizes == [*map(os.path.getsize, files)])


def _files_in(paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
        yield from filter(os.path.isfile, (path, *inside))


def copy_into(folder: Path, path: str) -> str:
    """A copy of a file or a folder, with its name and its times."""
    copy = shutil.copytree if os.path.isdir(path) else shutil.copy2
    return str(copy(path, folder / os.path.basename(path)))


def confined_process(profile: Path, pid: int) -> Path | None:
    """The /proc folder of a process of a browser that has its own mounts, and left its profile empty."""
    if sys.platform == "linux" and not os.listdir(profile):
        import psutil

        with suppress(psutil.Error):
            for process in (first := psutil.Process(pid), *first.children(recursive=True)):
                with suppress(OSError):
                    if os.readlink(f"/proc/{process.pid}/ns/mnt") != os.readlink("/proc/self/ns/mnt"):
                        return Path(f"/proc/{process.pid}")
    return None


def next_home(tried: Path | None) -> Path | None:
    """Where to put a browser's files next: in HOME, then in the account's home, which snapd grants."""
    homes = [Path.home()]
    if sys.platform == "linux":
        import pwd

        with suppress(KeyError):
            homes.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    homes = [home for home in dict.fromkeys(homes) if os.access(home, os.W_OK)]
    return next(iter(homes[homes.index(tried) + 1 :] if tried in homes else homes), None)


@contextmanager
def removing_its_own(profile: Path, process: Path) -> Iterator[None]:
    """Remove what a browser has made under this name in its own file system. The block ends the browser."""
    mount = None
    with suppress(OSError):
        points = {line.split()[1] for line in (process / "mounts").read_text(errors="replace").splitlines()}
        top = next(one for one in profile.parents if str(one) in points or one == one.parent)
        if not top.samefile(its := f"{process}/root{top}"):
            mount = os.open(its, os.O_RDONLY)  # nothing else reaches it afterwards
    try:
        yield
    finally:
        if mount is not None:
            scratch.remove(folder := Path(f"/proc/self/fd/{mount}", profile.relative_to(top)))
            with suppress(OSError):
                os.removedirs(folder.parent)  # as far as they are empty
            os.close(mount)
