"""Phrase-aware message passing (Eq. 7-11).

A region's own vector v never changes, so its share of W4, W6, W7, W9 and W12 is computed once for each image,
not for each question and round. The first round's context is a constant, so that round's projections are too.
B questions, N words, T rounds, K regions, R the images' regions, Q the questions' regions, D width.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deixis.checkpoint.format1.geometry import depth_adjustment
from deixis.checkpoint.format1.layers import Linear, product
from deixis.checkpoint.format1.stcgn.config import StcgnConfig
from deixis.models.ragged import Ragged, take

DEPTH_ALPHA = 0.6


class Passed(NamedTuple):
    regions: Tensor  # Q D: v_out
    edges: list[Tensor]  # for each round, B K(receiver) K(sender); whole only where the batch is one bucket


class Instruction(nn.Module):
    """What message passing looks for in each round (Eq. 7)."""

    def __init__(self, config: StcgnConfig) -> None:
        super().__init__()
        width = 2 * config.gru_width
        self.rounds = config.rounds
        self.w1 = nn.Parameter(torch.randn(width) / width**0.5)
        self.w2 = Linear(config.context_width, config.rounds * width)
        self.w3 = Linear(width, config.context_width)

    def forward(self, phrases: Tensor, question: Tensor, is_word: Tensor) -> tuple[Tensor, Tensor]:
        probes = self.w2(self.w3(question).relu()).unflatten(-1, (self.rounds, -1)) * self.w1  # B T D
        weights = product(probes, phrases.mT).masked_fill(~is_word[:, None], -torch.inf).softmax(-1)  # B T N
        return product(weights, phrases), weights


class MessagePassing(nn.Module):
    def __init__(self, region_width: int, config: StcgnConfig) -> None:
        super().__init__()
        width = self.width = config.context_width
        self.depth = config.depth
        self.norm = nn.LayerNorm(width, elementwise_affine=False) if config.context_norm else nn.Identity()
        self.sharpness = 0.5 if config.context_norm else 1
        self.start = nn.Parameter(torch.randn(width) / width**0.5)
        self.from_region = Linear(region_width, 5 * width)  # v's columns of W6, W7, W9; then W4; then W12's
        self.w5 = Linear(width, width)
        self.from_context = Linear(2 * width, 3 * width, bias=False)  # the other columns of W6, W7, W9
        self.from_instruction = Linear(2 * config.gru_width, 2 * width)  # W8, W10
        self.w11 = Linear(2 * width, width)
        self.w12 = Linear(width, width, bias=False)  # the context's columns

    def forward(
        self, regions: Tensor, z: Tensor, layout: Ragged, rows: Tensor, instructions: Tensor, named: Tensor | None
    ) -> Passed:
        """`rows` picks each question's regions from the images'. `named`, from grounding, adds to the first context."""
        width, edges = self.width, []
        own, gate, kept = self.from_region(regions).split([3 * width, width, width], -1)
        steering = self.from_instruction(instructions).unbind(1)  # T of B 2D
        start = self.start.to(own.dtype)
        if named is None:
            context = start.expand(len(rows), -1)
            first = take(self._project(own, gate, start[None]), rows)
        else:
            context = self.norm(start + named)
        own, gate, z = take(own, rows), take(gate, rows), take(z, rows)

        def exchange(is_region: Tensor, queries: Tensor, keys: Tensor, values: Tensor, z: Tensor) -> Tensor:
            scores = product(queries, keys.mT) / width**0.5  # Eq. 9
            if self.depth:
                scores = scores + depth_adjustment(scores, z[:, :, None] - z[:, None], DEPTH_ALPHA)
            edges.append(scores.masked_fill(~is_region[:, None], -torch.inf).softmax(-1))
            return product(edges[-1], values).to(values.dtype)  # Eq. 10, summed over senders

        for step, steer in enumerate(steering):
            projected = first if step == 0 and named is None else self._project(own, gate, context)
            queries, keys, values = projected.chunk(3, -1)
            for_keys, for_values = layout.spread(steer).chunk(2, -1)
            received = (
                layout.bucketed(exchange, self.norm(queries), self.norm(keys * for_keys) * self.sharpness, values, z)
                * for_values
            )
            context = self.norm(self.w11(torch.cat([context, received], -1)))  # Eq. 11
        return Passed(take(kept, rows) + self.w12(context), edges)

    def _project(self, own: Tensor, gate: Tensor, context: Tensor) -> Tensor:
        """W6, W7 and W9 of Eq. 8's joined vector."""
        joint = gate * self.w5(context)
        return own + self.from_context(torch.cat([context.expand_as(joint), joint], -1))
