"""Tiny models and random tasks that go through the real code."""

from dataclasses import replace

import numpy as np
import torch

from benchmarks import synthetic
from deixis.api.settings import TINY_PPTMCO, TINY_STCGN
from deixis.models.inputs import Sizes
from deixis.models.pptmco.model import Pptmco
from deixis.models.stcgn.model import Stcgn

SIZES = Sizes(features=12, words=10, sentences=14, tags=50, relations=46, answers=7)
BATCHER = synthetic.batcher(torch.device("cpu"), SIZES.words, SIZES.sentences)
NO_ADDITIONS = {"labels": False, "colour": False, "grounding": False}
AS_PPTMCO_PAPER = NO_ADDITIONS | {"focus": False}
AS_STCGN_PAPER = NO_ADDITIONS | {
    "depth": False,
    "counting": False,
    "answer_vectors": False,
    "product": False,
    "shortcut": False,
    "sentence_vectors": False,
    "context_norm": False,
    "region_width": 0,
}


def stcgn(seed=0, **changes):
    torch.manual_seed(seed)
    return Stcgn(SIZES, replace(TINY_STCGN, **{"dropout": 0, "classifier_dropout": 0} | changes))


def pptmco(seed=0, **changes):
    torch.manual_seed(seed)
    return Pptmco(SIZES, replace(TINY_PPTMCO, **{"dropout": 0, "lstm_dropout": 0, "classifier_dropout": 0} | changes))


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
