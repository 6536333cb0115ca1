"""The defaults under which runs of formats 1 and 2 began, and which they keep when they resume."""

from dataclasses import replace

from deixis.checkpoint import format3
from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.families import stcgn
from deixis.models.family import Preset
from deixis.perception.settings import DINOV2, SPACY_PIPELINE, Extractors, Network

PERCEPTION = Extractors(backbone=DINOV2, parser=Network(SPACY_PIPELINE))

SMALL = ExtendedStcgnConfig(
    tag_width=32,
    conv_width=128,
    heads=4,
    phrase_width=192,
    gru_width=128,
    region_width=192,
    context_width=128,
    rounds=2,
    classifier_width=512,
    dropout=0.1,
    classifier_dropout=0.3,
    grounding=True,
    answer_vectors=True,
    sentence_vectors=True,
    shortcut=True,
    colour=True,
    counting=True,
    softmax_loss=1,
)
TINY = replace(
    SMALL,
    tag_width=8,
    conv_width=16,
    heads=2,
    phrase_width=16,
    gru_width=16,
    region_width=32,
    context_width=16,
    classifier_width=64,
)

FAMILIES = {
    "stcgn": replace(
        stcgn.STCGN,
        presets={**stcgn.STCGN.presets, "small": Preset(SMALL), "tiny": Preset(TINY)},
        without_input={"labels": {"model.counting": False}, "colours": {"model.colour": False}},
    ),
    "pptmco": replace(
        format3.FAMILIES["pptmco"],
        presets={
            name: replace(preset, model=replace(preset.model, looks=False))
            for name, preset in format3.FAMILIES["pptmco"].presets.items()
        },
    ),
}
