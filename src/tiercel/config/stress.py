"""The `[stress.NAME]` table."""

from typing import Annotated, Any

from msgspec import Meta

from tiercel.config.tables import Duration, Runnable, check_names


class Stress(Runnable, frozen=True):
    """A command to put under load. In `run`, {n} is the call's number and {input} its line of `inputs`."""

    count: Annotated[int, Meta(ge=1)] | None = None
    """How many calls to make. With neither this nor `duration`: one for each input, or else 10."""
    duration: Duration | None = None
    """Start no call after this time."""
    concurrency: Annotated[int, Meta(ge=1, le=512)] = 1
    """How many calls run at once."""
    rate: Annotated[float, Meta(ge=0.00001)] | None = None
    """The maximum number of calls to start per second, retries included."""
    inputs: str | None = None
    """A file with one input on each line, relative to tiercel.toml. They are used in turn."""
    timeout: Duration = "60s"
    """How long one call may take."""
    retries: Annotated[int, Meta(ge=0)] = 0
    """How many times to retry a call that failed."""
    max_errors: Annotated[float, Meta(ge=0, le=100)] = 0
    """The percentage of calls that may fail."""
    max_p95: Duration | None = None
    """The limit on the 95th percentile of the successful calls' durations."""
    requires: tuple[str, ...] = ()
    """Gates that must be open. The command gets their secrets."""

    def check(self, config: Any) -> None:
        """Validate the names of its gates."""
        check_names("requires", self.requires, "gate", config.gates)
