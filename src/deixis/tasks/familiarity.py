"""Recognising a picture or a question that is unlike those that a model learnt from.

Each is a unit vector: the whole picture's features, or the mean of the question's words.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.tasks.batches import Batcher
from deixis.types import Scene

FOLDS = 5
# The shares of new pictures and questions that are flagged although they are like those of training.
# Training often has several views of one place, so new places are flagged more often than this says.
FLAGGED_PICTURES, FLAGGED_QUESTIONS = 0.01, 0.05
PICTURES_A_LANDMARK, FEWEST_PICTURES_A_LANDMARK = 6, 2  # a landmark is a mean, so that it is no one picture
MOST_LANDMARKS = 256
# Rewordings of a question are at least this alike. It matters where every picture had the same few questions.
REWORDING = 0.75
# And pictures under a fixed camera may be more alike than this, but another day's light should not be flagged.
SAME_SUBJECT = 0.8
# The "no" of "yes or no" is none.
NEGATION = re.compile(
    r"\b(not|never|without|neither|nor|nobody|nothing|none)\b|n ?['’] ?t\b|(?<!\bor )(?<!/)(?<!/ )\bno\b",
    re.IGNORECASE,
)


class Familiar(NamedTuple):
    landmarks: np.ndarray  # unit vectors
    threshold: float  # a vector is familiar where its product with some landmark reaches this

    def holds(self, vector: np.ndarray) -> bool:
        # `@` would wake NumPy's own threads, which then spin on the cores that torch needs.
        return bool(np.einsum("ld,d->l", self.landmarks, vector).max() >= self.threshold)


def picture_vector(scene: Scene) -> np.ndarray:
    return _unit(scene.features[0])


def is_negated(question: str) -> bool:
    return NEGATION.search(question) is not None


def question_vectors(batcher: Batcher, wordings: Sequence[Sequence[str]]) -> np.ndarray:
    """A "not" hardly moves a mean of words, yet reverses the answer. So a negated question points the other way."""
    in_context = batcher.sentences or batcher.meanings
    rows = in_context(wordings) if in_context else map(batcher.words, wordings)
    signs = np.array([-1 if is_negated(" ".join(words)) else 1 for words in wordings])
    return _unit(signs[:, None] * np.array([words.astype(np.float32).mean(0) for words in rows]))


def learn_pictures(vectors: np.ndarray, units: np.ndarray) -> Familiar:
    """`units` numbers what must be held out together, such as the pictures of one patient."""
    likeness = [(vectors[held] @ _cluster_means(vectors[~held]).T).max(1) for held in _folds(units) if not held.all()]
    return Familiar(_cluster_means(vectors), _threshold(likeness, FLAGGED_PICTURES, SAME_SUBJECT))


def learn_questions(vectors: np.ndarray, units: np.ndarray) -> Familiar:
    likeness = [(vectors[held] @ vectors[~held].T).max(1) for held in _folds(units) if not held.all()]
    landmarks = np.unique(vectors.astype(np.float16), axis=0).astype(np.float32)
    return Familiar(landmarks, _threshold(likeness, FLAGGED_QUESTIONS, REWORDING))


def _folds(units: np.ndarray) -> list[np.ndarray]:
    folds = np.unique(units, return_inverse=True)[1] % FOLDS
    return [folds == fold for fold in np.unique(folds)]


def _threshold(held_out_likeness: list[np.ndarray], flagged: float, highest: float) -> float:
    if not held_out_likeness:
        return highest
    likeness = np.concatenate(held_out_likeness)
    # The least alike of n is still more alike than one new case in n + 1, so few cases need a margin.
    margin = 0 if len(likeness) * flagged >= 1 else float(likeness.std())
    return min(float(np.quantile(likeness, flagged, method="lower")) - margin, highest)


def _cluster_means(vectors: np.ndarray) -> np.ndarray:
    """Spherical k-means, from evenly spaced members."""
    count = min(max(len(vectors) // PICTURES_A_LANDMARK, 1), MOST_LANDMARKS)
    means = vectors[np.linspace(0, len(vectors) - 1, count).astype(int)]
    for _ in range(10):
        members = np.eye(len(means), dtype=np.float32)[(vectors @ means.T).argmax(1)]
        is_large = members.sum(0) >= min(FEWEST_PICTURES_A_LANDMARK, len(vectors))
        means = _unit(members.T[is_large] @ vectors)
    return means


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
