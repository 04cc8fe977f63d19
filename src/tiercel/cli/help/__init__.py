"""Reads a help text: its usage, commands, options and required arguments. No I/O."""

from tiercel.cli.help.model import Argument, CommandPath, Listed, Option, Page
from tiercel.cli.help.page import parse_help

__all__ = ["Argument", "CommandPath", "Listed", "Option", "Page", "parse_help"]
