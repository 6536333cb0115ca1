"""What both tasks use to make a confidence mean what it says."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

PRIOR_QUESTIONS = 2  # pulls a fit on very few questions towards no change


def most_certain(held_out_pictures: int | None) -> float:
    """The highest confidence that so many held-out pictures can support, were all answered right.

    This is Laplace's rule of succession. None is for a model that does not record the number.
    """
    return 1.0 if held_out_pictures is None else (held_out_pictures + 1) / (held_out_pictures + 2)


@torch.enable_grad()
def minimise(loss: Callable[[Tensor], Tensor], start: Sequence[float]) -> Tensor:
    """The few weights that make `loss`, a sum over questions, least."""
    weights = torch.tensor(start, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=50, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        total = loss(weights) + PRIOR_QUESTIONS * (weights - torch.tensor(start)).square().sum()
        total.backward()
        return total

    optimizer.step(closure)
    return weights.detach()
