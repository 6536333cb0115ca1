"""Which regions an open answer came from. B questions, K regions."""

from typing import Any

import numpy as np

OWN_SHARE = 0.5  # of what a region holds after a round: Eq. 11 keeps its context and adds what it hears
MOST_TRACED = 48  # questions in a batch: a larger one does not keep its edges


def traced_attention(output: Any) -> np.ndarray:
    """B K. After message passing, an attended region may only be repeating another. So Eq. 12's weights are followed
    back along the edges of each round (attention rollout; Abnar and Zuidema, 2020). As much weight again goes to
    the objects that the question names, which grounding reports to its words directly."""
    weights = output.attention.float()
    for edges in reversed(output.edges):
        weights = OWN_SHARE * weights + (1 - OWN_SHARE) * (weights[:, None] @ edges.float())[:, 0]
    if output.ties is not None:
        named = output.ties.named.amax(1)
        weights = weights + named / named.sum(1, keepdim=True).clamp(min=1)
    return (weights / weights.sum(1, keepdim=True)).cpu().numpy()
