"""Runs other people's programs with a cleared environment, in a network namespace that has only loopback.

All that must talk to such a program goes in with it, so isolate the outermost command:

    python -m devtools.isolation [NAME=VALUE...] COMMAND...

From Python, `isolated` gives the arguments to start, and `rerun_isolated` moves a pytest test in.
Install first: there is no network inside. Where the system refuses namespaces, the command does not run.
"""

import os
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INSIDE = "DEVTOOLS_ISOLATED"
WHEEL = "DEVTOOLS_WHEEL"
_UNSHARE = ("unshare", "--user", "--map-root-user", "--net", "--")
_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1


def isolated(
    argv: Sequence[object], *, home: Path, env: Mapping[str, str] | None = None, real_root: bool = False
) -> list[str]:
    """`home` is also the temporary folder. PATH has only this Python's folder and the system's.

    With `real_root`, which only root can ask for, there is no user namespace, in which sshd cannot work.
    """
    variables = {
        "HOME": str(home),
        "TMPDIR": str(home),
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        INSIDE: "1",
        **(env or {}),
    }
    settings = [f"{name}={value}" for name, value in variables.items()]
    unshare = ("unshare", "--net", "--") if real_root else _UNSHARE
    return ["env", "-i", *settings, *unshare, sys.executable, "-I", __file__, "--inside", *map(str, argv)]


def is_isolated() -> bool:
    return INSIDE in os.environ and _has_only_loopback()


def can_isolate() -> bool:
    return sys.platform == "linux" and not subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode


def rerun_isolated(request) -> bool:
    """Run the calling test again in isolation, and fail as it does. True if that is done; False inside.

    def test_peer(request):
        program = python_env("peer", "peer==1.0")
        if rerun_isolated(request):
            return
    """
    if is_isolated():
        return False
    if not can_isolate():
        import pytest

        pytest.skip("this system refuses a network namespace, as containers and chroots do")
    kept = {name: os.environ[name] for name in ("TIERCEL_PEERS", WHEEL) if name in os.environ}
    with tempfile.TemporaryDirectory() as home:
        argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", request.node.nodeid]
        command = isolated(argv, home=Path(home), env=kept)
        ran = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "1 passed" in ran.stdout, ran.stdout
    return True


def _has_only_loopback() -> bool:
    """Some kernels put idle tunnel devices into every namespace. They are down, and lead nowhere."""
    with socket.socket() as control:
        return [name for _, name in socket.if_nameindex() if _flags(control, name) & _UP] == ["lo"]


def _flags(control: socket.socket, name: str) -> int:
    import fcntl  # the tests import this module on Windows too

    return struct.unpack_from("16sH", fcntl.ioctl(control, _GET_FLAGS, struct.pack("40s", name.encode())))[1]


def _enter(argv: list[str]) -> None:
    import fcntl

    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _flags(control, "lo") | _UP))
    if not _has_only_loopback():
        sys.exit("Not isolated: there is a network interface other than loopback.")
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.exit(f"{argv[0]}: {error.strerror}.")


def main(words: list[str]) -> int:
    if words[:1] == ["--inside"]:
        _enter(words[1:])
    start = next(
        (at for at, word in enumerate(words) if not word.partition("=")[0].isidentifier() or "=" not in word),
        None,
    )
    if start is None:
        sys.exit(__doc__)
    env = dict(word.split("=", 1) for word in words[:start])
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(isolated(words[start:], home=Path(home), env=env)).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
