import numpy as np
import pytest
import tiny
import torch
from hypothesis import strategies as st
from oracles import stcgn as stcgn_oracle
from torch.testing import assert_close

from benchmarks.plain_stcgn import PlainStcgn

WITHIN = {"atol": 1e-4, "rtol": 1e-4}
seeds = st.integers(0, 10_000)


def floats(array):
    return torch.as_tensor(array).float()


AS_PAPER = dict.fromkeys(
    [
        "labels",
        "colour",
        "grounding",
        "depth",
        "counting",
        "answer_vectors",
        "product",
        "shortcut",
        "sentence_vectors",
        "context_norm",
        "region_width",
    ],
    0,
)


def stcgn_literally(model, task, index):
    scene, parse = task.scene(task.images[index]), task.parse(index)
    words, tags, relations = (
        tiny.BATCHER.words(parse.words),
        tiny.BATCHER.tags(parse.tags),
        tiny.BATCHER.relations(parse.relations),
    )
    return stcgn_oracle.forward(
        model, floats(scene.features), floats(scene.boxes), floats(words), tags, parse.heads, relations
    )


@pytest.mark.parametrize(
    "changes", [{"rounds": 4}, {"rounds": 1}, {"tcn": False}, {"mpn": False}, {"sha": False}], ids=str
)
def test_stcgn_equals_the_oracle_in_outputs_and_gradients(changes):
    model, task, indices = tiny.shaken(tiny.stcgn(**AS_PAPER | changes)), tiny.open_task(6), np.arange(6)
    output, targets = model(task.inputs(indices)), task.targets(indices)
    literal = [stcgn_literally(model, task, index) for index in indices]
    for row, (logits, attention, instructions, edges) in enumerate(literal):
        regions = len(attention)
        assert_close(output.logits[row], logits, **WITHIN)
        assert_close(output.attention[row, :regions], attention, **WITHIN)
        for step, weights in enumerate(instructions):
            assert_close(output.instructions[row, step, : len(weights)], weights, **WITHIN)
            assert_close(output.edges[step][row, :regions, :regions], edges[step], **WITHIN)
    loss = sum(stcgn_oracle.loss(result[0], target) for result, target in zip(literal, targets, strict=True))
    assert_close(
        tiny.gradients(model, task.judge(output.logits, targets).losses.sum()), tiny.gradients(model, loss), **WITHIN
    )


@pytest.mark.parametrize("setting", [None, "tcn", "mpn", "sha", *AS_PAPER])
def test_with_any_one_part_off_every_weight_gets_a_finite_gradient_in_bf16(setting):
    tiny.assert_finite_gradients_in_bf16(tiny.stcgn(**({setting: 0} if setting else {})), tiny.open_task(8))


@pytest.mark.parametrize("plain", [PlainStcgn])
def test_the_benchmarks_plain_baselines_compute_the_same_function(plain):
    model, batch = tiny.shaken(tiny.stcgn(**AS_PAPER)), tiny.open_task(9).inputs(np.arange(9))
    assert_close(plain(model).eval()(batch).logits, model(batch).logits, **WITHIN)
