"""Frozen linear layers with their weights laid out ahead of time. A short text takes a CPU half as long this way."""

import platform

import torch
from torch import Tensor, nn
from torch.nn import functional

ROW_STEP = 16


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight, ROW_STEP), linear.bias

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        # Each new shape compiles a kernel, so only a few are used.
        extra = -len(rows) % max(ROW_STEP, 1 << max(len(rows).bit_length() - 4, 0))
        padded = functional.pad(rows, (0, 0, 0, extra))
        result = torch.ops.mkldnn._linear_pointwise(padded, self.packed, self.bias, "none", [], "")
        return result[: len(rows)].unflatten(0, values.shape[:-1])


def pack_linear_layers(network: nn.Module, device: torch.device) -> None:
    if device.type == "cpu" and platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available():
        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    setattr(parent, name, PackedLinear(child))
