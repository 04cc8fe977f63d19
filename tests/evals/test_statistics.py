"""Each figure against a calculation that shares no formula with ours: counting, or bisection."""

from fractions import Fraction
from itertools import combinations, product
from statistics import NormalDist

import pytest

from tiercel.core.verdicts import Verdict
from tiercel.evals.statistics import Rate, Rule, chance_of_so_few, drop, pass_at_k, pass_hat_k, wilson

P, F, U = Verdict.PASSED, Verdict.FAILED, Verdict.UNPROVEN


def rate(passes, n, unproven=0):
    return Rate.of(Rule(n, 1, 1), [P] * passes + [U] * unproven + [F] * (n - passes - unproven))


def test_pass_at_k_and_pass_hat_k_equal_a_count_of_all_subsets():
    for n in range(1, 9):
        for passes, k in product(range(n + 1), range(1, n + 1)):
            draws = list(combinations([True] * passes + [False] * (n - passes), k))
            assert pass_at_k(passes, n, k) == float(Fraction(sum(map(any, draws)), len(draws)))
            assert pass_hat_k(passes, n, k) == float(Fraction(sum(map(all, draws)), len(draws)))


def test_the_interval_holds_just_the_rates_that_the_score_test_accepts():
    z = NormalDist().inv_cdf(0.975)

    def edge(inside, outside, seen, n):
        for _ in range(60):
            p = (inside + outside) / 2
            inside, outside = (p, outside) if (seen - p) ** 2 <= z * z * p * (1 - p) / n else (inside, p)
        return inside

    for n in (1, 2, 5, 10, 37, 1000):
        for passes in range(0, n + 1, max(1, n // 40)):
            seen = passes / n
            assert wilson(passes, n) == pytest.approx(
                (edge(seen, 0, seen, n), edge(seen, 1, seen, n)), abs=1e-12
            )
    assert wilson(10, 10) == (pytest.approx(0.7225, abs=1e-4), 1)


def test_fishers_test_equals_a_count_of_all_ways_to_deal_the_passes():
    for n, earlier_n in ((3, 5), (5, 6)):
        for passes, earlier in product(range(n + 1), range(earlier_n + 1)):
            deals = list(combinations(range(n + earlier_n), passes + earlier))
            as_few = sum(sum(place < n for place in deal) <= passes for deal in deals)
            assert chance_of_so_few(passes, n, earlier, earlier_n) == pytest.approx(as_few / len(deals))


def test_only_a_real_drop_is_flagged():
    assert "4 of 10 trials passed, against 28 of 30" in drop(
        rate(4, 10), [rate(9, 10), rate(10, 10), rate(9, 10)]
    )
    assert not drop(rate(8, 10), [rate(9, 10), rate(10, 10), rate(9, 10)])
    assert not drop(rate(0, 10), [])
    assert not drop(rate(10, 10), [rate(1, 10)])
    assert not drop(rate(1, 10, unproven=9), [rate(10, 10)] * 5)
    assert not drop(Rate.of(Rule(10, 10, 1, True), [F]), [rate(10, 10)] * 20)


def test_stopping_early_never_changes_the_verdict():
    for needed, verdicts in product(range(1, 6), product((P, F, U), repeat=5)):
        rule = Rule(5, needed, 2, stop_early=True)
        ran = next(verdicts[:count] for count in range(1, 6) if rule.is_over(verdicts[:count]))
        assert rule.verdict(ran) is rule.verdict(verdicts)
        assert (Rate.of(rule, ran).pass_hat_k is None) == (len(ran) < 5)


def test_fishers_test_holds_for_the_most_trials():
    # The normal approximation, with its correction for continuity.
    spread = (10_000 * 0.25 * 200_000 / 209_999) ** 0.5
    assert chance_of_so_few(4900, 10_000, 100_100, 200_000) == pytest.approx(
        NormalDist(5000, spread).cdf(4900.5), rel=1e-3
    )
