"""A published weight file, and the frozen layers made from it."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional

from deixis.perception.hub import network_file
from deixis.perception.packing import Activation, frozen_linear
from deixis.perception.settings import Network
from deixis.types import DeixisError

WEIGHTS_FILE = "model.safetensors"


class Weights:
    """The file is mapped, not read: only the tensors that are asked for ever take memory."""

    def __init__(self, network: Network, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.config: dict[str, Any] = json.loads(network_file(network, "config.json").read_text())
        self.file = _mapped(network_file(network, WEIGHTS_FILE))

    def exact(self, name: str) -> Tensor:
        return self.file.get_tensor(name)

    def __getitem__(self, name: str) -> Tensor:
        return self.exact(name).to(self.device, self.dtype)

    def linear(self, *names: str, activation: Activation = "none") -> nn.Module:
        """Several layers that read the same input become one, whose output holds theirs side by side."""
        weight, bias = (torch.cat([self[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
        return frozen_linear(weight, bias, activation)

    def norm(self, name: str, epsilon: float) -> nn.Module:
        return _Norm(self[f"{name}.weight"], self[f"{name}.bias"], epsilon)


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    """Multi-head attention, on B N D."""
    queries, keys, values = (rows.unflatten(-1, (heads, -1)).transpose(1, 2) for rows in (queries, keys, values))
    if mask is None and queries.is_cpu and queries.dtype == torch.bfloat16:  # there, torch's own takes twice as long
        gathered = (queries * queries.shape[-1] ** -0.5 @ keys.mT).softmax(-1) @ values
    else:
        gathered = functional.scaled_dot_product_attention(queries, keys, values, mask)
    return gathered.transpose(1, 2).flatten(2)


def _mapped(path: Path) -> Any:
    try:
        return safe_open(path, "pt")
    except SafetensorError as error:
        raise DeixisError(f"{path} is damaged ({error}). Delete {path.resolve()}, and try again.") from error


class _Norm(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, epsilon: float) -> None:
        super().__init__()
        self.weight, self.bias, self.epsilon = weight, bias, epsilon

    def forward(self, rows: Tensor) -> Tensor:
        return functional.layer_norm(rows, self.weight.shape, self.weight, self.bias, self.epsilon)
