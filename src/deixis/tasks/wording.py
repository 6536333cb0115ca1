"""What a model with no landmarks among questions makes of a wording: whether it is familiar, and how hard."""

import zlib
from collections.abc import Callable, Collection, Sequence

import numpy as np

from deixis.data.limits import WORD

FAMILIAR_SHARE = 0.6


def checksums(text: str) -> list[int]:
    return [zlib.crc32(word.encode()) for word in WORD.findall(text.casefold()) if word.isalpha()]


def trust_in_wording(question: str, familiar: Collection[int]) -> float:
    """1 for the language of training; near 0 where most words are new, as in another language."""
    if not familiar:
        return 1.0
    words = checksums(question)
    return min(sum(word in familiar for word in words) / max(len(words), 1) / FAMILIAR_SHARE, 1) ** 4


def mean_meaning(vectors_of: Callable[[Sequence[str]], np.ndarray], words: Sequence[str]) -> np.ndarray:
    """A unit vector."""
    total = vectors_of(words).astype(np.float32).sum(0)
    return total / max(float(np.linalg.norm(total)), 1e-9)


def ease_of_wording(meaning: np.ndarray, calibration: Sequence[float]) -> float:
    """What is added to the log odds that an answer is right."""
    return float((meaning * calibration[:-1]).sum() + calibration[-1])
