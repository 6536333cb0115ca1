"""Ways to disable one part of a trained PPTMCO, in place, to see what it is worth. Nothing is retrained."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from deixis.models.additions.grounding import Ties
from deixis.models.additions.pptmco import ExtendedPptmco, ExtendedPptmcoConfig
from deixis.models.family import KnockOut
from deixis.models.inputs import ChoiceBatch, Sentences
from deixis.models.pptmco.model import Pptmco
from deixis.models.pptmco.transformer import Branch

MIDDLE_DEPTH = 0.5


def knock_outs(config: ExtendedPptmcoConfig) -> dict[str, KnockOut]:
    ways: dict[str, KnockOut] = {}
    if config.depth_attention:
        ways["depth-attention"] = _plain_attention
    if config.depth_attention or config.positions == "3d":
        ways["depth"] = _changing_batches(_flat_depth)
    ways["image-branch"] = lambda network: _stop_attending(network.image_branch)
    ways["query-branch"] = lambda network: _stop_attending(network.query_branch)
    ways["tags"] = _changing_batches(_untagged)
    if config.focus:  # without it, the paper's score is the only one
        ways["paper-score"] = lambda network: _silence(network.head)
    additions: dict[str, KnockOut] = {"grounding": _no_grounding, "focus": _no_focus, "relatedness": _no_relatedness}
    return ways | {name: additions[name] for name in config.additions}


def _plain_attention(network: Pptmco) -> None:
    """b = 0 in Eq. 6."""
    network.config = replace(network.config, depth_attention=False)


def _flat_depth(batch: ChoiceBatch) -> ChoiceBatch:
    """Every picture is a wall at middle distance: to Eq. 1, to the depth CNN and to attention."""
    z, depth = (torch.full_like(values, MIDDLE_DEPTH) for values in (batch.regions.z, batch.regions.depth))
    return replace(batch, regions=replace(batch.regions, z=z, depth=depth))


def _untagged(batch: ChoiceBatch) -> ChoiceBatch:
    """A tag keeps its word but, like a plain word, is joined with the whole image."""

    def plain(text: Sentences) -> Sentences:
        return replace(text, tagged=np.zeros_like(text.tagged))

    return replace(batch, queries=plain(batch.queries), choices=plain(batch.choices))


def _changing_batches(change: Callable[[ChoiceBatch], ChoiceBatch]) -> KnockOut:
    def knock_out(network: Pptmco) -> None:
        network.register_forward_pre_hook(lambda _, inputs: (change(inputs[0]),))

    return knock_out


def _stop_attending(branch: Branch) -> None:
    """A choice's words still pass through the branch, but read nothing there."""
    for layer in branch.layers:
        _silence(layer.get_submodule("out"))


def _no_grounding(network: ExtendedPptmco) -> None:
    """No word names a label, none looks more like one region than another, and there is no evidence for any."""

    def untie(_: nn.Module, __: object, ties: Ties) -> Ties:
        return ties._replace(named=torch.zeros_like(ties.named), evidence=torch.zeros_like(ties.evidence))

    assert network.grounding
    network.grounding.concepts.register_forward_hook(lambda _, __, concepts: torch.zeros_like(concepts))
    network.grounding.register_forward_hook(untie)


def _no_focus(network: ExtendedPptmco) -> None:
    network.focus = None


def _no_relatedness(network: ExtendedPptmco) -> None:
    network.relatedness = None


def _silence(module: nn.Module) -> None:
    for weight in module.parameters():
        nn.init.zeros_(weight)
