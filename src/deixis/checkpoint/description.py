"""model.json: all that a model needs besides its weights."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from torch import nn

from deixis.checkpoint import format1, format2, format3
from deixis.models.catalog import family_named
from deixis.models.family import Family
from deixis.models.inputs import Sizes
from deixis.perception.settings import Extractors

FORMAT = 4
Subtask = Literal["answer", "rationale"]


@dataclass(frozen=True)
class Description:
    kind: str
    config: dict[str, Any]  # every field is written out, so a later change of defaults cannot alter this model
    sizes: Sizes
    extractors: Extractors
    subtasks: tuple[Subtask, ...] = ("answer",)
    customised_by: str | None = None  # only a name: loading a folder never runs code
    finished: bool = True  # False for the best model so far of a run that has not ended
    calibration: dict[str, tuple[float, ...]] = field(default_factory=dict)  # empty: no confidence is given
    held_out_pictures: int | None = None  # how many the calibration rests on
    training_questions: int | None = None
    scores: dict[str, Any] | None = None  # on held-out questions
    history: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    answers: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    familiar_words: tuple[int, ...] = ()  # of the starters, and of format 1: see tasks/wording.py
    wording_calibration: tuple[float, ...] = ()  # of the starter STCGN, for answers other than yes and no
    ignores_negation: bool = False  # true of format 1's starter, and so of its exports
    files: dict[str, str] = field(default_factory=dict)  # the digest of each file that belongs to this description
    format: int = FORMAT
    network_format: int = FORMAT  # that of the network's design: a model tuned from an old one keeps its design

    @property
    def family(self) -> Family:
        return family_of(self.kind, self.network_format)

    @property
    def network_config(self) -> Any:
        return msgspec.convert(self.config, self.family.config)

    def build(self) -> nn.Module:
        return self.family.build(self.sizes, self.network_config)


def family_of(kind: str, network_format: int = FORMAT) -> Family:
    earlier = {1: format1.FAMILIES, 2: format2.FAMILIES, 3: format3.FAMILIES}.get(network_format, {})
    return earlier.get(kind) or family_named(kind)
