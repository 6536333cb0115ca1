"""Frozen linear layers with their weights laid out ahead of time, and their activation done in the same pass.

On a CPU this about halves a network's time. It uses two private operators of torch: its public `to_mkldnn` gives a
quarter of that gain. They are tried on a small layer first, and a torch in which they are gone or differ gets plain
layers.
"""

import functools
import platform
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

ROW_STEP = 16
FEW_ROWS = 128  # with more, a product takes far longer than compiling its kernel

Activation = Literal["none", "relu", "gelu", "gelu_tanh"]
ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "none": lambda rows: rows,
    "relu": torch.relu_,
    "gelu": functional.gelu,
    "gelu_tanh": functools.partial(functional.gelu, approximate="tanh"),
}
ONEDNN_NAMES = {"none": ("none", ""), "relu": ("relu", ""), "gelu": ("gelu", "none"), "gelu_tanh": ("gelu", "tanh")}


class PlainLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, activation: Activation = "none") -> None:
        super().__init__()
        self.weight, self.bias, self.activate = weight, bias, ACTIVATIONS[activation]

    def forward(self, values: Tensor) -> Tensor:
        return self.activate(functional.linear(values, self.weight, self.bias))


class PackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, activation: Activation = "none") -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, ROW_STEP), bias
        self.activation, self.variant = ONEDNN_NAMES[activation]

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        count = len(rows)
        if count < FEW_ROWS and count % ROW_STEP:  # each new shape compiles a kernel, so only a few are used
            rows = functional.pad(rows, (0, 0, 0, -count % ROW_STEP))
        result = torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, self.activation, [], self.variant)
        return result[:count].unflatten(0, values.shape[:-1])


def frozen_linear(weight: Tensor, bias: Tensor | None, activation: Activation = "none") -> nn.Module:
    return (PackedLinear if can_pack(weight.device) else PlainLinear)(weight, bias, activation)


def pack_linear_layers(network: nn.Module, device: torch.device) -> None:
    """For a network that only calls its linear layers, and never reads their weights."""
    if can_pack(device):
        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    setattr(parent, name, PackedLinear(child.weight, child.bias))


def can_pack(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine() in ("x86_64", "AMD64") and packing_works()


@functools.cache
def packing_works() -> bool:
    weight, bias, values = torch.arange(12.0).view(4, 3) / 9 - 1, torch.arange(4.0), torch.arange(6.0).view(2, 3)
    try:
        with torch.autocast("cpu", enabled=False):
            for name in ACTIVATIONS:
                packed, plain = (kind(weight, bias, name)(values) for kind in (PackedLinear, PlainLinear))
                if not torch.allclose(packed, plain, atol=1e-5):
                    return False
    except (AttributeError, RuntimeError, TypeError):
        return False
    return True
