import copy
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import pptmco as pptmco_oracle
from torch.testing import assert_close

from benchmarks import synthetic
from benchmarks.plain_pptmco import PlainPptmco
from deixis.data.example import Example
from deixis.models.catalog import CATALOG
from deixis.models.pptmco.model import Pptmco
from deixis.tasks.choice import ChoiceTask
from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer
from deixis.types import Tagged

WITHIN = {"atol": 1e-4, "rtol": 1e-4}
FAMILY = CATALOG["pptmco"]
seeds = st.integers(0, 10_000)


def floats(array):
    return torch.as_tensor(array).float()


AS_PAPER = dict.fromkeys(["grounding", "focus", "relatedness"], False)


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


@pytest.mark.parametrize("preset", ["small-paper", "paper"])
def test_the_papers_presets_build_the_paper_alone(preset):
    with torch.device("meta"):
        assert type(FAMILY.build(tiny.SIZES, FAMILY.presets[preset].model)) is Pptmco


def knocked_out(network, part):
    network = copy.deepcopy(network)
    FAMILY.knock_outs(network.config)[part](network)
    return network


@pytest.mark.parametrize("part", FAMILY.knock_outs(FAMILY.presets["tiny"].model))
def test_a_knock_out_changes_the_scores_of_its_copy_alone(part):
    model, batch = tiny.shaken(tiny.pptmco()), tiny.choice_task(6).inputs(np.arange(6))
    before, after = model(batch).logits.softmax(-1), knocked_out(model, part)(batch).logits.softmax(-1)
    assert after.isfinite().all()
    assert (before - after).abs().max() > 1e-5
    assert torch.equal(model(batch).logits.softmax(-1), before)


@pytest.mark.parametrize("way", ["knocked out", "built without"])
def test_with_depth_off_the_depth_image_is_not_read(way):
    task, indices = tiny.choice_task(6), np.arange(6)
    inverted = replace(task, scene=lambda image: replace(task.scene(image), depth=1 - task.scene(image).depth))
    model = tiny.shaken(tiny.pptmco())
    assert not torch.allclose(model(task.inputs(indices)).logits, model(inverted.inputs(indices)).logits)
    if way == "knocked out":
        model = knocked_out(model, "depth")
    else:
        changes = {name.removeprefix("model."): value for name, value in FAMILY.without_input["depth"].items()}
        model = tiny.shaken(tiny.pptmco(**changes))
    assert torch.equal(model(task.inputs(indices)).logits, model(inverted.inputs(indices)).logits)


THINGS = ["cat", "dog", "bus", "cup", "hat", "pen"]
LOOKS = np.random.default_rng(0).standard_normal((len(THINGS), tiny.SIZES.features))


def text(words, region=0):
    """Its last word tags `region`."""
    words = tuple(words.split())
    return Tagged(words, words, (0,) * (len(words) - 1) + (region,))


def what_is_shown(things, scene, right):
    absent = next(thing for thing in np.roll(range(len(THINGS)), -things[0]) if thing not in things)
    return text("what is here"), [text(THINGS[things[0] if option == right else absent]) for option in range(2)]


def what_is_tagged(things, scene, right):
    return text("what is thing", 1 + right), [text(THINGS[thing]) for thing in things]


def which_is_nearer(things, scene, right):
    near, far = 1 + np.argsort(scene.z[1:])
    return text("which is nearer"), [text("thing", near if option == right else far) for option in range(2)]


def pictured_task(ask, questions, seed):
    """Two things in each picture, and two choices. Words alone give 50%."""
    random = np.random.default_rng(seed)
    scenes, texts, labels = [], [], random.integers(2, size=questions)
    for right in labels.tolist():
        things = random.choice(len(THINGS), 2, replace=False)
        scene = synthetic.scene(random, 3, tiny.SIZES.features)
        looks = np.vstack([LOOKS[things].mean(0), LOOKS[things]])
        scenes.append(replace(scene, features=looks + 0.2 * scene.features))
        texts.append(ask(things, scenes[-1], right))
    examples = [Example(row, "", "") for row in range(questions)]
    return ChoiceTask(examples, np.arange(questions), scenes.__getitem__, tiny.BATCHER, texts.__getitem__, labels)


def accuracy(network, task):
    with torch.no_grad():
        return np.mean(network.eval()(task.inputs(np.arange(len(task)))).logits.argmax(-1).numpy() == task.labels)


@pytest.mark.parametrize(
    ("ask", "needs"), [(what_is_shown, None), (what_is_tagged, "tags"), (which_is_nearer, "depth")]
)
def test_the_paper_alone_learns_from_the_picture_in_a_few_steps(ask, needs):
    network = tiny.pptmco(**AS_PAPER, width=32, feed_forward=32, classifier_width=32)
    train, unseen = pictured_task(ask, 3200, seed=1), pictured_task(ask, 300, seed=2)
    trainer = Trainer(network, train, TrainingConfig(epochs=1, batch_size=32, rate=5e-3, precision="fp32"))
    for batch in np.arange(len(train)).reshape(-1, 32):
        trainer.step(trainer.pieces(batch), len(batch))
    assert accuracy(network, unseen) > 0.85
    assert accuracy(network, replace(unseen, images=unseen.images[::-1])) < 0.65
    if needs:
        assert accuracy(knocked_out(network, needs), unseen) < 0.65


@pytest.mark.parametrize("together", [False, True])
def test_a_choice_keeps_its_own_words_vectors_whatever_it_is_read_after(together):
    def places(texts):
        return [np.arange(len(words))[:, None] for words in texts]

    batcher, scene = replace(tiny.BATCHER, sentences=places, read_together=together), tiny.choice_task(1).scene(0)
    batch = batcher.choices([scene], np.zeros(1, int), [text("what is it")], [[text("a cat"), text("dogs")]])
    assert batch.queries.encoded.flatten().tolist() == [0, 1, 2]
    assert batch.choices.encoded.flatten().tolist() == ([4, 5, 4] if together else [0, 1, 0])


def test_untrained_relatedness_prefers_the_choice_that_means_what_the_query_does():
    model, batch = tiny.pptmco(), tiny.choice_task(1).inputs(np.arange(1))
    is_second = torch.as_tensor(batch.choices.layout.owners == 1)[:, None]
    echoes = {
        name: torch.where(is_second, getattr(batch.queries, name)[-1], getattr(batch.choices, name))
        for name in ("words", "encoded")
    }
    query = torch.zeros(len(batch.queries.words), model.config.width)
    assert model.relatedness(replace(batch, choices=replace(batch.choices, **echoes)), query).argmax() == 1
