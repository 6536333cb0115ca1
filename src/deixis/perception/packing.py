"""Frozen linear layers with their weights laid out ahead of time, which halves a CPU's time for a short text.

This uses two private operators of torch: its public `to_mkldnn` gives a quarter of that gain. They are tried on a
small layer first, and a torch in which they are gone or differ gets plain layers.
"""

import functools
import platform

import torch
from torch import Tensor, nn
from torch.nn import functional

ROW_STEP = 16


class PackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, ROW_STEP), bias

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        # Each new shape compiles a kernel, so only a few are used.
        extra = -len(rows) % max(ROW_STEP, 1 << max(len(rows).bit_length() - 4, 0))
        padded = functional.pad(rows, (0, 0, 0, extra))
        result = torch.ops.mkldnn._linear_pointwise(padded, self.packed, self.bias, "none", [], "")
        return result[: len(rows)].unflatten(0, values.shape[:-1])


def pack_linear_layers(network: nn.Module, device: torch.device) -> None:
    """For a network that only calls its linear layers, and never reads their weights."""
    if device.type == "cpu" and platform.machine() in ("x86_64", "AMD64") and packing_works():
        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    setattr(parent, name, PackedLinear(child.weight, child.bias))


@functools.cache
def packing_works() -> bool:
    weight, bias, values = torch.arange(12.0).view(4, 3), torch.arange(4.0), torch.arange(6.0).view(2, 3)
    try:
        with torch.autocast("cpu", enabled=False):
            return torch.equal(PackedLinear(weight, bias)(values), functional.linear(values, weight, bias))
    except (AttributeError, RuntimeError, TypeError):
        return False
