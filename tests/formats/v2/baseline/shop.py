import argparse
import pathlib
import sys

parser = argparse.ArgumentParser(prog="shop")
commands = parser.add_subparsers(dest="command", required=True)
commands.add_parser("purge", help="remove all").add_argument("--yes", action="store_true")
commands.add_parser("sync", help="fetch orders").add_argument("--dry-run", action="store_true")
if parser.parse_args().command == "purge":
    sys.exit("Refusing without --yes")
(pathlib.Path.home() / "audit.log").touch()
