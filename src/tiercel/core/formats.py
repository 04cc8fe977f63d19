"""The version that every stored format carries."""

from tiercel.core.errors import UsageError
from tiercel.core.text import shorten


def is_readable(version: object, newest: int) -> bool:
    """Whether this release knows that version. Working state in another is simply made again."""
    return type(version) is int and 1 <= version <= newest


def check_format(version: object, newest: int, where: str) -> None:
    """Refuse a file that this release cannot read whole."""
    if not is_readable(version, newest):
        is_newer = type(version) is int and version > newest
        fix = "which needs a newer Tiercel" if is_newer else f"but the newest is the number {newest}"
        raise UsageError(f"{where}: is in format {shorten(repr(version), 40)}, {fix}.")
