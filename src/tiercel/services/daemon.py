"""The daemon behind `tiercel up`: the one process of ours that is meant to outlive its command."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path
from urllib.parse import unquote

import msgspec
from filelock import FileLock, Timeout

from tiercel import config as configuration
from tiercel.config import Config
from tiercel.config.model import in_dependency_order
from tiercel.core import passwords
from tiercel.core.errors import TiercelError, Unproven, UsageError, suggest
from tiercel.core.files import write_atomically
from tiercel.process import scratch
from tiercel.process.platform import WINDOWS
from tiercel.process.platform.detached import start_detached
from tiercel.process.platform.short_paths import short
from tiercel.project.evidence import STORE, Evidence, open_store
from tiercel.project.gates import Gates
from tiercel.project.tree import Tree
from tiercel.services import reuse
from tiercel.services.group import ServiceGroup
from tiercel.services.handle import UP_FILE
from tiercel.services.running import RunningService
from tiercel.shell.placeholders import names_in

_READY = b"\0ready\n"


def _lock(root: Path) -> FileLock:
    """Held by the daemon for as long as it lives."""
    return FileLock(open_store(root) / "locks" / "up.keeper")


def services_to_keep(config: Config, names: Sequence[str]) -> list[str]:
    """The named services, or else all that can be kept running."""

    def obstacle(name: str) -> str:
        if config.services[name].run is None:
            return "is already deployed"
        needed = in_dependency_order([name], config.service_needs)
        uses_mock = "mock_llm.url" in names_in([config.services[one] for one in needed])
        return "uses the mock LLM server, which lasts for only one run" if uses_mock else ""

    for name in names:
        if name not in config.services:
            raise UsageError(f'tiercel.toml has no service "{name}". {suggest(name, config.services)}')
        if problem := obstacle(name):
            raise UsageError(f'Service "{name}" cannot be kept running: it {problem}.')
    if not (chosen := list(names) or [name for name in config.services if not obstacle(name)]):
        raise UsageError("tiercel.toml has no service to keep running. Add a [service.NAME] table.")
    return chosen


def up(config: Config, names: Sequence[str]) -> None:
    """Start these in addition to those that are up. If one is missing or stale, all are restarted."""
    current = reuse.ask(config.root) or {}
    if all(name in current and not reuse.why_stale(config, name, current[name]) for name in names):
        return
    down(config.root)
    wanted = dict.fromkeys([*(name for name in current if name in services_to_keep(config, ())), *names])
    with start_detached(
        [sys.executable, "-P", "-m", __name__, *wanted],
        cwd=config.root,
        env={name: value for name, value in os.environ.items() if name != scratch.VARIABLE},
    ) as starter:
        assert starter.stdout
        answer = b""
        try:  # not to the end: on Windows, a virtual environment's launcher keeps the pipe open
            while not answer.endswith(_READY) and (line := starter.stdout.readline()):
                answer += line
        except KeyboardInterrupt:
            starter.terminate()
            raise
        starter.returncode = 0 if answer.endswith(_READY) else None  # so that we do not wait for it
    if not answer.endswith(_READY):
        raise Unproven(
            answer.decode("utf-8", "replace").strip() or 'The daemon of "tiercel up" did not start.'
        )


def down(root: Path) -> list[str]:
    """End them all, and return their names once they have gone."""
    ended = reuse.ask(root, "down")
    if ended is not None:
        with _lock(root):
            pass
    return list(ended or ())


def _serve(config: Config, names: Sequence[str]) -> None:
    pointer = config.root / STORE / UP_FILE
    shutil.rmtree(pointer.parent, ignore_errors=True)
    gates, tree = Gates(config), Tree(config)
    bases = {name: reuse.basis_of(config, name, tree) for name, table in config.services.items() if table.run}
    watched = {
        name: msgspec.structs.replace(table, restart=bool(table.run))
        for name, table in config.services.items()
    }
    config = msgspec.structs.replace(config, services=watched)
    socket = None if WINDOWS else short(scratch.new_folder() / "s")
    group = ServiceGroup(
        config, Evidence.at(pointer.parent), variables=gates.variables(gates.open), keep=True
    )
    with group, Listener(socket) as listener:
        for name in names:
            group[name]
        write_atomically(pointer, str(listener.address).encode())
        threading.Thread(target=_end_with, args=(pointer, listener.address), daemon=True).start()
        os.write(1, _READY)
        for fd in (1, 2):
            os.dup2(0, fd)
        try:
            while _answer(listener, group, bases) != b"down":
                pass
        finally:
            pointer.unlink(missing_ok=True)


def _answer(listener: Listener, group: ServiceGroup, bases: dict[str, dict[str, str]]) -> bytes:
    with suppress(OSError, EOFError), listener.accept() as caller:
        request = caller.recv_bytes()
        if (text := request.decode(errors="replace")).startswith(reuse.PASSWORD):
            passwords.add(unquote(text.removeprefix(reuse.PASSWORD)))
        group.checks()  # waits until a crash that just happened is reported
        states = {}
        for name, one in group.running.items():
            if isinstance(one, RunningService):
                crashes = [crash for crash in group.crashes if crash.service == name]
                states[name] = reuse.ServiceStatus(one.address, one.secret, one.pid, bases[name], crashes)
        caller.send_bytes(msgspec.json.encode(states))
        return request
    return b""


def _end_with(pointer: Path, address: str) -> None:
    """Once the store or the project is deleted, nobody could ask us to stop."""
    while not threading.Event().wait(1) and pointer.exists():
        pass
    with suppress(OSError, EOFError), Client(address) as ourselves:
        ourselves.send_bytes(b"down")
        ourselves.recv_bytes()


def main() -> None:
    """Start the services that the arguments name, and keep them running until `down`."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config = configuration.load()
    lock = _lock(config.root)
    try:
        lock.acquire(timeout=30)
        _serve(config, sys.argv[1:])
    except Timeout:
        os.write(1, b'Another "tiercel up" is starting these services.')
    except (TiercelError, KeyboardInterrupt) as error:
        os.write(1, str(error).encode("utf-8", "replace"))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    scratch.close()
    os._exit(0)  # only our end frees the lock, so `down` returns when we have really gone


if __name__ == "__main__":
    main()
