"""Open questions: the network scores each answer of a list that it learnt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.models.inputs import OpenBatch
from deixis.models.ragged import to_device
from deixis.scoring.answers import Targets
from deixis.scoring.rules import example_score
from deixis.tasks.calibration import minimise, most_certain
from deixis.tasks.task import Task, Verdict
from deixis.types import Parse

# For the best answer, then for the runners-up: the weights of its logit, of its lead, and of a constant.
UNCALIBRATED = (1.0, 0.0, 0.0) * 2
# A model that learnt this answer never gives it. Its share of the logits says that the question's subject is absent.
NOT_IN_THE_PICTURE = "(not in the picture)"
LARGEST_LEAD = 6  # a wider one says nothing more


@dataclass(frozen=True)
class OpenTask(Task):
    parse: Callable[[int], Parse]
    answers: Sequence[str]
    soft_targets: Targets
    softmax_loss: float = 0

    def inputs(self, indices: np.ndarray) -> OpenBatch:
        return self.batcher.open(*self.scenes(indices), [self.parse(index) for index in indices.tolist()])

    def targets(self, indices: np.ndarray) -> Tensor:
        targets = np.zeros((len(indices), len(self.answers)), np.float32)
        for row, index in enumerate(indices.tolist()):
            for answer, target in self.soft_targets(self.examples[index].answers).items():
                targets[row, answer] = target
        return to_device(targets, self.batcher.device)

    def judge(self, logits: Tensor, targets: Tensor) -> Verdict:
        """STCGN Eq. 14, summed over answers: the paper's clipping norm assumes that scale."""
        losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(-1)
        if self.softmax_loss:  # beyond the paper: answers compete, so rare ones are learnt in far fewer steps
            shares = targets / targets.sum(-1, keepdim=True).clamp(min=1)
            losses = losses + self.softmax_loss * functional.cross_entropy(logits, shares, reduction="none")
        best, top = logits.detach().max(-1)
        belief = (logits.detach().softmax(-1) * targets).sum(-1)
        return Verdict(losses, targets.gather(1, top[:, None])[:, 0] > 0.5, best.sigmoid(), belief)

    def score(self, index: int, top: int) -> float:
        return example_score(self.examples[index], self.answers[top])

    def wording(self, index: int) -> Sequence[str]:
        return self.parse(index).words


def confidences(logits: Sequence[float], calibration: Sequence[float], held_out_pictures: int | None) -> list[float]:
    """For answers sorted best first."""
    as_best, as_runner_up = (_clues(torch.tensor(logits)) @ torch.tensor(calibration).view(2, 3).T).sigmoid().T
    fitted = np.minimum.accumulate(torch.cat([as_best[:1], as_runner_up[1:]]).numpy())
    if held_out_pictures is not None and fitted.sum() > 1:  # the runners-up share what the best leaves
        fitted[1:] *= (1 - fitted[0]) / fitted[1:].sum()
    return (fitted * most_certain(held_out_pictures)).tolist()


def fit_calibration(logits: Sequence[Sequence[float]], scores: Sequence[Sequence[float]]) -> tuple[float, ...]:
    """Platt scaling of each question's top answers against what each would score."""
    top = min(map(len, logits))  # a fold with very few rows may know fewer answers
    clues, earned = _clues(torch.tensor([row[:top] for row in logits])), torch.tensor([row[:top] for row in scores])

    def fit(ranks: slice) -> list[float]:
        def loss(weights: Tensor) -> Tensor:
            fitted = clues[:, ranks] @ _ordered(weights)
            return functional.binary_cross_entropy_with_logits(fitted, earned[:, ranks], reduction="sum")

        return _ordered(minimise(loss, UNCALIBRATED[:3])).tolist()

    return (*fit(slice(1)), *fit(slice(1, None)))


def _clues(logits: Tensor) -> Tensor:
    """For answers sorted best first: each one's logit, its lead over the best other, and 1."""
    rivals = logits[..., :1].expand_as(logits).clone()
    rivals[..., 0] = logits[..., min(1, logits.shape[-1] - 1)]
    return torch.stack([logits, (logits - rivals).clamp(max=LARGEST_LEAD), torch.ones_like(logits)], -1)


def _ordered(weights: Tensor) -> Tensor:
    """Slopes of 0 or more keep the answers in the model's order."""
    return torch.cat([weights[:2].clamp(min=0), weights[2:]])
