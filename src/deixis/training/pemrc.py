"""PEMRC: parameter estimation guided by multi-level reasoning confidence (PPTMCO Eq. 10).

The estimate is a running average of the weights, in which a step counts for more when its batch was answered
rightly and surely. As published, at least 82% of it is still the random start after 1,000 steps. So with
`pemrc_quick_start`, 1 - gamma gives way to a larger share until the run is long enough for Eq. 10 itself.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from deixis.training.config import TrainingConfig

QUICK_START = 9  # a share of 9 / (n + 9) averages about the last tenth of n steps


@dataclass
class Pemrc:
    beta_sum: float = 0.0
    last_accuracy: float = 0.0

    def share(self, questions: int, right: int, right_and_sure: int, config: TrainingConfig) -> float:
        """How much of the estimate this step's weights replace. Counts are over the whole batch."""
        accuracy, quality = right / questions, right_and_sure / questions
        beta = 1.0 if quality > config.c_batch and accuracy > self.last_accuracy else quality
        if not config.pemrc_quick_start:
            share = beta * (1 - config.gamma)  # Eq. 10
        elif self.beta_sum:
            share = beta * max(1 - config.gamma, QUICK_START / (self.beta_sum + QUICK_START))
        else:
            share = 1.0  # nothing has counted yet, so there is no estimate worth keeping
        self.beta_sum, self.last_accuracy = self.beta_sum + beta, accuracy
        return share


@torch.no_grad()
def blend(estimate: Iterable[Tensor], weights: Iterable[Tensor], share: float) -> None:
    torch._foreach_lerp_(list(estimate), list(weights), share)
