"""The JSON fields that a run adds to its layers and checks. Reports read those of `core.fields` too."""

from typing import Any

from tiercel.core.fields import Field
from tiercel.evals.statistics import Rate

PARTIAL = Field("partial", bool)
"""Of a layer: only some of its tests were selected."""
STOPPED_EARLY = Field("stopped_early", str)
"""Of a layer: why some of its selected tests may have no result."""
INPUTS = Field("inputs", str)
"""Of a layer: a hash of everything that it ran on."""
CHANGED = Field("changed", list[str])
"""Of a layer: the files that changed since its previous run."""
VANISHED = Field("vanished", list[str])
"""Of a layer: the tests that its last full run had, and this one lacks."""
NEWLY_SKIPPED = Field("newly_skipped", list[str])
"""Of a layer: the tests that ran in its last full run, and were skipped in this one."""
NESTED = Field("nested", tuple[dict[str, Any], ...])
"""Of a layer that runs Tiercel commands: the name and the fields of each layer that they reported."""
OUTSIDE_TESTS = Field("outside_tests", bool)
"""Of a check: it stands for a file, a package or a hook, whose tests may not have run."""
QUARANTINED = Field("quarantined", str)
"""Of a failed check: the date on which its quarantine ends."""
TRIALS = Field("trials", Rate)
"""Of a check: its pass rate over repeated trials or cases."""
USED_STUB = Field("used_hollow", bool)
"""Of a check during `tiercel audit`: whether the test called the stub."""
