"""From regions to answers: top-down attention (Eq. 12), and two additions that the paper does not have.

B questions, K regions, Q the questions' regions, A answers, E a word vector's width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import count_bump
from deixis.models.inputs import Sizes, Trees
from deixis.models.layers import Linear, row_by_row
from deixis.models.ragged import Ragged
from deixis.models.stcgn.config import StcgnConfig


class TopDownAttention(nn.Module):
    """Eq. 12, before its softmax."""

    def __init__(self, config: StcgnConfig) -> None:
        super().__init__()
        self.w13 = Linear(config.context_width, 1, bias=False)
        self.w14 = Linear(config.context_width, config.context_width, bias=False)
        self.w15 = Linear(2 * config.gru_width, config.context_width)

    def forward(self, regions: Tensor, question: Tensor, layout: Ragged) -> Tensor:
        return self.w13((self.w14(regions) + layout.spread(self.w15(question))).tanh())[:, 0]  # Q


class Counter(nn.Module):
    """Softmax attention averages, so two dogs look like one. Here each object is counted or not on its own."""

    def __init__(self, config: StcgnConfig) -> None:
        super().__init__()
        self.wanted = Linear(2 * config.gru_width, config.context_width)
        self.sureness = Linear(2, 1)
        with torch.no_grad():
            self.sureness.weight.fill_(3)
            self.sureness.bias.fill_(-3.5)

    def forward(
        self, regions: Tensor, question: Tensor, layout: Ragged, scores: Tensor, named: Tensor | None
    ) -> Tensor:
        fit = (regions * layout.spread(self.wanted(question))).float().mean(-1)
        counted = (fit + self.sureness(torch.stack([scores, scores**8], -1))[:, 0]).sigmoid() * (scores > 0)
        return count_bump(layout.sum(counted if named is None else counted * named))


class AnswerVectors(nn.Module):
    """Scores an answer by its meaning, so that a rare one borrows from its neighbours and from what is seen."""

    vectors: Tensor

    def __init__(self, sizes: Sizes, config: StcgnConfig, pointers: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(sizes.answers, sizes.words))
        self.meaning = Linear(config.classifier_width, sizes.words)
        self.trust = Linear(config.classifier_width, pointers + 1)
        nn.init.constant_(self.trust.bias, 0.3)

    def forward(self, hidden: Tensor, pointers: Tensor, trees: Trees) -> Tensor:
        """`pointers`, B P E, are directions in word space that the picture suggests."""
        vectors, trust = self.vectors, self.trust(hidden)
        meaning = self.meaning(hidden) + (trust[:, 1:, None] * pointers).sum(1)
        # "Is it a cat or a dog?" holds its own answer.
        mentioned = trees.layout.pad(
            row_by_row(lambda words: words @ vectors.T, functional.normalize(trees.words))
        ).amax(1)
        return meaning @ vectors.T + trust[:, :1] * (10 * (mentioned - 0.8)).relu()
