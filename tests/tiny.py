"""Tiny models and random tasks that go through the real code."""

from dataclasses import fields, replace
from functools import partial

import numpy as np
import torch

from benchmarks import synthetic
from deixis.models.catalog import CATALOG
from deixis.models.inputs import Sizes

SIZES = Sizes(features=12, words=10, sentences=14, tags=50, relations=46, answers=7, looks=12)
BATCHER = synthetic.batcher(torch.device("cpu"), SIZES.words, SIZES.sentences, SIZES.looks)


def network(kind, seed=0, preset="tiny", **changes):
    """With no dropout, unless that is asked for."""
    torch.manual_seed(seed)
    config = CATALOG[kind].presets[preset].model
    no_dropout = {field.name: 0 for field in fields(config) if field.name.endswith("dropout")}
    return CATALOG[kind].build(SIZES, replace(config, **no_dropout | changes))


stcgn, pptmco = partial(network, "stcgn"), partial(network, "pptmco")


def shaken(model):
    """No weight is left at a zero or a one that would hide a mistake."""
    with torch.no_grad():
        for value in [*model.parameters(), *model.buffers()]:
            value.add_(0.2 * torch.randn_like(value))
    return model.eval()


def _scenes(random, questions):
    scenes = [synthetic.scene(random, random.integers(1, 7), SIZES.features) for _ in range(questions // 2 + 1)]
    return scenes, random.integers(len(scenes), size=questions)


def open_task(questions, seed=0):
    random = np.random.default_rng(seed)
    return synthetic.open_task(
        random, *_scenes(random, questions), random.integers(1, 10, questions), SIZES.answers, BATCHER
    )


def choice_task(questions, seed=0):
    random = np.random.default_rng(seed)
    lengths = [random.integers(1, 5, 1 + random.integers(2, 5)) for _ in range(questions)]
    return synthetic.choice_task(random, *_scenes(random, questions), lengths, BATCHER)


KINDS = {"stcgn": (stcgn, open_task), "pptmco": (pptmco, choice_task)}


def gradients(model, loss):
    names, weights = zip(*model.named_parameters(), strict=True)
    return dict(zip(names, torch.autograd.grad(loss, weights), strict=True))


def assert_finite_gradients_in_bf16(model, task):
    indices = np.arange(len(task))
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(task.inputs(indices)).logits
    loss = task.judge(logits.float(), task.targets(indices)).losses.sum()
    assert all(gradient.isfinite().all() for gradient in gradients(model, loss).values())
