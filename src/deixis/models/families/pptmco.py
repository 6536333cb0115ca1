"""PPTMCO's presets and ablations."""

import math
from collections.abc import Iterator
from dataclasses import replace

from torch import nn

from deixis.models.additions.pptmco import ExtendedPptmcoConfig, build_pptmco
from deixis.models.families.pptmco_knock_outs import knock_outs
from deixis.models.family import Family, Preset
from deixis.models.pptmco.model import Pptmco

SMALL = ExtendedPptmcoConfig(looks=True, relatedness=True)
SMALL_PAPER = replace(SMALL, grounding=False, focus=False, relatedness=False, looks=False, read_together=True)
PAPER = replace(
    SMALL_PAPER,
    width=512,
    heads=8,
    branch_layers=3,
    reasoning_layers=2,
    feed_forward=512,
    classifier_width=1024,
    depth_crop=64,
    lstm_dropout=0.3,
    classifier_dropout=0.3,
)
TINY = replace(SMALL, width=16, heads=2, feed_forward=16, classifier_width=16, depth_crop=8)

SMALL_TRAINING = {"training.rate": 2e-3, "training.noam_peak": 1e-3, "training.pemrc": True}
PAPER_TRAINING = {
    "training.epochs": 30,
    "training.batch_size": 96,
    "training.optimizer": "adam",
    "training.rate": 2e-4,
    "training.weight_decay": 1e-4,
    "training.schedule": "plateau",
    "training.plateau_factor": 0.25,
    "training.noam_peak": 0.25 / math.sqrt(1024 * 2000),  # factor 0.25, size 1024, warm-up 2000
    "training.noam_warmup": 2000,
    "training.patience": 3,
    "training.pemrc": True,
}
PAPER_PERCEPTION = {
    "perception.backbone.name": "microsoft/resnet-101",
    "perception.backbone.size": 384,
    "perception.depth.name": "Intel/dpt-large",
    "perception.depth.revision": "bc15f29aa3a80d532f2ed650b5e16ac48d8958f9",
    "perception.sentences.name": "google-bert/bert-base-uncased",
    "perception.sentences.revision": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "perception.depth_side": 128,
}
PLAIN = {"model.depth_attention": False, "training.pemrc": False}


def _transformer_weights(network: Pptmco) -> Iterator[nn.Parameter]:
    for transformer in (network.image_branch, network.query_branch, network.reasoning):
        yield from transformer.parameters()


PPTMCO = Family(
    task="choice",
    config=ExtendedPptmcoConfig,
    build=build_pptmco,
    presets={
        "small": Preset(SMALL, SMALL_TRAINING),
        "small-paper": Preset(SMALL_PAPER, SMALL_TRAINING),
        "paper": Preset(PAPER, PAPER_TRAINING | PAPER_PERCEPTION),
        "tiny": Preset(TINY, SMALL_TRAINING),
    },
    ablations={
        "base": {"model.positions": "none", **PLAIN},
        "vfe2d": {"model.positions": "2d", **PLAIN},
        "vfe": PLAIN,
        "vfe-dt": {"training.pemrc": False},
        "full": {},
    },
    knock_outs=knock_outs,
    depends_on={"model.alpha": "depth_attention"},
    without_input={
        "depth": {"model.positions": "2d", "model.depth_attention": False},
        "looks": {"model.looks": False},
    },
    reads_sentences=lambda config: True,
    reads_looks=lambda config: config.looks and config.grounding,
    reads_together=lambda config: config.read_together,
    noam_weights=_transformer_weights,
)
