"""Files for a Chromium that does not see this machine's as we do. A snap has a /tmp of its own."""

import os
import shutil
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


@contextmanager
def removing_its_own(folder: Path, pid: int) -> Iterator[None]:
    """Remove what a browser has made under this name in its own file system. The block ends the browser."""
    import psutil

    mount = None
    with suppress(psutil.Error):
        for process in (first := psutil.Process(pid), *first.children(recursive=True)):
            with suppress(OSError):
                root = f"/proc/{process.pid}/root"
                if not folder.samefile(f"{root}{folder}"):
                    with open(f"/proc/{process.pid}/mounts", errors="replace") as mounts:
                        points = {line.split()[1] for line in mounts}
                    top = next(one for one in folder.parents if str(one) in points or one == one.parent)
                    mount = os.open(f"{root}{top}", os.O_RDONLY)  # nothing else reaches it afterwards
                    break
    try:
        yield
    finally:
        if mount is not None:
            scratch.remove(its := Path(f"/proc/self/fd/{mount}", folder.relative_to(top)))
            with suppress(OSError):
                os.removedirs(its.parent)  # as far as they are empty
            os.close(mount)
