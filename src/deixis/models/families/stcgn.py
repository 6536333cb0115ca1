"""STCGN's presets and ablations."""

from dataclasses import replace

from torch import Tensor
from torch.nn import functional

from deixis.models.additions.stcgn import ExtendedStcgn, build_stcgn
from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.families.stcgn_knock_outs import knock_outs
from deixis.models.family import Family, Preset
from deixis.models.stcgn.model import Stcgn

AS_TYPED = {"perception.parser.reading": None}  # the paper parses all of a question
PAPER = ExtendedStcgnConfig()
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

SMALL_PAPER = ExtendedStcgnConfig(
    word_width=96,
    tag_width=16,
    conv_width=128,
    heads=4,
    phrase_width=96,
    gru_width=96,
    region_width=96,
    context_width=96,
    classifier_width=256,
    dropout=0.0,
    classifier_dropout=0.1,
)
SMALL_PAPER_TRAINING = {"training.optimizer": "muon", "training.rate": 6e-3}

SMALL = ExtendedStcgnConfig(
    word_width=160,
    tag_width=32,
    conv_width=224,
    heads=4,
    phrase_width=192,
    gru_width=128,
    region_width=192,
    context_width=128,
    rounds=3,
    classifier_width=640,
    dropout=0.1,
    classifier_dropout=0.2,
    grounding=True,
    looks=True,
    answer_vectors=True,
    colour=True,
    labels=True,
    depth=True,
    fusion=True,
    counting=True,
    count_ranks=8,
    checking=True,
    softmax_loss=1,
)
# Without looks, a network needs more help from the text.
WITHOUT_LOOKS = {"model.looks": False, "model.checking": False, "model.sentence_vectors": True, "model.shortcut": True}
TINY = replace(
    SMALL,
    word_width=16,
    tag_width=8,
    conv_width=16,
    heads=2,
    phrase_width=16,
    gru_width=16,
    region_width=32,
    context_width=16,
    classifier_width=64,
)


def _set_answer_vectors(network: Stcgn, vectors: Tensor) -> None:
    if isinstance(network, ExtendedStcgn) and network.answers:
        network.answers.vectors.copy_(vectors if network.config.looks else functional.normalize(vectors))


STCGN = Family(
    task="open",
    config=ExtendedStcgnConfig,
    build=build_stcgn,
    presets={
        "small": Preset(SMALL),
        "small-paper": Preset(SMALL_PAPER, SMALL_PAPER_TRAINING | AS_TYPED),
        "paper": Preset(PAPER, PAPER_TRAINING | AS_TYPED),
        "tiny": Preset(TINY),
    },
    ablations={
        "full": {},
        **{f"no-{module}": {f"model.{module}": False} for module in ("tcn", "mpn", "sha")},
        **{f"rounds-{rounds}": {"model.rounds": rounds} for rounds in (1, 2, 4, 6)},
    },
    knock_outs=knock_outs,
    without_input={
        "labels": {"model.counting": False, "model.labels": False},
        "depth": {"model.depth": False},
        "looks": WITHOUT_LOOKS,
        "colours": {"model.colour": False},
    },
    depends_on={"model.rounds": "mpn", "model.count_ranks": "counting"},
    reads_sentences=lambda config: config.sentence_vectors,
    reads_looks=lambda config: config.looks and (config.grounding or config.answer_vectors),
    answer_rows=("w16.weight", "w16.bias", "answers.vectors"),
    set_answer_vectors=_set_answer_vectors,
)
