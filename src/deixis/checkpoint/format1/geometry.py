"""Pseudo-3D positions, and attention that prefers like depths. From PPTMCO; both models use them."""

import torch
from torch import Tensor


def box_features(boxes: Tensor, z: Tensor | None) -> Tensor:
    """PPTMCO Eq. 1: centre, depth where given, width, height and area."""
    centre, extent = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    return torch.cat([centre, *([] if z is None else [z[:, None]]), extent, extent.prod(-1, keepdim=True)], -1)


def depth_adjustment(scores: Tensor, depth_gap: Tensor, alpha: float) -> Tensor:
    """PPTMCO Eq. 5."""
    return scores.abs() * ((-depth_gap.abs()).exp() - alpha)
