"""pytest processes that are started ahead of the next run, with their libraries loaded and a browser open."""


class Spares:
    """Lasts for a whole `--watch`."""

    def refill(self) -> None:
        """Start a spare for each layer that has used its own. Call it when a run has ended."""

    def close(self) -> None:
        """End them all."""
