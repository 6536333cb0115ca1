"""Answering from a user's own list, with a network that scores only the answers that it learnt.

Each learnt answer gives its probability to the listed one that it means, if any: "dog" and "puppy" to "a dog".
"""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from deixis.scoring.answers import match_key
from deixis.tasks.batches import WordVectors

NONE_OF_THESE = "none of these"
# The likeness of two word vectors at which an answer starts to count for another, and at which it counts in full.
UNRELATED, SYNONYMOUS = 0.45, 0.8
# A list usually holds the right answer, so what falls outside it counts for this little.
OUTSIDE_WEIGHT = 0.02


class OwnAnswers:
    def __init__(self, listed: Sequence[str], learnt: Sequence[str], words: WordVectors) -> None:
        by_key = {match_key(text): text for text in reversed(listed)}
        none = by_key.pop(NONE_OF_THESE, NONE_OF_THESE)
        self.texts = (*reversed(by_key.values()), none)
        wanted, known = [bare(text) for text in self.texts[:-1]], [bare(text) for text in learnt]
        likeness = _unit_vectors(known, words) @ _unit_vectors(wanted, words).T
        credit = ((likeness - UNRELATED) / (SYNONYMOUS - UNRELATED)).clip(0, 1) ** 2
        # "Blue" is near "red", so a listed answer that the network knows takes only its synonyms' shares.
        is_same = np.array(known)[:, None] == np.array(wanted)
        credit[:, is_same.any(0)] *= likeness[:, is_same.any(0)] >= SYNONYMOUS
        credit[likeness < likeness.max(1, keepdims=True)] = 0
        credit = np.where(is_same.any(1, keepdims=True), is_same, credit)
        outside = OUTSIDE_WEIGHT * (1 - credit.sum(1, keepdims=True)).clip(0)
        self._credit = torch.as_tensor(np.hstack([credit, outside])).double()  # learnt answers x listed ones

    def log_shares(self, logits: Tensor) -> Tensor:
        """For each question and each of `texts`, the logarithm of its share."""
        mass = logits.cpu().double().softmax(1) @ self._credit + 1e-30
        return (mass / mass.sum(1, keepdim=True)).log()


def bare(text: str) -> str:
    return re.sub(r"^(an?|the) (?=.)|(?<=\w)\.$", "", match_key(text))


def _unit_vectors(texts: Sequence[str], words: WordVectors) -> np.ndarray:
    vectors = words(texts).astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
