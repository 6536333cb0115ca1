"""Beyond the paper: an answer is scored by its look, so that one never trained on can be scored too.

B questions, W words in all, A answers, D the features' width.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.inputs import Sizes, Trees
from deixis.models.layers import Linear, dense, product, row_by_row

MEANING_WIDTH = 96
LOOK_LENGTH = 0.5  # about that of a word's look
FIRST_TRUST = 0.3  # in each pointer; above 0, so that they help from the first step
MENTION_GAIN = 30  # an answer that is one of two words picked out of the question then scores about 4
# Two looks are of the same word where the cosine of their first numbers is this high.
SAME_WORD_NUMBERS, SAME_WORD = 48, 0.99


class Sought(NamedTuple):
    """What scores an answer, given its look."""

    expected: Tensor  # B D: the kind of answer that the question calls for
    seen: Tensor  # B D: what the picture, or the question itself, shows
    quoted: Tensor | None = None  # W: what an answer gains by being that very word of the question
    trees: Trees | None = None

    def shown(self, looks: Tensor) -> Tensor:
        """B A: the part of these answers' scores that needs no training on them."""
        return self.seen @ looks.T + self.for_quoting(looks)

    def for_quoting(self, looks: Tensor) -> Tensor | int:
        if self.quoted is None or self.trees is None or self.trees.looks is None:
            return 0
        cosines = product(_identifying(self.trees.looks), _identifying(looks).T)  # W A
        best, answers = cosines.max(1)
        gains, words = self.quoted * (best > SAME_WORD), self.trees.layout
        return gains.new_zeros(len(words), len(looks)).index_put((words.owner, answers), gains, accumulate=True)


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
        if config.checks_words:
            self.quoting = Linear(2 * config.gru_width + config.context_width, 1)

    def forward(
        self, hidden: Tensor, pointers: list[Tensor], h: Tensor, trees: Trees, verdicts: Tensor | None = None
    ) -> Sought:
        """`pointers`, B D each, are what was attended to and the whole picture. `verdicts` are `Checking`'s."""
        assert trees.looks is not None
        words = trees.layout
        # "Is it a cat or a dog?" holds its own answer.
        shares = words.pack(words.softmax(self.mentions(h)[:, 0].float()))
        mentioned = MENTION_GAIN * words.sum(shares[:, None] * trees.looks)
        seen = (self.trust(hidden)[..., None] * torch.stack([mentioned, *pointers], 1)).sum(1)
        if verdicts is None:
            return Sought(self.meaning(hidden), seen)
        return Sought(self.meaning(hidden), seen, self.quoting(torch.cat([h, verdicts], -1))[:, 0].float(), trees)

    def scores(self, sought: Sought) -> Tensor:
        """B A."""
        by_look = row_by_row(lambda rows: rows @ self.vectors.T, sought.expected + sought.seen)
        return by_look + sought.for_quoting(self.vectors)


def _identifying(looks: Tensor) -> Tensor:
    return functional.normalize(looks[:, :SAME_WORD_NUMBERS])
