"""Checks of what was built, rather than of its source."""

from tiercel.artifact.checks import check_artifact

__all__ = ["check_artifact"]
