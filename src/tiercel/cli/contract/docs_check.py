"""The check that the reference docs name every command and flag."""

from collections.abc import Sequence
from pathlib import Path

from tiercel.cli.contract.crawler import Command
from tiercel.cli.contract.outcome import CheckBuilder, Outcome
from tiercel.cli.help.model import mentions
from tiercel.core.errors import UsageError
from tiercel.core.files import read_text


def read_docs(root: Path, patterns: Sequence[str]) -> str:
    """The text of all matching pages, on one line."""
    texts: list[str] = []
    for pattern in patterns:
        from tiercel.project.listing import files_on_disk

        inside = not Path(pattern).is_absolute() and pattern.strip("./")
        pages = [root / name for name in files_on_disk(root, pattern)] if inside else []
        if not pages:
            raise UsageError(f'tiercel.toml: docs has "{pattern}", which matches no file beside or below it.')
        texts += map(read_text, pages)
    # A path may be wrapped over two lines, and Markdown and roff may escape a dash.
    return " ".join(" ".join(texts).replace("\\-", "-").split())


def check_docs(docs: str, where: str, command: Command, program: str) -> Outcome:
    """Check that the docs name the command and its flags."""
    check, path = CheckBuilder("docs", command.path), " ".join(command.path)
    # One word such as "list" is in any prose, so it counts only where it is written as a command.
    forms = (
        [path] if " " in path else [f"{program} {path}", f"`{path}", f"# {path}", f"*{path}*", f">{path}<"]
    )
    if path and not any(mentions(docs, form) or (not form[-1].isalnum() and form in docs) for form in forms):
        check.fail("docs lack the command", f'The docs ({where}) do not name the command "{program} {path}"')
    options = command.page.options if command.page else ()
    flags = [option.name for option in options if option.name not in ("--help", "-h")]
    if missing := [flag for flag in dict.fromkeys(flags) if not mentions(docs, flag)]:
        text = f"The docs ({where}) do not name {', '.join(missing)}"
        check.fail([f"docs lack {flag}" for flag in missing], text)
    return check.finish("The docs name the command and its flags.")
