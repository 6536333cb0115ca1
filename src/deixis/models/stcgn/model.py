"""STCGN as its paper has it: the question's syntax steers messages between regions, and attention picks the answer's.

docs/stcgn.md lists what the paper leaves open, and what is chosen here.
B questions, N words, K regions, T rounds, A answers, D a width.
R counts the regions of a batch's images, and Q those of its questions: an image may have several questions.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from deixis.models.inputs import OpenBatch, Regions, Sizes
from deixis.models.layers import Readout, dense, normalise
from deixis.models.ragged import Ragged, take
from deixis.models.stcgn.config import StcgnConfig
from deixis.models.stcgn.messages import Instruction, MessagePassing
from deixis.models.stcgn.syntax import PhraseSequence, TreeConvolution, WordEncoder

BOX_GAIN = 8  # four numbers from 0 to 1 would be lost among hundreds of features of variance 1


class StcgnOutput(NamedTuple):
    logits: Tensor  # B A
    attention: Tensor  # B K (Eq. 12)
    instructions: Tensor | None  # B T N (Eq. 7)
    edges: list[Tensor]  # T of B K(receiver) K(sender) (Eq. 9), for a batch of under 64 questions
    # Only from Deixis's additions.
    ties: Any = None  # of words to regions
    shown: Callable[[Tensor], Tensor] | None = None  # from any answers' looks, the picture's part of their scores
    answer_looks: Tensor | None = None  # A D


class RegionEncoder(nn.Module):
    """The v of Eq. 8, R D: a region's features and its box."""

    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        joined = sizes.features + 4
        self.width = config.region_width or joined
        self.project = dense(joined, self.width) if config.region_width else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, regions: Regions) -> Tensor:
        joined = torch.cat([normalise(regions.features), BOX_GAIN * (regions.boxes - 0.5)], -1)
        return self.dropout(normalise(self.project(joined)))


class TopDownAttention(nn.Module):
    """Eq. 12, before its softmax."""

    def __init__(self, config: StcgnConfig) -> None:
        super().__init__()
        self.w13 = dense(config.context_width, 1, bias=False)
        self.w14 = dense(config.context_width, config.context_width, bias=False)
        self.w15 = dense(2 * config.gru_width, config.context_width)

    def forward(self, regions: Tensor, question: Tensor, layout: Ragged) -> Tensor:
        return self.w13((self.w14(regions) + layout.spread(self.w15(question))).tanh())[:, 0]  # Q


class Stcgn(nn.Module):
    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        self.config = config
        self.words = WordEncoder(sizes, config)
        self.tree = TreeConvolution(self.words.width, sizes, config) if config.tcn else None
        self.sequence = PhraseSequence(config.phrase_width if config.tcn else self.words.width, config.gru_width)
        self.regions = self.region_encoder(sizes)
        if config.mpn:
            self.instruction = Instruction(config)
            self.messages = MessagePassing(self.regions.width, config)
        else:
            self.without_messages = dense(self.regions.width, config.context_width)
        self.attention = TopDownAttention(config) if config.sha else None
        self.w17 = dense(config.context_width + 2 * config.gru_width, config.classifier_width)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.w16 = Readout(config.classifier_width, sizes.answers)
        # Start from "rarely right", or the first steps go on learning just that.
        nn.init.constant_(self.w16.bias, -math.log(sizes.answers + 1))

    def region_encoder(self, sizes: Sizes) -> RegionEncoder:
        return RegionEncoder(sizes, self.config)

    def forward(self, batch: OpenBatch) -> StcgnOutput:
        trees = batch.questions
        layout, rows = batch.regions.layout.select(batch.images)  # each question's regions, among the images'

        x = self.words(trees.words)
        phrases = self.tree(x, trees) if self.tree else x  # Eq. 2-5
        h, q = self.sequence(phrases, trees.layout)  # Eq. 6

        v = self.regions(batch.regions)
        if self.config.mpn:
            c, alpha = self.instruction(h, q, trees.layout)  # Eq. 7
            v_out, edges = self.messages(v, c, layout, rows)  # Eq. 8-11
        else:
            v_out, alpha, edges = take(self.without_messages(v), rows), None, []

        scores = self.attention(v_out, q, layout) if self.attention else v_out.new_zeros(len(v_out))
        beta = layout.softmax(scores.float())  # Eq. 12
        attended = layout.sum(layout.pack(beta)[:, None] * v_out)
        hidden = self.dropout(self.w17(torch.cat([attended, q], -1)).relu())
        return StcgnOutput(self.w16(hidden), beta, alpha, edges)  # Eq. 13; the loss applies the sigmoid
