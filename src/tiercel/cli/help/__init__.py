"""Reads a help text: its usage, commands, options and required arguments. No I/O."""

from msgspec import structs

from tiercel.cli.help.commands import commands_in
from tiercel.cli.help.layout import plain_lines, sections, take_usage
from tiercel.cli.help.model import CommandPath, Page
from tiercel.cli.help.options import choices_in, options_in, positional_types
from tiercel.cli.help.usage import has_slot, required_in, switches_in


def parse_help(text: str, path: CommandPath = ()) -> Page:
    """Parse a help text. `path` is the command whose help this is meant to be."""
    lines = plain_lines(text)
    plain = "\n".join(lines).strip("\n")
    usage = take_usage(lines, path)
    found = list(sections(lines))
    commands = commands_in(found, usage, path)
    options = options_in(found)
    listed = {name for option in options for name in option.names}
    options += {one.name: one for one in switches_in(usage) if one.name not in listed}.values()
    names = [one.path[-1] for one in commands]
    is_group = bool(commands) and (not usage or any(has_slot(form, path, names) for form in usage))
    # Cobra prints whatever its author wrote as the usage.
    cobra = "[flags]" in " ".join(usage) or "\nFlags:\n" in plain
    required = [] if is_group else required_in(usage, path, options, free_text=cobra)
    types = positional_types(found) if required else {}
    for place, one in enumerate(required):
        if kind := types.get(one.name.lower()):
            required[place] = structs.replace(
                one, values=(f"{one.values[0]} {kind}",), choices=choices_in(kind)
            )
    return Page(plain, tuple(usage), tuple(commands), tuple(options), tuple(required), is_group)
