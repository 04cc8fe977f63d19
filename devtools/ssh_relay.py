"""Stands in for Windows's ssh.exe under Wine, which can start Linux's ssh but not talk to it through pipes.

On Linux, `python ssh_relay.py COMMAND...` runs the command, and meanwhile a real ssh for each caller.
On Windows, `ssh` is the caller. Like Windows's own, it refuses to share a connection.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener

PORT = "SSH_RELAY_PORT"


def ssh() -> None:
    words = sys.argv[1:]
    if "-O" in words or "-oControlMaster=yes" in words or words[words.index("-S") + 1] != "none":
        sys.exit("getsockname failed: Not a socket")
    link = Client(("127.0.0.1", int(os.environ[PORT])))
    link.send(words)

    def send_input() -> None:
        while True:
            link.send(data := os.read(0, 1 << 16))
            if not data:
                return

    threading.Thread(target=send_input, daemon=True).start()
    while isinstance(message := link.recv(), tuple):
        os.write(*message)
    os._exit(message)


def _linux_path(word: str) -> str:
    return f"{os.environ['WINEPREFIX']}/drive_c{word[2:]}".replace("\\", "/") if word[:3] == "C:\\" else word


def _relay(link: Connection) -> None:
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    real = subprocess.Popen(["ssh", *map(_linux_path, link.recv())], **pipes)
    sending = threading.Lock()

    def send_output(number: int, pipe) -> None:
        with suppress(OSError):
            while data := pipe.read1():
                with sending:
                    link.send((number, data))

    def take_input() -> None:
        with suppress(OSError, EOFError):
            while data := link.recv():
                real.stdin.write(data)
                real.stdin.flush()
            real.stdin.close()
            link.recv()
        real.kill()  # its caller has been ended

    threading.Thread(target=take_input, daemon=True).start()
    errors = threading.Thread(target=send_output, args=(2, real.stderr), daemon=True)
    errors.start()
    send_output(1, real.stdout)
    errors.join()
    with suppress(OSError):
        link.send(real.wait())


def _serve(listener: Listener) -> None:
    while True:
        threading.Thread(target=_relay, args=(listener.accept(),), daemon=True).start()


if __name__ == "__main__":
    server = Listener(("127.0.0.1", 0), backlog=16)
    threading.Thread(target=_serve, args=(server,), daemon=True).start()
    sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {PORT: str(server.address[1])}).returncode)
