from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import pptmco as pptmco_oracle
from torch.testing import assert_close

from benchmarks.plain_pptmco import PlainPptmco

WITHIN = {"atol": 1e-4, "rtol": 1e-4}
seeds = st.integers(0, 10_000)


def floats(array):
    return torch.as_tensor(array).float()


AS_PAPER = dict.fromkeys(["labels", "colour", "grounding", "focus"], False)


def pptmco_literally(model, task, index):
    scene, (query, options) = task.scene(task.images[index]), task.texts(index)
    query, *options = ((floats(tiny.BATCHER.sentences([text.words])[0]), text.regions) for text in (query, *options))
    picture = floats(scene.features), floats(scene.boxes), floats(scene.depth)
    return [pptmco_oracle.score(model, *picture, query, option) for option in options]


@pytest.mark.parametrize(
    "changes",
    [
        {"branch_layers": 3, "reasoning_layers": 2, "depth_crop": 16},
        {},
        {"depth_attention": False},
        {"positions": "2d"},
        {"positions": "none"},
    ],
    ids=str,
)
def test_pptmco_equals_the_oracle_in_outputs_and_gradients(changes):
    model, task, indices = tiny.shaken(tiny.pptmco(**AS_PAPER | changes)), tiny.choice_task(3), np.arange(3)
    output, labels = model(task.inputs(indices)), task.targets(indices)
    literal = [pptmco_literally(model, task, index) for index in indices]
    logits = [torch.stack([option[0] for option in options]) for options in literal]
    for row, expected in enumerate(logits):
        assert_close(output.logits[row, : len(expected)], expected, **WITHIN)
    for choice, (_, adjustments, depths) in enumerate(option for options in literal for option in options if option[1]):
        length = len(adjustments[0])
        assert_close(
            output.depth.adjustment[choice, :, :length, :length].transpose(0, 1).flatten(0, 1),
            torch.stack(adjustments),
            **WITHIN,
        )
        assert_close(output.depth.depths[choice, :, :length].T.flatten(), torch.stack(depths), **WITHIN)
    loss = -sum(row.log_softmax(0)[label] for row, label in zip(logits, labels, strict=True))
    assert_close(
        tiny.gradients(model, task.judge(output.logits, labels).losses.sum()), tiny.gradients(model, loss), **WITHIN
    )


@given(seed=seeds)
@settings(max_examples=10)
def test_reordering_the_choices_reorders_the_scores(seed):
    model, task = tiny.shaken(tiny.pptmco(seed)), tiny.choice_task(1, seed)
    query, options = task.texts(0)
    order = np.random.default_rng(seed).permutation(len(options))
    reordered = replace(task, texts=lambda _: (query, [options[index] for index in order]))
    first = np.zeros(1, int)
    assert_close(model(reordered.inputs(first)).logits[0], model(task.inputs(first)).logits[0, order], **WITHIN)


@pytest.mark.parametrize("setting", [None, *AS_PAPER])
def test_with_any_one_part_off_every_weight_gets_a_finite_gradient_in_bf16(setting):
    tiny.assert_finite_gradients_in_bf16(tiny.pptmco(**({setting: 0} if setting else {})), tiny.choice_task(8))


@pytest.mark.parametrize("plain", [PlainPptmco, lambda model: PlainPptmco(model, True)])
def test_the_benchmarks_plain_baselines_compute_the_same_function(plain):
    model, batch = tiny.shaken(tiny.pptmco(**AS_PAPER, branch_layers=2)), tiny.choice_task(9).inputs(np.arange(9))
    assert_close(plain(model).eval()(batch).logits, model(batch).logits, **WITHIN)
