"""Lends the terminal to a layer's debugger, one layer at a time. `plugin/probe/debugging.py` borrows it.

A loan lasts as long as the borrower's connection, so it ends however the borrower does.
"""

import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from tiercel.process.platform import terminal
from tiercel.project import journal

During = Callable[[], AbstractContextManager[object]]

_turn = threading.Lock()


@contextmanager
def offered(notes: Path, *, asked: During, lent: During) -> Iterator[None]:
    """Offer the terminal, if there is one. `asked` also covers the wait for another layer's prompt."""
    if not (devices := terminal.devices()):
        yield
        return
    password, over = os.urandom(16).hex(), threading.Event()

    def serve() -> None:
        while not over.is_set():
            with suppress(OSError), server.accept()[0] as link:
                link.settimeout(1)
                if link.recv(len(password)) == password.encode():
                    link.settimeout(None)
                    with asked(), _turn, lent(), terminal.restored():
                        link.sendall(b"y")
                        link.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        (notes / journal.TERMINAL).write_text(json.dumps([server.getsockname()[1], password, *devices]))
        thread = threading.Thread(target=serve, name="tiercel-prompts", daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            socket.create_connection(server.getsockname()).close()
            thread.join()
