"""Print the JSON Schema of tiercel.toml, for autocompletion in editors.

Name the saved file in the first line of tiercel.toml: "#:schema ./tiercel.schema.json".

example:
  tiercel schema > tiercel.schema.json
"""

import argparse


def main(_: argparse.Namespace) -> int:
    """Run `tiercel schema`, and return its exit code."""
    from tiercel.config.schema import schema_text

    print(schema_text(), end="")
    return 0
