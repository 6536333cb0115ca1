"""What the loop needs to know of a set of questions: its batches, its loss, and what counts as right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.data.example import Example
from deixis.scoring.answers import Targets, answer_score
from deixis.tasks.batches import Batcher
from deixis.types import Parse, Scene, Tagged


class Verdict(NamedTuple):
    """One value for each question."""

    losses: Tensor
    right: Tensor
    confidence: Tensor


@dataclass(frozen=True)
class Task:
    examples: Sequence[Example]
    images: np.ndarray  # each example's scene
    scene: Callable[[int], Scene]
    batcher: Batcher

    def __len__(self) -> int:
        return len(self.examples)

    def inputs(self, indices: np.ndarray) -> Any:
        raise NotImplementedError

    def targets(self, indices: np.ndarray) -> Tensor:
        raise NotImplementedError

    def judge(self, logits: Tensor, targets: Tensor) -> Verdict:
        raise NotImplementedError

    def score(self, index: int, top: int) -> float:
        """What `eval` gives example `index` for the prediction `top`."""
        raise NotImplementedError

    def _scenes(self, indices: np.ndarray) -> tuple[list[Scene], np.ndarray]:
        distinct, images = np.unique(self.images[indices], return_inverse=True)
        return [self.scene(image) for image in distinct.tolist()], images


@dataclass(frozen=True)
class OpenTask(Task):
    parse: Callable[[int], Parse]
    answers: Sequence[str]
    soft_targets: Targets
    softmax_loss: float = 0

    def inputs(self, indices: np.ndarray) -> Any:
        return self.batcher.open(*self._scenes(indices), [self.parse(index) for index in indices.tolist()])

    def targets(self, indices: np.ndarray) -> Tensor:
        targets = np.zeros((len(indices), len(self.answers)), np.float32)
        for row, index in enumerate(indices.tolist()):
            for answer, target in self.soft_targets(self.examples[index].answers).items():
                targets[row, answer] = target
        return torch.as_tensor(targets, device=self.batcher.device)

    def judge(self, logits: Tensor, targets: Tensor) -> Verdict:
        """STCGN Eq. 14, summed over answers: the paper's clipping norm assumes that scale."""
        losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(-1)
        if self.softmax_loss:  # beyond the paper: answers compete, so rare ones are learnt in far fewer steps
            shares = targets / targets.sum(-1, keepdim=True).clamp(min=1)
            losses = losses + self.softmax_loss * functional.cross_entropy(logits, shares, reduction="none")
        best, top = logits.detach().max(-1)
        return Verdict(losses, targets.gather(1, top[:, None])[:, 0] > 0.5, best.sigmoid())

    def score(self, index: int, top: int) -> float:
        return answer_score(self.answers[top], self.examples[index].answers)


@dataclass(frozen=True)
class ChoiceTask(Task):
    texts: Callable[[int], tuple[Tagged, list[Tagged]]]  # an example's query and options
    labels: np.ndarray

    def inputs(self, indices: np.ndarray) -> Any:
        queries, options = zip(*map(self.texts, indices.tolist()), strict=True)
        return self.batcher.choices(*self._scenes(indices), queries, options)

    def targets(self, indices: np.ndarray) -> Tensor:
        return torch.as_tensor(self.labels[indices], device=self.batcher.device)

    def judge(self, logits: Tensor, targets: Tensor) -> Verdict:
        confidence, top = logits.detach().softmax(-1).max(-1)
        return Verdict(functional.cross_entropy(logits, targets, reduction="none"), top == targets, confidence)

    def score(self, index: int, top: int) -> float:
        return float(top == self.labels[index])
