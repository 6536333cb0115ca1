"""The presets that format 1's runs began with."""

from torch import Tensor
from torch.nn import functional

from deixis.checkpoint.format1.knock_outs import stcgn_knock_outs
from deixis.checkpoint.format1.stcgn.config import PAPER, SMALL, SMALL_PAPER, StcgnConfig
from deixis.checkpoint.format1.stcgn.model import Stcgn
from deixis.models.family import Family, Preset

PAPER_TRAINING = {
    "training.epochs": 30,
    "training.batch_size": 256,
    "training.optimizer": "adamax",
    "training.rate": 4e-3,
    "training.weight_decay": 0,
    "training.clip": 0.25,
    "training.schedule": "plateau",
    "training.warmup_epochs": 4,
}


def _set_answer_vectors(network: Stcgn, vectors: Tensor) -> None:
    if network.answers:
        network.answers.vectors.copy_(functional.normalize(vectors))


STCGN = Family(
    task="open",
    config=StcgnConfig,
    build=Stcgn,
    presets={
        "small": Preset(SMALL),
        "small-paper": Preset(SMALL_PAPER),
        "paper": Preset(PAPER, PAPER_TRAINING),
        "tiny": Preset(StcgnConfig(8, 16, 4, 2, 16, 16, 32, 16, 2, 64)),
    },
    ablations={
        "full": {},
        **{f"no-{module}": {f"model.{module}": False} for module in ("tcn", "mpn", "sha")},
        **{f"rounds-{rounds}": {"model.rounds": rounds} for rounds in (1, 2, 4, 6)},
    },
    knock_outs=stcgn_knock_outs,
    reads_sentences=lambda config: config.sentence_vectors,
    answer_rows=("w16.weight", "w16.bias", "answers.vectors"),
    set_answer_vectors=_set_answer_vectors,
)
