"""Side-by-side timing, and the table that every benchmark prints."""

import statistics
import time
from collections.abc import Callable, Mapping


def side_by_side(
    contenders: Mapping[str, Callable[[], object]], rounds: int, *, warm_up: bool = True
) -> dict[str, float]:
    """Median seconds of each. They take turns, after one warm-up round, so that all meet the same load."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + warm_up):
        for name, contender in contenders.items():
            start = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken[warm_up:]) for name, taken in seconds.items()}


def show(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(case: str, ours: str, peer: str, result: str, target: str = "", met: bool | None = None) -> None:
    """One Markdown row: case, Tiercel, peer, result, target."""
    outcome = "" if met is None else ": met" if met else ": **missed**"
    print(f"| {case} | {ours} | {peer} | {result} | {target}{outcome} |", flush=True)


def speed_row(case: str, ours: float, peer_name: str, peer: float, target: float | None = None) -> None:
    """A row for "Tiercel is at least `target` times as fast as the peer"."""
    ratio = peer / ours
    goal = (f"{target:.3g}x", ratio >= target) if target else ()
    row(case, show(ours), f"{peer_name} {show(peer)}", f"{ratio:.2f}x", *goal)


def growth_row(case: str, usual: float, tenfold: float) -> None:
    """A row for a job with no peer, at a usual size and at ten times that. Time may grow with the job."""
    ratio = tenfold / usual
    row(
        case, show(usual), f"ten times the size {show(tenfold)}", f"{ratio:.1f}x the time", "12x", ratio <= 12
    )
