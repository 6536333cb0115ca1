"""Ways to disable one part of a trained STCGN, in place, to see what it is worth. Nothing is retrained.

Most replace what a module gives by its mean over the batch. That keeps the size that later layers expect, and says
nothing of any one word, region or question.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deixis.models.additions.answer_looks import Sought
from deixis.models.additions.grounding import Ties
from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.family import KnockOut
from deixis.models.inputs import Trees


def knock_outs(config: ExtendedStcgnConfig) -> dict[str, KnockOut]:
    parts = {
        "tree convolution": (config.tcn, _changing_output("tree", _mean)),
        "syntax": (config.tcn, _without_syntax),
        "instructions": (config.mpn, _changing_output("instruction", _mean_of_first)),
        "messages": (config.mpn, _changing_output("messages.exchange", _mean_of_first)),
        "top-down attention": (config.sha, _changing_output("attention", _mean)),
        "grounding": (config.grounding, _without_grounding),
        "checking": (config.checks_words, _changing_output("fitting", torch.zeros_like)),
        "answer vectors": (
            config.answer_vectors,
            _changing_output("answers", _mean_of_sought if config.looks else _mean),
        ),
        "sentence vectors": (config.sentence_vectors, _changing_output("sentences", _mean_of_each)),
        "shortcut": (config.shortcut and config.tcn, _changing_output("shortcut", _mean)),
        "colour": (config.colour, _blurring("colours")),
        "labels": (config.labels, _blurring("labels")),
        "depth": (config.depth, _blurring("z")),
        "fusion": (config.fusion, _changing_output("fusion", _mean)),
        "counting": (config.counting, _changing_output("counter", _mean)),
    }
    return {name: knock_out for name, (is_there, knock_out) in parts.items() if is_there}


def _mean(rows: Tensor) -> Tensor:
    return rows.mean(0, keepdim=True).expand_as(rows)


def _mean_of_first(outputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    values, attention = outputs
    return _mean(values), attention


def _mean_of_each(outputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(map(_mean, outputs))


def _mean_of_sought(sought: Sought) -> Sought:
    return Sought(_mean(sought.expected), _mean(sought.seen))


def _changing_output(module: str, change: Callable[[Any], Any]) -> KnockOut:
    def knock_out(network: nn.Module) -> None:
        network.get_submodule(module).register_forward_hook(lambda _module, _inputs, output: change(output))

    return knock_out


def _without_syntax(network: nn.Module) -> None:
    """Tree convolution still sees each word, but no word has a head or a child."""

    def unlink(_: nn.Module, inputs: tuple[Tensor, Trees]) -> tuple[Tensor, Trees]:
        words, trees = inputs
        return words, replace(trees, heads=np.full_like(trees.heads, -1))

    network.get_submodule("tree").register_forward_pre_hook(unlink)


def _without_grounding(network: nn.Module) -> None:
    """All regions suggest the same words, and no word is tied to any of them."""

    def untie(ties: Ties) -> Ties:
        return Ties(torch.zeros_like(ties.named), torch.zeros_like(ties.resembled), _mean(ties.evidence), ties.looks)

    _changing_output("grounding.concepts", _mean)(network)
    _changing_output("grounding", untie)(network)


def _blurring(field: str) -> KnockOut:
    """In the v of Eq. 8 alone. Grounding still reads it."""

    def blur(_: nn.Module, inputs: tuple[Any]) -> tuple[Any]:
        (regions,) = inputs
        return (replace(regions, **{field: _mean(getattr(regions, field))}),)

    def knock_out(network: nn.Module) -> None:
        network.get_submodule("regions").register_forward_pre_hook(blur)

    return knock_out
