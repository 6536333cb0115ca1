"""Accuracy against coverage: what is gained by leaving a model's least confident answers to a person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.scoring.calibration import interval

TARGET = 0.9
# Few and round: the more thresholds are tried, the likelier it is that one passes by luck.
THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


class Cut(NamedTuple):
    """The answers that have at least some confidence. Figures other than `kept` run from 0 to 1."""

    min_confidence: float
    kept: int
    coverage: float
    accuracy: float
    low: float  # the ends of accuracy's 95% interval
    high: float


def cuts(confidences: Sequence[float | None], earned: Sequence[float]) -> list[Cut]:
    """One for each threshold that keeps any answers. There are none for a model without confidences."""
    if len(confidences) == 0 or any(confidence is None for confidence in confidences):
        return []
    stated, scores = np.asarray(confidences, float), np.asarray(earned, float)
    result = []
    for threshold in THRESHOLDS:
        kept = scores[stated >= threshold].tolist()
        if kept:
            low, high = interval(kept)
            result.append(
                Cut(threshold, len(kept), len(kept) / len(scores), float(np.mean(kept)), low / 100, high / 100)
            )
    return result


def suggested_min_confidence(
    confidences: Sequence[float | None], earned: Sequence[float], target: float = TARGET
) -> float | None:
    """The lowest threshold whose answers reach `target` even at the low end of their 95% interval.

    0 means that every answer can be kept. None means that the data cannot show any threshold to be enough:
    the model is not that good, or the questions are too few. To show 90% takes 35 answers with no mistake.
    """
    return next((cut.min_confidence for cut in cuts(confidences, earned) if cut.low >= target), None)
