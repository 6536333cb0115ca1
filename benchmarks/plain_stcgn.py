"""STCGN as its paper writes it: batched, padded, and sharing nothing between rounds or questions.

It starts from a tuned model's weights and gives its outputs, which a test checks.
"""

from types import SimpleNamespace

import torch
from torch import nn
from torch.nn import functional

from deixis.models.layers import normalise


def joined_layer(of_region, of_context):
    """The one matrix that the tuned model keeps in two parts."""
    weight = torch.cat([of_region.weight, of_context.weight], 1)
    layer = nn.Linear(*weight.shape[::-1])
    layer.load_state_dict({"weight": weight, "bias": of_region.bias})
    return layer


class PlainStcgn(nn.Module):
    """It borrows the tuned question encoder, a thirtieth of its cost, so the ratio errs low."""

    def __init__(self, tuned, regions=101):
        super().__init__()
        self.padded, passing = regions, tuned.messages
        self.words, self.tree, self.sequence = tuned.words, tuned.tree, tuned.sequence
        self.regions, self.instruction, self.top = tuned.regions, tuned.instruction, tuned.attention
        self.first_context, self.w4, self.w5, self.w11 = passing.first_context, passing.w4, passing.w5, passing.w11
        self.w8, self.w10 = passing.exchange.w8, passing.exchange.w10
        self.w679 = joined_layer(passing.w679_region, passing.w679_context)
        self.w12 = joined_layer(passing.w12_region, passing.w12_context)
        self.w16, self.w17, self.dropout = tuned.w16, tuned.w17, tuned.dropout

    def forward(self, batch):
        layout, trees = batch.regions.layout, batch.questions
        extra = self.padded - layout.mask.shape[1]
        v = functional.pad(layout.pad(self.regions(batch.regions)), (0, 0, 0, extra))[batch.images]
        is_padding = ~functional.pad(layout.mask, (0, extra))[batch.images]
        h, q = self.sequence(self.tree(self.words(trees.words), trees), trees.layout)
        context = normalise(self.first_context).expand(*v.shape[:2], -1)
        for c in self.instruction(h, q, trees.layout)[0].split(1, 1):
            w6_v, w7_v, w9_v = self.w679(torch.cat([v, context, self.w4(v) * self.w5(context)], -1)).chunk(3, -1)
            scores = w6_v @ (w7_v * self.w8(c)).mT / context.shape[-1] ** 0.5
            received = scores.masked_fill(is_padding[:, None], -torch.inf).softmax(-1) @ (w9_v * self.w10(c))
            context = normalise(self.w11(torch.cat([context, received], -1)))
        v_out = self.w12(torch.cat([v, context], -1))
        scores = self.top.w13((self.top.w14(v_out) + self.top.w15(q)[:, None]).tanh())
        beta = scores.masked_fill(is_padding[..., None], -torch.inf).softmax(1)
        hidden = self.w17(torch.cat([(beta * v_out).sum(1), q], -1)).relu()
        return SimpleNamespace(logits=self.w16(self.dropout(hidden)))
