"""The optimiser and its rates. A rate is a function of the step, so resuming and process count cannot shift it."""

import math
from collections.abc import Iterable

import torch
from torch import nn

from deixis.training.config import TrainingConfig
from deixis.training.muon import Muon, hidden_matrices

WARMUP_SHARE, FINAL_SHARE = 0.06, 0.02


def build_optimizer(
    network: nn.Module, config: TrainingConfig, noam_weights: Iterable[nn.Parameter] = ()
) -> torch.optim.Optimizer:
    """One optimiser; the paper's two are its groups, so neither can be left out of a step or a checkpoint."""
    in_transformers = set(map(id, noam_weights))
    groups: dict[tuple[bool, float], list[nn.Parameter]] = {}
    for weight in network.parameters():
        if weight.requires_grad:
            noam = config.noam_peak is not None and id(weight) in in_transformers
            decays = weight.ndim > 1 if config.optimizer in ("adamw", "muon") else not noam
            groups.setdefault((noam, config.weight_decay * decays), []).append(weight)
    settings = [
        {"params": weights, "noam": noam, "weight_decay": decay, "betas": (0.9, 0.98 if noam else 0.999)}
        for (noam, decay), weights in groups.items()
    ]
    if config.optimizer == "muon":
        return Muon(settings, hidden_matrices(network))
    if config.optimizer == "adamax":
        return torch.optim.Adamax(settings)
    return (torch.optim.AdamW if config.optimizer == "adamw" else torch.optim.Adam)(settings, fused=True)


def learning_rate(config: TrainingConfig, noam: bool, step: int, steps_an_epoch: int, plateaus: int) -> float:
    """`step` counts from 0."""
    assert config.epochs and config.noam_warmup
    if noam and config.noam_peak:
        progress = (step + 1) / config.noam_warmup
        return config.noam_peak * min(progress, progress**-0.5)
    if config.schedule == "plateau":
        return (
            config.rate * min((step // steps_an_epoch + 1) / config.warmup_epochs, 1) * config.plateau_factor**plateaus
        )
    progress = (step + 1) / (config.epochs * steps_an_epoch)
    fall = (1 + math.cos(math.pi * max(progress - WARMUP_SHARE, 0) / (1 - WARMUP_SHARE))) / 2
    return config.rate * min(progress / WARMUP_SHARE, FINAL_SHARE + (1 - FINAL_SHARE) * fall)
