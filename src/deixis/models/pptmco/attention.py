"""Plain and depth-aware attention (Eq. 3-8). S sequences, L the longest, H heads, D width, R rows in all."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from deixis.models.geometry import depth_adjustment
from deixis.models.layers import compiles_shapes
from deixis.models.ragged import Ragged


class DepthTrace(NamedTuple):
    adjustment: Tensor  # S H L L: b (Eq. 5)
    depths: Tensor  # S H L: an object's z, or a word's pseudo depth (Eq. 7)


def plain_attention(projected: Tensor, layout: Ragged) -> Tensor:
    """Eq. 3. R 3 H D/H, each row's query, key and value -> R D."""

    def attend(is_real: Tensor, padded: Tensor) -> Tensor:
        queries, keys, values = _by_head(padded)
        if not compiles_shapes(padded):
            return _join_heads(functional.scaled_dot_product_attention(queries, keys, values, is_real[:, None, None]))
        return _weighted(_scores(queries, keys), values, is_real)  # twice as fast there as torch's fused kernel

    return layout.bucketed(attend, projected)


def depth_aware_attention(
    projected: Tensor, layout: Ragged, z: Tensor, is_object: Tensor, alpha: float
) -> tuple[Tensor, DepthTrace | None]:
    """Eq. 3-8. A large batch is attended in groups of like length, and has no trace."""
    traces = []

    def attend(is_real: Tensor, padded: Tensor, z: Tensor, is_object: Tensor) -> Tensor:
        queries, keys, values = _by_head(padded)
        scores = _scores(queries, keys)
        trace = adjust_by_depth(scores, z.to(scores.dtype), is_object & is_real, is_real, alpha)
        traces.append(trace)
        return _weighted(scores + trace.adjustment, values, is_real)  # Eq. 6

    mixed = layout.bucketed(attend, projected, z, is_object)
    return mixed, traces[0] if len(traces) == 1 else None


def _scores(queries: Tensor, keys: Tensor) -> Tensor:
    """Eq. 3: A."""
    return queries @ keys.mT / queries.shape[-1] ** 0.5


def _weighted(scores: Tensor, values: Tensor, is_real: Tensor) -> Tensor:
    padding = torch.where(is_real, 0, -torch.inf).to(scores.dtype)[:, None, None]
    return _join_heads((scores + padding).softmax(-1) @ values)


def adjust_by_depth(scores: Tensor, z: Tensor, is_object: Tensor, is_real: Tensor, alpha: float) -> DepthTrace:
    """`scores` is S H L(from) L(to), and the others are S L. Only attention to an object is adjusted."""
    to_object, object_depths = is_object[:, None, None, :], z[:, None, None, :]
    pseudo_depths = (scores.masked_fill(~to_object, -torch.inf).softmax(-1) * object_depths).sum(-1)  # Eq. 7
    depths = torch.where(is_object[:, None], z[:, None], pseudo_depths)
    gaps = depths[..., None] - object_depths  # Eq. 4 from an object, Eq. 8 from a word
    adjustment = depth_adjustment(scores, gaps, alpha)  # Eq. 5
    return DepthTrace(adjustment * (is_real[:, None, :, None] & to_object), depths)


def _by_head(padded: Tensor) -> list[Tensor]:
    """S L 3 H D/H -> queries, keys and values, each S H L D/H."""
    return [part.transpose(1, 2) for part in padded.unbind(2)]


def _join_heads(mixed: Tensor) -> Tensor:
    return mixed.transpose(1, 2).flatten(2)
