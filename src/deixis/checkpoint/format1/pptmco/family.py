"""The presets that format 1's runs began with."""

import math
from collections.abc import Iterator

from torch import nn

from deixis.checkpoint.format1.knock_outs import pptmco_knock_outs
from deixis.checkpoint.format1.pptmco.config import PAPER, SMALL, SMALL_PAPER, PptmcoConfig
from deixis.checkpoint.format1.pptmco.model import Pptmco
from deixis.checkpoint.format1.pptmco.transformer import Transformer
from deixis.models.family import Family, Preset

SMALL_TRAINING = {"training.rate": 1e-3, "training.noam_peak": 7e-4, "training.pemrc": True}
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
TINY = PptmcoConfig(width=16, heads=2, feed_forward=16, classifier_width=16, depth_crop=8)
PLAIN = {"model.depth_attention": False, "training.pemrc": False}


def _transformer_weights(network: nn.Module) -> Iterator[nn.Parameter]:
    for module in network.modules():
        if isinstance(module, Transformer):
            yield from module.parameters()


PPTMCO = Family(
    task="choice",
    config=PptmcoConfig,
    build=Pptmco,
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
    knock_outs=pptmco_knock_outs,
    reads_sentences=lambda config: True,
    noam_weights=_transformer_weights,
)
