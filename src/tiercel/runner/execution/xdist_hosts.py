"""Distributes a pytest layer's tests over hosts, through pytest-xdist's ssh gateways."""

import json
from collections.abc import Sequence

from tiercel import __version__
from tiercel.config.tables import Layer
from tiercel.core.errors import Unproven
from tiercel.hosts.remote import RemotePlace
from tiercel.process.logs import Log
from tiercel.project import journal
from tiercel.runner.execution.workspace import Workspace
from tiercel.shell.placeholders import fill

_PROBE = """
from importlib.util import find_spec
missing = [name for name in ("pytest", "xdist", "tiercel") if not find_spec(name)]
print("lacks " + " and ".join(missing) if missing else "has Tiercel " + __import__("tiercel").__version__)
"""


def check_host(workspace: Workspace) -> None:
    """Raise `Unproven` if the host lacks pytest, xdist or this Tiercel: xdist would hang there."""
    place = workspace.place
    python = fill("{python}", place.view({}))
    probe = place.start([python, "-c", _PROBE], place.work, {})
    log = Log()
    log.follow(probe.stdout)
    probe.wait()
    log.close()
    if (answer := log.tail(1)) != f"has Tiercel {__version__}":
        raise Unproven(
            place.why_lost()
            or f'host "{place.host}" cannot run tests: {python} {answer.rpartition(f"{python}: ")[2]}\n'
            f"Install pytest-xdist and Tiercel {__version__} there, or set python in [host.{place.host}]."
        )


def gateways(layer: Layer, workspaces: Sequence[Workspace]) -> dict[str, str]:
    """The variable that tells the plugin how to reach each worker, and what to tell it."""
    specs = []
    for workspace in workspaces:
        place = workspace.place
        assert isinstance(place, RemotePlace)
        marks = [f"{name}={value}" for name, value in place.mark().items()]
        python = " ".join(map(place.shell.quote, ["env", *marks, place.connection.table.python]))
        ssh = " ".join(place.connection.ssh_arguments())
        spec = {"ssh": ssh, "python": python, "chdir": workspace.cwd, "env": workspace.env}
        specs += [spec] * (layer.workers or 1)
    return {journal.GATEWAYS: json.dumps(specs)} if specs else {}
