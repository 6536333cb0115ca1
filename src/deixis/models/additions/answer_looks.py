"""Beyond the paper: an answer is scored by its look, so that one never trained on can be scored too.

B questions, W words in all, A answers, D the features' width.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.inputs import Sizes, Trees
from deixis.models.layers import Linear, dense, row_by_row

MEANING_WIDTH = 96
LOOK_LENGTH = 0.5  # about that of a word's look
FIRST_TRUST = 0.3  # in each pointer; above 0, so that they help from the first step
MENTION_GAIN = 30  # an answer that is one of two words picked out of the question then scores about 4


class Sought(NamedTuple):
    """B D each: directions whose product with an answer's look is its score."""

    expected: Tensor  # the kind of answer that the question calls for
    seen: Tensor  # what the picture, or the question itself, shows


class AnswerLooks(nn.Module):
    vectors: Tensor

    def __init__(self, sizes: Sizes, config: ExtendedStcgnConfig, pointers: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(sizes.answers, sizes.looks))
        self.meaning = nn.Sequential(
            dense(config.classifier_width, MEANING_WIDTH, gain=0.5),
            dense(MEANING_WIDTH, sizes.looks, bias=False, gain=1 / LOOK_LENGTH),
        )
        self.mentions = Linear(2 * config.gru_width, 1)
        self.trust = Linear(config.classifier_width, 1 + pointers)
        nn.init.constant_(self.trust.bias, FIRST_TRUST)

    def forward(self, hidden: Tensor, pointers: list[Tensor], h: Tensor, trees: Trees) -> Sought:
        """`pointers`, B D each, are what was attended to and the whole picture."""
        assert trees.looks is not None
        words = trees.layout
        # "Is it a cat or a dog?" holds its own answer.
        shares = words.pack(words.softmax(self.mentions(h)[:, 0].float()))
        mentioned = MENTION_GAIN * words.sum(shares[:, None] * trees.looks)
        seen = (self.trust(hidden)[..., None] * torch.stack([mentioned, *pointers], 1)).sum(1)
        return Sought(self.meaning(hidden), seen)

    def scores(self, sought: Sought) -> Tensor:
        """B A."""
        return row_by_row(lambda rows: rows @ self.vectors.T, sought.expected + sought.seen)
