"""A screenshot of a host's whole desktop: xfreerdp shows it on a screen of ours, through ssh."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from PIL.Image import Image

from tiercel.config import Config
from tiercel.core import secrets
from tiercel.core.errors import Unproven, UsageError
from tiercel.hosts import open_place
from tiercel.process.logs import Log
from tiercel.process.supervised import Process, Stream, find_program
from tiercel.services.display import Display
from tiercel.services.pictures import wait_for_picture


def desktop_of(
    config: Config, host: str, until: Callable[[Image], object] | None, timeout: float | str
) -> Image:
    """Sign in to the host's desktop, and return its picture as `wait_for_picture` does."""
    rdp = config.hosts[host].rdp if host in config.hosts else None
    if rdp is None:
        raise UsageError(f'tiercel.toml: [host.{host}] has no "rdp". Add its user and password_variable.')
    if not (password := os.environ.get(rdp.password_variable)):
        raise Unproven(
            f'Set {rdp.password_variable} to the desktop password of "{rdp.user}" on host "{host}".'
        )
    secrets.add(password)
    found = (find_program(name, config.root, os.environ) for name in ("xfreerdp3", "xfreerdp"))
    if not (viewer := next(filter(None, found), None)):
        raise Unproven("A screenshot over RDP needs xfreerdp (Debian: apt-get install freerdp2-x11).")
    with ExitStack() as stack:
        there, here = (stack.enter_context(closing(open_place(config, name))) for name in (host, None))
        display = stack.enter_context(closing(Display(here, rdp.size)))
        domain, _, user = rdp.user.rpartition("\\")
        # ssh has already proved who the host is, so the desktop's own certificate adds nothing.
        argv = [viewer, f"/v:127.0.0.1:{there.open_port(rdp.port)[1]}", f"/u:{user}", f"/d:{domain or '.'}"]
        argv += ["/from-stdin:force", "/cert:ignore"]
        argv += [f"/size:{rdp.size}", "/f", "-clipboard", "/log-level:ERROR"]
        env = here.environment(private_home=True)
        display.apply_to(env)
        process = stack.enter_context(Process(argv, cwd=Path(here.path("")), env=env, stdin=Stream.PIPE))
        log = Log()
        log.follow(process.stdout)
        with process.stdin, suppress(BrokenPipeError):
            process.stdin.write(os.fsencode(f"{password}\n"))

        def alive() -> None:
            if ended := process.poll():
                log.drain()
                raise Unproven(f'xfreerdp could not show the desktop of "{host}": {ended}.\n{log.tail(8)}')

        return wait_for_picture(display.screen, f'host "{host}"', until, timeout, alive)
