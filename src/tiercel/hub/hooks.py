"""Runs an extension's lifecycle hooks."""

import json
import os
import shlex
from pathlib import Path

from tiercel.core.verdicts import Leak
from tiercel.core.waiting import show_duration
from tiercel.hub.home import Home
from tiercel.hub.links import Broken
from tiercel.hub.manifest import Hook, Manifest
from tiercel.process.logs import Log
from tiercel.process.supervised import Process


def describe(hook: Hook) -> str:
    """The hook's command, for a message."""
    return shlex.join([hook.shell.cli_command, *hook.shell.args]) if hook.shell else f"node {hook.script}"


def check_script(hook: Hook, folder: Path) -> None:
    """Raise `Broken` if the hook's script is missing."""
    script = folder / (hook.script or "")
    # Node finds a module without its suffix too.
    if not hook.shell and not any(os.path.exists(f"{script}{suffix}") for suffix in ("", ".js")):
        raise Broken(f'The script "{hook.script}" is not in the archive.')


def run_hook(
    name: str, hook: Hook, manifest: Manifest, folder: Path, home: Home, longest: float | None
) -> tuple[Leak, ...]:
    """Run a hook, and return the processes that it left behind, which were stopped."""
    if hook.shell:
        argv = [home.runtime(hook.shell.cli_command), *hook.shell.args]
    else:
        context = {"extensionName": manifest.name, "extensionDir": str(folder), "version": manifest.version}
        runner, script = Path(__file__).with_name("hook.js"), folder / (hook.script or "")
        argv = [home.runtime("node"), str(runner), str(script), name, json.dumps(context)]
    timeout, log = min((hook.timeout or 0) / 1000, longest or 86_400), Log()
    with Process(argv, cwd=folder, env=home.env) as process:
        log.follow(process.stdout)
        ending = process.poll(timeout)
    log.close()
    if ending is None or ending.code:
        how = f"failed ({ending})" if ending else f"timed out after {show_duration(timeout)}, and was ended"
        raise Broken(f"The {name} hook {how}: {describe(hook)}\n{log.tail(20)}".rstrip())
    return ending.leaks
