"""The one-sided 90% upper bound on a rate, by Clopper and Pearson's exact method.

The tests hold it to SciPy's, which would take the Start page a second to load.
"""

from bisect import bisect_left
from math import exp, lgamma, log, log1p

CONFIDENCE = 0.9
MOST_CASES = 100_000
STEPS = 10_000


def shows_under(rate: float, errors: int, cases: int) -> bool:
    """Whether so few errors would be seen at most one time in ten, were this the true rate."""
    if not 0 < rate < 1:
        return rate >= 1
    return errors < cases and sum(_binomial(count, cases, rate) for count in range(errors + 1)) <= 1 - CONFIDENCE


def upper_bound(errors: int, cases: int) -> float:
    """The least rate that these cases show the true one to be under, rounded up to a hundredth of a percent."""
    return bisect_left(range(STEPS), True, key=lambda step: shows_under(step / STEPS, errors, cases)) / STEPS


def cases_to_show(rate: float, errors: int = 0) -> int:
    """How many cases, with just these errors among them, show this rate. It stops at `MOST_CASES`."""
    return bisect_left(range(MOST_CASES), True, key=lambda cases: shows_under(rate, errors, cases))


def _binomial(count: int, cases: int, rate: float) -> float:
    ways = lgamma(cases + 1) - lgamma(count + 1) - lgamma(cases - count + 1)
    return exp(ways + count * log(rate) + (cases - count) * log1p(-rate))
