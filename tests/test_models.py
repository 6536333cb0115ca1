from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import pptmco as pptmco_oracle
from oracles import stcgn as stcgn_oracle
from torch.testing import assert_close

from benchmarks.plain import PlainPptmco, PlainStcgn
from deixis.models.layers import Dropout
from deixis.models.ragged import Ragged

WITHIN = {"atol": 1e-4, "rtol": 1e-4}
seeds = st.integers(0, 10_000)


def floats(array):
    return torch.as_tensor(array).float()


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


def pptmco_literally(model, task, index):
    scene, (query, options) = task.scene(task.images[index]), task.texts(index)
    query, *options = ((floats(tiny.BATCHER.sentences([text.words])[0]), text.regions) for text in (query, *options))
    picture = floats(scene.features), floats(scene.boxes), floats(scene.depth)
    return [pptmco_oracle.score(model, *picture, query, option) for option in options]


@pytest.mark.parametrize(
    "changes", [{"rounds": 4}, {"rounds": 1}, {"tcn": False}, {"mpn": False}, {"sha": False}], ids=str
)
def test_stcgn_equals_the_oracle_in_outputs_and_gradients(changes):
    model, task, indices = tiny.shaken(tiny.stcgn(**tiny.AS_STCGN_PAPER | changes)), tiny.open_task(6), np.arange(6)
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
    model, task, indices = tiny.shaken(tiny.pptmco(**tiny.AS_PPTMCO_PAPER | changes)), tiny.choice_task(3), np.arange(3)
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


@pytest.mark.parametrize("kind", tiny.KINDS)
@given(seed=seeds, questions=st.sampled_from([2, 9, 100]))
@settings(max_examples=8)
def test_an_output_depends_on_neither_its_batch_nor_padding(kind, seed, questions):
    build, make_task = tiny.KINDS[kind]
    model, task = tiny.shaken(build(seed)), make_task(questions, seed)
    together = model(task.inputs(np.arange(questions))).logits
    for index in range(0, questions, 1 + questions // 8):
        (alone,) = model(task.inputs(np.array([index]))).logits
        assert_close(together[index, : len(alone)], alone, **WITHIN)
        assert (together[index, len(alone) :] == -torch.inf).all()


@given(seed=seeds)
@settings(max_examples=10)
def test_reordering_the_choices_reorders_the_scores(seed):
    model, task = tiny.shaken(tiny.pptmco(seed)), tiny.choice_task(1, seed)
    query, options = task.texts(0)
    order = np.random.default_rng(seed).permutation(len(options))
    reordered = replace(task, texts=lambda _: (query, [options[index] for index in order]))
    first = np.zeros(1, int)
    assert_close(model(reordered.inputs(first)).logits[0], model(task.inputs(first)).logits[0, order], **WITHIN)


@pytest.mark.parametrize(
    ("kind", "setting"),
    [("stcgn", name) for name in (None, "tcn", "mpn", "sha", *tiny.AS_STCGN_PAPER)]
    + [("pptmco", name) for name in (None, *tiny.AS_PPTMCO_PAPER)],
)
def test_with_any_one_part_off_every_weight_gets_a_finite_gradient_in_bf16(kind, setting):
    build, make_task = tiny.KINDS[kind]
    model, task, indices = build(**({setting: 0} if setting else {})), make_task(8), np.arange(8)
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(task.inputs(indices)).logits
    loss = task.judge(logits.float(), task.targets(indices)).losses.sum()
    assert all(gradient.isfinite().all() for gradient in tiny.gradients(model, loss).values())


@given(st.lists(st.integers(1, 9), min_size=1, max_size=200))
def test_padding_and_buckets_give_rows_back_in_order(lengths):
    layout, rows = Ragged(np.array(lengths), torch.device("cpu")), torch.arange(float(sum(lengths)))
    assert torch.equal(layout.pack(layout.pad(rows)), rows)
    totals = layout.bucketed(lambda mask, padded: (padded * mask).sum(1, keepdim=True).expand_as(padded), rows)
    assert torch.equal(totals, layout.spread(layout.sum(rows)))


@pytest.mark.parametrize("plain", [PlainStcgn, PlainPptmco, lambda model: PlainPptmco(model, True)])
def test_the_benchmarks_plain_baselines_compute_the_same_function(plain):
    is_open = plain is PlainStcgn
    model = tiny.shaken(
        tiny.stcgn(**tiny.AS_STCGN_PAPER) if is_open else tiny.pptmco(**tiny.AS_PPTMCO_PAPER, branch_layers=2)
    )
    batch = (tiny.open_task if is_open else tiny.choice_task)(9).inputs(np.arange(9))
    assert_close(plain(model).eval()(batch).logits, model(batch).logits, **WITHIN)


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    dropout, ones = Dropout(0.3), torch.ones(333, 301)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones), first)
    assert not torch.equal(first, second)
    assert torch.equal(dropout.eval()(ones), ones)
