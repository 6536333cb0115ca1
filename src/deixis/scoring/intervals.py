"""How far a score can be trusted, and whether two scores really differ.

Questions about one picture tend to be right or wrong together, so whole pictures are resampled, never questions.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

DRAWS = 4_000  # another seed moves an interval's ends by about 1% of its width
FLIPS = 20_000  # so the smallest p is 0.00005
BATCH = 200  # draws held in memory at once
TAILS = (0.025, 0.975)
# Resampling cannot invent a failure, so ten right answers would give 100 to 100. Half a picture at the worst
# score, and half at the best, join the real ones: with one question a picture, this is Jeffreys' interval.
PRIOR_PICTURES = 0.5


class Comparison(NamedTuple):
    difference: float  # first minus second, in points
    interval: tuple[float, float]  # 95%
    p: float  # how often chance alone would give a difference as large, either way


def interval_by_picture(scores: Sequence[float], pictures: Sequence[Hashable]) -> tuple[float, float]:
    """The 95% interval, in percent, of the mean of `scores` (0 to 1). `pictures` names the picture of each."""
    totals, sizes = _by_picture(scores, pictures)
    return _interval(totals, sizes, worst=0)


def paired_test(first: Sequence[float], second: Sequence[float], pictures: Sequence[Hashable]) -> Comparison:
    """Compare two models' scores (0 to 1) on the same questions."""
    differences = [one - other for one, other in zip(first, second, strict=True)]
    totals, sizes = _by_picture(differences, pictures)
    difference = round(float(100 * totals.sum() / sizes.sum()), 2)
    return Comparison(difference, _interval(totals, sizes, worst=-1), _chance_of_lead(totals))


def _by_picture(scores: Sequence[float], pictures: Sequence[Hashable]) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's total score, and its number of questions."""
    numbers: dict[Hashable, int] = {}
    picture_of = [numbers.setdefault(picture, len(numbers)) for picture in pictures]
    return np.bincount(picture_of, weights=scores).round(9), np.bincount(picture_of)


def _interval(totals: np.ndarray, sizes: np.ndarray, worst: float) -> tuple[float, float]:
    """The Bayesian bootstrap. Pictures that scored alike share one draw, so many pictures cost no more than few."""
    kinds, copies = np.unique(np.column_stack([totals, sizes]), axis=0, return_counts=True)
    typical = sizes.mean()
    kinds = np.vstack([kinds, [worst * typical, typical], [typical, typical]])
    copies = np.append(copies, [PRIOR_PICTURES, PRIOR_PICTURES])
    random = np.random.default_rng(0)
    means = []
    for _ in range(DRAWS // BATCH):
        weights = random.standard_gamma(copies, (BATCH, len(copies)))
        earned, asked = (weights @ kinds).T
        means.append(earned / asked)
    low, high = np.quantile(means, TAILS)
    measured = totals.sum() / sizes.sum()
    return round(100 * float(min(low, measured)), 2), round(100 * float(max(high, measured)), 2)


def _chance_of_lead(totals: np.ndarray) -> float:
    """A permutation test: were the models alike, each picture's lead could as well have gone to the other."""
    leads, copies = np.unique(np.abs(totals), return_counts=True)
    observed = abs(totals.sum()) - 1e-6  # so that rounding does not break a tie
    random = np.random.default_rng(0)
    as_large = 0
    for _ in range(FLIPS // BATCH):
        for_first = random.binomial(copies, 0.5, (BATCH, len(copies)))
        for_second = copies - for_first
        as_large += int((np.abs((for_first - for_second) @ leads) >= observed).sum())
    return (as_large + 1) / (FLIPS + 1)
