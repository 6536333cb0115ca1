import copy
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from oracles import stcgn as stcgn_oracle
from torch.testing import assert_close

from benchmarks import partners
from benchmarks.plain_stcgn import PlainStcgn
from deixis.models.additions.answer_looks import Sought
from deixis.models.additions.stcgn import ExtendedStcgn
from deixis.models.additions.stcgn_config import ADDITIONS
from deixis.models.catalog import CATALOG
from deixis.models.stcgn.model import Stcgn

WITHIN = {"atol": 1e-4, "rtol": 1e-4}
AS_PAPER = dict.fromkeys([*ADDITIONS, "looks"], False) | {"word_width": 0, "rounds": 2}
FAMILY = CATALOG["stcgn"]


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


@pytest.mark.parametrize(
    "changes",
    [
        {"rounds": 4, "word_width": 0, "region_width": 0},  # as `paper`
        {"rounds": 1, "word_width": 8, "region_width": 8, "subtree": 2},  # projected, as `small-paper`
        {"tcn": False},
        {"mpn": False},
        {"sha": False},
    ],
    ids=str,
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


@pytest.mark.parametrize("preset", ["paper", "small-paper"])
def test_the_papers_presets_build_the_papers_network_alone(preset):
    with torch.device("meta"):
        assert type(FAMILY.build(tiny.SIZES, FAMILY.presets[preset].model)) is Stcgn


@pytest.mark.parametrize("changes", [{}, {"tcn": False}, {"mpn": False}, {"sha": False}], ids=str)
def test_with_no_addition_on_the_extended_network_is_the_papers(changes):
    paper, batch = tiny.shaken(tiny.stcgn(**AS_PAPER | changes)), tiny.open_task(9).inputs(np.arange(9))
    extended = ExtendedStcgn(tiny.SIZES, paper.config).eval()
    extended.load_state_dict(paper.state_dict())
    assert_close(extended(batch).logits, paper(batch).logits)


@pytest.mark.parametrize(
    "off", [(), ("tcn",), ("mpn",), ("sha",), ("looks",), *zip(ADDITIONS), ADDITIONS], ids="-".join
)
def test_with_any_part_off_every_weight_gets_a_finite_gradient_in_bf16(off):
    tiny.assert_finite_gradients_in_bf16(tiny.stcgn(**dict.fromkeys(off, False)), tiny.open_task(8))


def test_the_benchmarks_plain_baseline_computes_the_same_function():
    model, batch = tiny.shaken(tiny.stcgn(**AS_PAPER)), tiny.open_task(9).inputs(np.arange(9))
    assert_close(PlainStcgn(model).eval()(batch).logits, model(batch).logits, **WITHIN)


def test_the_papers_stcgn_learns_a_relation_that_it_cannot_without_messages():
    config, training = partners.preset("small-paper")
    config = replace(config, word_width=16, conv_width=16, phrase_width=16, gru_width=16, rounds=2)
    config = replace(config, region_width=32, context_width=32, classifier_width=32, classifier_dropout=0)
    training = replace(training, epochs=4, batch_size=64, precision="fp32", rate=1.5e-2)
    assert partners.accuracy_after_training(config, training, 3200) > 90
    assert partners.accuracy_after_training(replace(config, mpn=False), training, 3200) < 50


def test_no_signal_starts_faint():
    signals = partners.first_signals(FAMILY.presets["small-paper"].model)
    assert min(signals.values()) > 0.25, signals


@pytest.mark.parametrize("changes", [{}, {"tcn": False, "mpn": False, "sha": False}, AS_PAPER], ids=str)
def test_each_knock_out_changes_its_copy_and_not_the_original(changes):
    model, batch = tiny.shaken(tiny.stcgn(**changes)), tiny.open_task(9).inputs(np.arange(9))
    whole = model(batch).logits
    for name, knock_out in FAMILY.knock_outs(model.config).items():
        knock_out(maimed := copy.deepcopy(model))
        logits = maimed(batch).logits
        assert logits.isfinite().all(), name
        assert not torch.allclose(logits, whole, atol=1e-3), name
    assert torch.equal(model(batch).logits, whole)


def test_only_an_answer_that_is_a_word_of_the_question_is_quoted():
    trees = tiny.open_task(3).inputs(np.arange(3)).questions
    trees = replace(trees, looks=torch.randn_like(trees.looks))
    gains, word = torch.arange(1.0, len(trees.looks) + 1), int(trees.layout.starts[1])
    answers = torch.stack([-trees.looks[word], 2 * trees.looks[word], trees.looks[word].flip(0)])
    nothing = torch.zeros(3, tiny.SIZES.looks)
    expected = torch.tensor([[0, 0, 0], [0, gains[word], 0], [0, 0, 0]])
    assert_close(Sought(nothing, nothing, gains, trees).shown(answers), expected)


def test_a_model_without_colours_keeps_them_out_of_its_regions():
    changes = {key.removeprefix("model."): value for key, value in FAMILY.without_input["colours"].items()}
    regions = tiny.open_task(4).inputs(np.arange(4)).regions
    other = replace(regions, colours=regions.colours.flip(0))
    without, having = tiny.stcgn(**changes).regions, tiny.stcgn().regions
    assert torch.equal(without(regions), without(other))
    assert not torch.equal(having(regions), having(other))
