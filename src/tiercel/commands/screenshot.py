"""Take a screenshot of a whole desktop, once it is not blank: a service's display, or a host's over RDP.

example:
  tiercel screenshot app desktop.png
"""

import argparse

from tiercel import config as configuration
from tiercel.commands.destinations import PICTURE
from tiercel.commands.options import duration
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.files import shown, write_atomically
from tiercel.project.evidence import Evidence


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel screenshot`."""
    parser.add_argument("name", metavar="SERVICE|HOST", help="a service with a display, or a host with rdp")
    parser.add_argument("file", type=PICTURE, metavar="FILE", help="the PNG to write")
    about = "how long to wait for the desktop to show something (default: 30s)"
    parser.add_argument("--timeout", type=duration, default=30, metavar="DURATION", help=about)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel screenshot`, and return its exit code."""
    from tiercel.services.group import ServiceGroup

    config, name = configuration.load(), options.name
    if name not in (known := {*config.services, *config.hosts}):
        raise UsageError(f'tiercel.toml has no service or host "{name}". {suggest(name, known)}')
    with ServiceGroup.joining_layer(config, Evidence.for_project(config.root)) as services:
        try:
            if name in config.services:
                picture = services[name].screenshot(timeout=options.timeout)
            else:
                picture = services.desktop(name, timeout=options.timeout)
        except AssertionError as error:
            raise Unproven(str(error)) from None
    write_atomically(options.file, picture.read_bytes())
    print(f"Wrote {shown(options.file)}")
    return 0
