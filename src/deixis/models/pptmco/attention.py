"""Plain and depth-aware attention (Eq. 3-8). S sequences, L the longest, H heads, D width, R rows in all."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from deixis.models.geometry import depth_adjustment
from deixis.models.layers import product, small
from deixis.models.ragged import Ragged


class DepthTrace(NamedTuple):
    adjustment: Tensor  # S H L L: b (Eq. 5)
    depths: Tensor  # S H L: an object's z, or a word's pseudo depth (Eq. 7)


def plain_attention(projected: Tensor, layout: Ragged) -> Tensor:
    """Eq. 3. R 3 H D/H, each row's query, key and value -> R D."""

    def attend(is_real: Tensor, padded: Tensor) -> Tensor:
        mixed = small(functional.scaled_dot_product_attention, *_by_head(padded), is_real[:, None, None])
        return _join_heads(mixed.to(padded.dtype))

    return layout.bucketed(attend, projected)


def depth_aware_attention(
    projected: Tensor, layout: Ragged, z: Tensor, is_object: Tensor, alpha: float
) -> tuple[Tensor, DepthTrace | None]:
    """Eq. 3-8. A large batch is attended in groups of like length, and has no trace."""
    traces = []

    def attend(is_real: Tensor, padded: Tensor, z: Tensor, is_object: Tensor) -> Tensor:
        queries, keys, values = _by_head(padded)
        scores = product(queries, keys.mT) / queries.shape[-1] ** 0.5  # Eq. 3: A
        trace = adjust_by_depth(scores, z, is_object & is_real, is_real, alpha)
        traces.append(trace)
        scores = scores + trace.adjustment  # Eq. 6
        weights = scores.masked_fill(~is_real[:, None, None], -torch.inf).softmax(-1)
        return _join_heads(product(weights, values).to(padded.dtype))

    mixed = layout.bucketed(attend, projected, z, is_object)
    return mixed, traces[0] if len(traces) == 1 else None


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
