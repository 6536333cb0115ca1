"""All that a run needs to carry on, in one file that is replaced whole."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from deixis.files import replacing
from deixis.training.pemrc import Pemrc
from deixis.types import DeixisError


@dataclass
class Position:
    step: int = 0
    plateaus: int = 0
    best_epoch: int = 0
    pemrc: Pemrc = field(default_factory=Pemrc)
    totals: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # this epoch's loss, right answers, seconds
    history: list[dict[str, Any]] = field(default_factory=list)


def save_state(
    path: Path,
    position: Position,
    networks: dict[str, nn.Module],
    optimizer: torch.optim.Optimizer,
    beliefs: torch.Tensor,
) -> None:
    tensors = {f"{role}/{name}": value for role, net in networks.items() for name, value in net.state_dict().items()}
    tensors["beliefs"] = beliefs
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    with replacing(path) as temporary:
        # Copies, because on a GPU a recurrent layer's weights are views of one buffer.
        copies = {name: value.detach().to("cpu", copy=value.is_cuda).contiguous() for name, value in tensors.items()}
        save_file(copies, temporary, {"position": json.dumps(asdict(position))})


def load_state(
    path: Path, networks: dict[str, nn.Module], optimizer: torch.optim.Optimizer, beliefs: torch.Tensor
) -> Position:
    try:
        with safe_open(path, "pt") as file:
            position = json.loads(file.metadata()["position"])
            tensors = {tuple(name.split("/")): file.get_tensor(name).clone() for name in list(file.keys())}
    except SafetensorError as error:
        raise DeixisError(f"{path}: damaged ({error}); delete it to start this run again") from error
    for role, network in networks.items():
        network.load_state_dict({name[1]: value for name, value in tensors.items() if name[0] == role})
    beliefs.copy_(tensors.get(("beliefs",), beliefs))
    moments: dict[int, dict[str, torch.Tensor]] = {}
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    for name, value in tensors.items():
        if name[0] == "optimizer":
            # A fused optimiser needs each moment laid out in memory as its weight is.
            laid_out = torch.empty_like(weights[int(name[1])]).copy_(value) if value.ndim > 1 else value
            moments.setdefault(int(name[1]), {})[name[2]] = laid_out
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return Position(**position | {"pemrc": Pemrc(**position["pemrc"])})
