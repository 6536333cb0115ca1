"""Disabling the modules of format 1's networks, for `eval --knock-out`."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from deixis.models.family import KnockOut


def stcgn_knock_outs(config: Any) -> dict[str, KnockOut]:
    modules = {
        "tree convolution": (config.tcn, _changing("question.attention", _mean)),
        "instructions": (config.mpn, _changing("instruction", lambda out: (_mean(out[0]), out[1]))),
        "messages": (config.mpn, _without_messages),
        "top-down attention": (config.sha, _changing("attention", _mean)),
        "answer vectors": (config.answer_vectors, _changing("answers", _mean)),
        "counting": (config.counting, _changing("counter", _mean)),
    }
    return {name: knock_out for name, (is_there, knock_out) in modules.items() if is_there}


def pptmco_knock_outs(config: Any) -> dict[str, KnockOut]:
    modules = {
        "depth attention": (config.depth_attention, _without_depth_attention),
        "image branch": (True, _changing("image_branch", lambda out: (_mean(out[0]), out[1]))),
        "query branch": (True, _changing("query_branch", lambda out: (_mean(out[0]), out[1]))),
        "the paper's score": (config.focus, _changing("head", _mean)),
        "focus": (config.focus, _changing("focus", _mean)),
    }
    return {name: knock_out for name, (is_there, knock_out) in modules.items() if is_there}


def _mean(rows: Tensor) -> Tensor:
    return rows.mean(0, keepdim=True).expand_as(rows)


def _changing(module: str, change: Callable[[Any], Any]) -> KnockOut:
    def knock_out(network: Any) -> None:
        network.get_submodule(module).register_forward_hook(lambda _, __, output: change(output))

    return knock_out


def _without_messages(network: Any) -> None:
    """Each region keeps its own context, and hears only the mean of what regions hear."""

    def hearing_the_mean(_: Any, inputs: tuple[Tensor]) -> Tensor:
        joined, width = inputs[0].clone(), network.messages.width
        joined[:, width:] = _mean(joined[:, width:])
        return joined

    network.messages.w11.register_forward_pre_hook(hearing_the_mean)


def _without_depth_attention(network: Any) -> None:
    network.image_branch.register_forward_pre_hook(lambda _, inputs: (*inputs[:2], None, *inputs[3:]))
