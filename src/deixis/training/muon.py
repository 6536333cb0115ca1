"""Muon (Jordan et al. 2024): AdamW, except that a hidden layer's matrix steps equally far in all its directions.

A faint signal, such as which words pick which object, is then learnt as fast as a loud one. torch has a Muon, but it
takes matrices alone and always works in bf16, which is tens of times slower on a CPU that lacks it.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from deixis.hardware import fast_dtype
from deixis.models.layers import Readout

MOMENTUM = 0.85  # the usual 0.95 learnt more slowly in runs of a few thousand steps
# The authors' iteration: five steps of this odd polynomial bring every singular value near 1.
ITERATIONS, LINEAR, CUBIC, QUINTIC = 5, 3.4445, -4.7750, 2.0315
ADAM_STEP = 0.2  # the root mean square of a typical AdamW step; matching it lets the two share a rate


def hidden_matrices(network: nn.Module) -> Iterator[nn.Parameter]:
    """Not the tables that have a row for each tag or answer."""
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.RNNBase) and not isinstance(module, Readout):
            yield from (weight for weight in module.parameters() if weight.ndim == 2 and min(weight.shape) > 1)


class Muon(torch.optim.AdamW):
    def __init__(self, groups: list[dict[str, Any]], matrices: Iterable[nn.Parameter]) -> None:
        super().__init__(groups, fused=True)
        self.matrices = set(matrices)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight in self.matrices and weight.grad is not None:
                    self._step_matrix(weight, weight.grad, group["lr"], group["weight_decay"])
                    weight.grad = None  # so that AdamW passes over it
        super().step()

    def _step_matrix(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW expects a step count in every state that it loads
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        momentum = state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        direction = orthogonalised(gradient.lerp(momentum, MOMENTUM))  # Nesterov's look ahead
        weight.mul_(1 - rate * decay).sub_(direction, alpha=rate * ADAM_STEP * max(weight.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with the same singular vectors, and singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:  # the products are then the smaller ones
        return orthogonalised(matrix.T).T
    x = (matrix / matrix.norm().clamp(min=torch.finfo(matrix.dtype).tiny)).to(fast_dtype(matrix.device))
    for _ in range(ITERATIONS):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=CUBIC, alpha=QUINTIC), x, beta=LINEAR)
    return x
