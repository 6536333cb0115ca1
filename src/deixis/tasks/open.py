"""Open questions: the network scores each answer of a list that it learnt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from deixis.models.inputs import OpenBatch
from deixis.models.ragged import to_device
from deixis.scoring.answers import Targets
from deixis.scoring.rules import example_score
from deixis.tasks.task import Task, Verdict
from deixis.types import Parse

# A model that learnt this answer never gives it. Its share of the logits says that the question's subject is absent.
NOT_IN_THE_PICTURE = "(not in the picture)"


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
