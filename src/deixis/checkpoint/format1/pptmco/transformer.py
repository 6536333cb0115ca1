"""The plain and the depth-aware Transformer (Eq. 3-8): pre-norm, on rows that lie end to end.

S sequences, L the longest, H heads, R rows.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.checkpoint.format1.geometry import depth_adjustment
from deixis.checkpoint.format1.layers import Dropout, Linear, product, small
from deixis.checkpoint.format1.pptmco.config import PptmcoConfig
from deixis.models.ragged import Ragged, take

WORD = -1.0  # stands in a row of depths where the row is no object


class DepthTrace(NamedTuple):
    adjustment: Tensor  # S H L L: b (Eq. 5)
    depths: Tensor  # S H L: an object's z, or a word's pseudo depth (Eq. 7)


class Layer(nn.Module):
    def __init__(self, width: int, config: PptmcoConfig) -> None:
        super().__init__()
        self.heads, self.alpha = config.heads, config.alpha
        self.attention_norm = nn.LayerNorm(width)
        self.project = Linear(width, 3 * width)
        self.out = Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.feed = nn.Sequential(Linear(width, config.feed_forward), nn.ReLU(), Linear(config.feed_forward, width))
        self.dropout = Dropout(config.dropout)

    def forward(
        self, rows: Tensor, layout: Ragged, z: Tensor | None, source: Tensor | None, kept: Tensor | None
    ) -> tuple[Tensor, DepthTrace | None]:
        """`source` fills `layout` from rows that sequences share, after their projection. `kept` picks the output."""
        traces: list[DepthTrace] = []

        def attend(is_real: Tensor, projected: Tensor, z: Tensor | None = None) -> Tensor:
            queries, keys, values = projected.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)  # S H L D
            if z is None:
                mixed = small(functional.scaled_dot_product_attention, queries, keys, values, is_real[:, None, None])
            else:
                scores = product(queries, keys.mT) / queries.shape[-1] ** 0.5  # Eq. 3
                traces.append(self.by_depth(scores, z, is_real))
                scores = scores + traces[-1].adjustment  # Eq. 6
                mixed = product(scores.masked_fill(~is_real[:, None, None], -torch.inf).softmax(-1), values)
            return mixed.to(projected.dtype).transpose(1, 2).flatten(2)

        projected = self.project(self.attention_norm(rows))
        if source is not None:
            rows, projected = take(rows, source), take(projected, source)
        mixed = layout.bucketed(attend, projected, *([] if z is None else [z]))
        if kept is not None:
            rows, mixed = take(rows, kept), take(mixed, kept)
        rows = rows + self.dropout(self.out(mixed))
        return rows + self.dropout(self.feed(self.feed_norm(rows))), traces[0] if traces else None

    def by_depth(self, scores: Tensor, z: Tensor, is_real: Tensor) -> DepthTrace:
        is_object = (is_real & (z != WORD))[:, None]  # S 1 L
        towards_objects = scores.masked_fill(~is_object[:, None], -torch.inf).softmax(-1)
        pseudo = (towards_objects * z[:, None, None]).sum(-1)  # Eq. 7
        depths = torch.where(is_object, z[:, None], pseudo)
        adjustment = depth_adjustment(scores, depths[..., None] - z[:, None, None], self.alpha)  # Eq. 4, 8 and 5
        return DepthTrace(adjustment * (is_object[:, None] & is_real[:, None, :, None]), depths)


class Transformer(nn.Module):
    """With `z` it is depth-aware. These are the weights that the Noam schedule trains."""

    def __init__(self, width: int, layers: int, config: PptmcoConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(width, config) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(
        self,
        rows: Tensor,
        layout: Ragged,
        z: Tensor | None = None,
        source: Tensor | None = None,
        kept: Tensor | None = None,
    ) -> tuple[Tensor, DepthTrace | None]:
        for number, layer in enumerate(self.layers, 1):
            rows, trace = layer(
                rows, layout, z, source if number == 1 else None, kept if number == len(self.layers) else None
            )
        return self.norm(rows), trace
