"""What n trials show, and whether a rate has dropped. No I/O."""

from collections.abc import Sequence
from math import comb, exp, lgamma, sqrt

from msgspec import Struct

from tiercel.core.verdicts import Verdict

_Z = 1.959963984540054
"""For 95%."""
_SIGNIFICANCE = 0.025
"""One side of that."""
WINDOW = 20
"""How many earlier runs a rate is compared with."""


def wilson(passes: int, n: int) -> tuple[float, float]:
    """The 95% Wilson interval of a pass rate."""
    centre = passes + _Z**2 / 2
    spread = _Z * sqrt(passes * (n - passes) / n + _Z**2 / 4)
    low, high = ((centre + sign * spread) / (n + _Z**2) for sign in (-1, 1))
    return low if passes else 0.0, high if passes < n else 1.0


def pass_at_k(passes: int, n: int, k: int) -> float:
    """The chance that at least one of k trials passes."""
    return (comb(n, k) - comb(n - passes, k)) / comb(n, k)


def pass_hat_k(passes: int, n: int, k: int) -> float:
    """The chance that all of k trials pass."""
    return comb(passes, k) / comb(n, k)


def chance_of_so_few(passes: int, n: int, earlier_passes: int, earlier_n: int) -> float:
    """Fisher's exact test, one-sided: how likely so few passes are if the rate has not changed."""
    good, total = passes + earlier_passes, n + earlier_n
    return sum(
        exp(_log_comb(good, count) + _log_comb(total - good, n - count) - _log_comb(total, n))
        for count in range(max(0, n - (total - good)), passes + 1)
    )


def _log_comb(n: int, k: int) -> float:
    """Exact numbers would take minutes for thousands of trials."""
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def show_rate(passes: int, n: int) -> str:
    """A pass rate with its interval, for a message."""
    low, high = wilson(passes, n)
    return f"{passes / n:.2f} (95% interval {low:.2f} to {high:.2f})"


class Rule(Struct, frozen=True):
    """How many trials to run, and how many must pass."""

    n: int
    needed: int
    k: int
    stop_early: bool = False

    def verdict(self, verdicts: Sequence[Verdict]) -> Verdict:
        """The verdict so far. An unproven or remaining trial could go either way."""
        if verdicts.count(Verdict.PASSED) >= self.needed:
            return Verdict.PASSED
        return Verdict.FAILED if verdicts.count(Verdict.FAILED) > self.n - self.needed else Verdict.UNPROVEN

    def is_over(self, verdicts: Sequence[Verdict]) -> bool:
        """Whether no more trials need to run."""
        return len(verdicts) >= self.n or (self.stop_early and self.verdict(verdicts) is not Verdict.UNPROVEN)


class Rate(Struct, frozen=True):
    """The JSON field "trials" of a check."""

    n: int
    """The trials that ran."""
    passes: int
    needed: int
    rate: float
    interval: tuple[float, float] | None
    """This and the next two are None if it stopped early: where it stopped depended on the results."""
    pass_at_k: float | None
    pass_hat_k: float | None
    k: int
    planned: int
    unproven: int
    verdicts: tuple[Verdict, ...]

    @classmethod
    def of(cls, rule: Rule, verdicts: Sequence[Verdict]) -> "Rate":
        """The statistics of these trials."""
        n, passes, k = len(verdicts), verdicts.count(Verdict.PASSED), rule.k
        interval = at_k = hat_k = None
        if n == rule.n:
            interval, at_k, hat_k = wilson(passes, n), pass_at_k(passes, n, k), pass_hat_k(passes, n, k)
        unproven = n - passes - verdicts.count(Verdict.FAILED)
        return cls(
            n, passes, rule.needed, passes / n, interval, at_k, hat_k, k, rule.n, unproven, tuple(verdicts)
        )

    @property
    def judged(self) -> int:
        """The number of trials that passed or failed."""
        return self.n - self.unproven

    @property
    def stopped(self) -> bool:
        """Whether it stopped early."""
        return self.n < self.planned

    def __str__(self) -> str:
        unproven = f", {self.unproven} unproven" if self.unproven else ""
        counts = f"{self.passes} of {self.n} trials passed{unproven}, {self.needed} needed"
        if self.stopped:
            return f"{counts}; stopped early, of {self.planned}"
        chances = f"pass@{self.k} {self.pass_at_k:.2f}, pass^{self.k} {self.pass_hat_k:.2f}"
        return f"{counts}; rate {show_rate(self.passes, self.n)}, {chances}"


def drop(now: Rate, earlier: Sequence[Rate]) -> str:
    """A message if the rate is significantly below that of earlier runs, and otherwise empty."""
    runs = [rate for rate in earlier if not rate.stopped][-WINDOW:]
    passes, n = sum(rate.passes for rate in runs), sum(rate.judged for rate in runs)
    if now.stopped or (chance := chance_of_so_few(now.passes, now.judged, passes, n)) >= _SIGNIFICANCE:
        return ""
    return (
        f"The rate has dropped: {now.passes} of {now.judged} trials passed, against {passes} of {n} "
        f"in the runs before (p = {chance:.2g})."
    )
