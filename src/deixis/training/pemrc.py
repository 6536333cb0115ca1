"""Parameter estimation guided by multi-level reasoning confidence (PPTMCO Eq. 10).

As published, 82% of the estimate is still the random start after 1,000 steps. So 1 - gamma gives way to
9 / (n + 9) while that is larger, n being the sum of earlier betas. Late in a long run this is Eq. 10.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from deixis.training.config import TrainingConfig


@dataclass
class Pemrc:
    beta_sum: float = 0.0
    last_accuracy: float = 0.0

    def share(self, questions: int, right: int, right_and_sure: int, config: TrainingConfig) -> float:
        """How much of the estimate this step's weights replace. Counts are over the whole batch."""
        accuracy, quality = right / questions, right_and_sure / questions
        beta = 1.0 if quality > config.c_batch and accuracy > self.last_accuracy else quality
        share = beta * max(1 - config.gamma, 9 / (self.beta_sum + 9)) if self.beta_sum else 1.0
        self.beta_sum, self.last_accuracy = self.beta_sum + beta, accuracy
        return share


@torch.no_grad()
def blend(estimate: Iterable[Tensor], weights: Iterable[Tensor], share: float) -> None:
    torch._foreach_lerp_(list(estimate), list(weights), share)
