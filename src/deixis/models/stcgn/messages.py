"""Phrase-aware message passing (Eq. 7-11).

B questions, N words, T rounds, K regions, D width.
R counts the regions of a batch's images, and Q those of its questions: an image may have several questions.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deixis.models.layers import dense, normalise, product
from deixis.models.ragged import Ragged, take
from deixis.models.stcgn.config import StcgnConfig

# W6, W7 and W9 read Eq. 8's vector in two parts. Together these gains keep its size.
REGION_GAIN, CONTEXT_GAIN = 0.7, 0.5
SELF_EDGE_BIAS = 0.5  # W8's first bias. With W7 starting as W6, a region first listens mostly to itself


class Passed(NamedTuple):
    regions: Tensor  # Q D: v_out
    edges: list[Tensor]  # T of B K(receiver) K(sender); whole only for a batch of under 64 questions


class Instruction(nn.Module):
    """Eq. 7: which words each round of messages follows."""

    def __init__(self, config: StcgnConfig) -> None:
        super().__init__()
        width, self.rounds = 2 * config.gru_width, config.rounds
        self.w1 = nn.Parameter(torch.full((width,), width**-0.5))
        self.w2 = dense(config.context_width, config.rounds * width)  # one matrix for each round
        self.w3 = dense(width, config.context_width)

    def forward(self, h: Tensor, q: Tensor, words: Ragged) -> tuple[Tensor, Tensor]:
        h = words.pad(h)  # B N D
        probes = self.w2(self.w3(q).relu()).unflatten(-1, (self.rounds, -1))  # B T D
        scores = product(probes * self.w1, h.mT)  # B T N
        alpha = scores.masked_fill(~words.mask[:, None], -torch.inf).softmax(-1)
        return product(alpha, h), alpha


class Exchange(nn.Module):
    """Eq. 9-10: each region weighs all the regions of its picture, itself too, and sums what they send."""

    def __init__(self, config: StcgnConfig) -> None:
        super().__init__()
        self.w8 = dense(2 * config.gru_width, config.context_width)
        self.w10 = dense(2 * config.gru_width, config.context_width)
        nn.init.constant_(self.w8.bias, SELF_EDGE_BIAS)
        nn.init.ones_(self.w10.bias)  # a factor that started around 0 would scramble what it multiplies

    def forward(self, w6_v: Tensor, w7_v: Tensor, w9_v: Tensor, c: Tensor, layout: Ragged) -> tuple[Tensor, Tensor]:
        edges = []

        def receive(is_region: Tensor, receivers: Tensor, senders: Tensor, messages: Tensor) -> Tensor:
            scores = product(receivers, senders.mT) / senders.shape[-1] ** 0.5  # B K K
            edges.append(scores.masked_fill(~is_region[:, None], -torch.inf).softmax(-1))  # Eq. 9
            return product(edges[-1], messages).to(messages.dtype)

        received = layout.bucketed(receive, w6_v, w7_v * layout.spread(self.w8(c)), w9_v)
        return received * layout.spread(self.w10(c)), edges[0]  # Eq. 10, summed over senders


class MessagePassing(nn.Module):
    """Eq. 8-11.

    A region's own vector v never changes. So W6, W7, W9 and W12 are each split into the columns that read v, which
    are applied once for each image, and the rest. The result is the same, for under half the arithmetic.
    """

    def __init__(self, region_width: int, config: StcgnConfig) -> None:
        super().__init__()
        width = config.context_width
        self.first_context = nn.Parameter(torch.randn(1, width))
        self.w4 = dense(region_width, width)
        self.w5 = dense(width, width)
        self.w679_region = dense(region_width, 3 * width, gain=REGION_GAIN)
        self.w679_context = dense(2 * width, 3 * width, bias=False, gain=CONTEXT_GAIN)
        self.exchange = Exchange(config)
        self.w11 = dense(2 * width, width)
        self.w12_region = dense(region_width, width)
        self.w12_context = dense(width, width, bias=False)

        nn.init.ones_(self.w5.bias)  # as W10's
        nn.init.eye_(self.w11.weight[:, :width])  # the paper calls Eq. 11 residual, so a context starts by being kept
        for part in (self.w679_region, self.w679_context):
            w6, w7, _w9 = part.weight.detach().chunk(3)
            w7.copy_(w6)

    def forward(self, v: Tensor, c: Tensor, layout: Ragged, rows: Tensor, context: Tensor | None = None) -> Passed:
        """`rows` picks each question's regions from the images'. `context`, Q D, replaces the learnt first one."""
        of_region, w4_v = self.w679_region(v), self.w4(v)
        if context is None:  # no question has had a say yet, so this too is done once for each image
            context = normalise(self.first_context).to(w4_v.dtype)
            w679_v = take(of_region + self._of_context(w4_v, context), rows)
        else:
            w679_v = take(of_region, rows) + self._of_context(take(w4_v, rows), context)
        of_region, w4_v = take(of_region, rows), take(w4_v, rows)

        edges = []
        for step, c_t in enumerate(c.unbind(1)):
            if step > 0:
                w679_v = of_region + self._of_context(w4_v, context)  # Eq. 8
            messages, weights = self.exchange(*w679_v.chunk(3, -1), c_t, layout)  # Eq. 9-10
            context = normalise(self.w11(torch.cat([context.expand_as(messages), messages], -1)))  # Eq. 11
            edges.append(weights)
        return Passed(take(self.w12_region(v), rows) + self.w12_context(context), edges)  # Eq. 11

    def _of_context(self, w4_v: Tensor, context: Tensor) -> Tensor:
        """W6, W7 and W9 of the last two parts of Eq. 8's vector."""
        joint = w4_v * self.w5(context)
        return self.w679_context(torch.cat([context.expand_as(joint), joint], -1))
