"""Print the JSON Schema of tiercel.toml, for autocompletion in editors.

Name the saved file in the first line of tiercel.toml: "#:schema ./tiercel.schema.json".

example:
  tiercel schema > tiercel.schema.json
"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    """Set the handler of `tiercel schema`, which has no options."""
    parser.set_defaults(handler=_print_schema)


def _print_schema(_: argparse.Namespace) -> int:
    from tiercel.config.schema import schema_text

    print(schema_text(), end="")
    return 0
