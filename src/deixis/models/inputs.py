"""What the models take. Rows lie end to end, and an image is held once however many questions it has.

I images, R their regions, B questions, C their choices, W words, E a word vector's width, D the features'.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from deixis.models.ragged import Ragged


@dataclass(frozen=True)
class Sizes:
    """What the data and perception decide about a model's shape."""

    features: int
    words: int
    sentences: int = 0
    tags: int = 0
    relations: int = 0
    answers: int = 0
    looks: int = 0  # the features' width, where words have looks in their space


@dataclass(frozen=True)
class Regions:
    layout: Ragged  # I sequences; each starts with the whole image
    features: Tensor  # R D
    boxes: Tensor  # R 4: corners, as fractions
    z: Tensor  # R
    scores: Tensor  # R
    colours: Tensor  # R COLOUR_BINS
    labels: Tensor  # R E: zero where a region has no label
    depth: Tensor  # I S S


@dataclass(frozen=True)
class Trees:
    layout: Ragged  # B sequences
    words: Tensor  # W E
    encoded: Tensor | None  # W F: from the frozen sentence encoder
    tags: Tensor  # W
    relations: Tensor  # W: to its head
    heads: np.ndarray  # W: its head's place in the question; -1 for a root
    looks: Tensor | None = None  # W D


@dataclass(frozen=True)
class OpenBatch:
    regions: Regions
    images: np.ndarray  # B: each question's image
    questions: Trees


@dataclass(frozen=True)
class Sentences:
    layout: Ragged
    encoded: Tensor  # W F: from the frozen sentence encoder
    words: Tensor  # W E: each word alone
    tagged: np.ndarray  # W: the region of its own image that a word tags; 0 for a plain word
    looks: Tensor | None = None  # W D


@dataclass(frozen=True)
class ChoiceBatch:
    regions: Regions
    images: np.ndarray  # B
    queries: Sentences  # B sequences
    choices: Sentences  # C sequences
    options: Ragged  # B sequences, of C rows
