"""STCGN as its paper writes it: batched, padded, and sharing nothing between rounds or questions.

It starts from a tuned model's weights and gives its outputs, which a test checks.
"""

from types import SimpleNamespace

import torch
from torch import nn
from torch.nn import functional


def linear(weight, bias):
    layer = nn.Linear(*weight.shape[::-1])
    layer.weight.data, layer.bias.data = weight.detach().clone(), bias.detach().clone()
    return layer


class PlainStcgn(nn.Module):
    """It borrows the tuned question encoder, a thirtieth of its cost, so the ratio errs low."""

    def __init__(self, tuned, regions=101):
        super().__init__()
        self.padded, passing = regions, tuned.messages
        self.question, self.regions, self.instruction, self.top = (
            tuned.question,
            tuned.regions,
            tuned.instruction,
            tuned.attention,
        )
        self.w5, self.w8_w10, self.w11, self.start = passing.w5, passing.from_instruction, passing.w11, passing.start
        self.w16, self.w17, self.dropout = tuned.w16, tuned.w17, tuned.dropout
        own, bias, rest = (
            passing.from_region.weight.chunk(5),
            passing.from_region.bias.chunk(5),
            passing.from_context.weight.chunk(3),
        )
        self.w6, self.w7, self.w9 = (linear(torch.cat([own[n], rest[n]], 1), bias[n]) for n in range(3))
        self.w4, self.w12 = linear(own[3], bias[3]), linear(torch.cat([own[4], passing.w12.weight], 1), bias[4])

    def forward(self, batch):
        layout, words = batch.regions.layout, batch.questions.layout
        extra = self.padded - layout.mask.shape[1]
        v = functional.pad(layout.pad(self.regions(batch.regions)), (0, 0, 0, extra))[batch.images]
        is_padding = ~functional.pad(layout.mask, (0, extra))[batch.images]
        phrases, q = self.question(batch.questions, None)
        context = self.start.expand(*v.shape[:2], -1)
        for c in self.instruction(words.pad(phrases), q, words.mask)[0].unbind(1):
            w8_c, w10_c = self.w8_w10(c)[:, None].chunk(2, -1)
            joined = torch.cat([v, context, self.w4(v) * self.w5(context)], -1)
            scores = self.w6(joined) @ (self.w7(joined) * w8_c).mT / context.shape[-1] ** 0.5
            received = scores.masked_fill(is_padding[:, None], -torch.inf).softmax(-1) @ (self.w9(joined) * w10_c)
            context = self.w11(torch.cat([context, received], -1))
        out = self.w12(torch.cat([v, context], -1))
        beta = self.top.w13((self.top.w14(out) + self.top.w15(q)[:, None]).tanh()).masked_fill(
            is_padding[..., None], -torch.inf
        )
        return SimpleNamespace(
            logits=self.w16(self.dropout(self.w17(torch.cat([(beta.softmax(1) * out).sum(1), q], -1)).relu()))
        )
