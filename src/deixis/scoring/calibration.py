"""How well confidence predicts being right, and how sure a score is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BINS = 10


class Bin(NamedTuple):
    questions: int
    confidence: float
    accuracy: float


def reliability(confidences: Sequence[float], scores: Sequence[float]) -> list[Bin]:
    """The non-empty ones of ten equal ranges of confidence."""
    stated, earned = np.asarray(confidences), np.asarray(scores)
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    return [
        Bin(int((inside := bins == index).sum()), float(stated[inside].mean()), float(earned[inside].mean()))
        for index in np.unique(bins)
    ]


def calibration_error(confidences: Sequence[float], scores: Sequence[float]) -> float:
    """Expected calibration error."""
    return sum(b.questions * abs(b.confidence - b.accuracy) for b in reliability(confidences, scores)) / len(scores)


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's 95% interval, in percent. It stays honest for few questions and for all-right groups."""
    count, mean, z = len(scores), float(np.mean(scores)), 1.96
    centre = (mean + z**2 / (2 * count)) / (1 + z**2 / count)
    reach = z * (mean * (1 - mean) / count + z**2 / (4 * count**2)) ** 0.5 / (1 + z**2 / count)
    return 100 * max(centre - reach, 0), 100 * min(centre + reach, 1)
