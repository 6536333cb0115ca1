"""What the training loop needs to know of a set of questions: its batches, its loss, and what counts as right."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from torch import Tensor

from deixis.data.example import Example
from deixis.tasks.batches import Batcher
from deixis.types import Scene


class Verdict(NamedTuple):
    """One value for each question."""

    losses: Tensor
    right: Tensor
    confidence: Tensor  # in the top answer
    belief: Tensor  # in the question's label


@dataclass(frozen=True)
class Task(ABC):
    examples: Sequence[Example]
    images: np.ndarray  # each example's scene
    scene: Callable[[int], Scene]
    batcher: Batcher

    def __len__(self) -> int:
        return len(self.examples)

    @abstractmethod
    def inputs(self, indices: np.ndarray) -> Any: ...

    @abstractmethod
    def targets(self, indices: np.ndarray) -> Tensor: ...

    @abstractmethod
    def judge(self, logits: Tensor, targets: Tensor) -> Verdict: ...

    @abstractmethod
    def score(self, index: int, top: int) -> float:
        """What `eval` gives example `index` for the prediction `top`."""

    @abstractmethod
    def wording(self, index: int) -> Sequence[str]:
        """The question's words, as the network reads them."""

    def put_to(self, images: np.ndarray) -> Self:
        """The same questions about other scenes."""
        return replace(self, images=images)

    def scenes(self, indices: np.ndarray) -> tuple[list[Scene], np.ndarray]:
        """The distinct scenes of these examples, and each example's place among them."""
        distinct, images = np.unique(self.images[indices], return_inverse=True)
        return [self.scene(image) for image in distinct.tolist()], images
