"""model.json: all that a model needs besides its weights."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from torch import nn

from deixis.models.inputs import Sizes
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.pptmco.model import Pptmco
from deixis.models.stcgn.config import StcgnConfig
from deixis.models.stcgn.model import Stcgn
from deixis.types import Extractors

FORMAT = 1
Kind = Literal["stcgn", "pptmco"]
Subtask = Literal["answer", "rationale"]


@dataclass(frozen=True)
class Description:
    kind: Kind
    config: dict[str, Any]  # every field is written out, so a later change of defaults cannot alter this model
    sizes: Sizes
    extractors: Extractors
    subtasks: tuple[Subtask, ...] = ("answer",)
    customised_by: str | None = None  # only a name: loading a folder never runs code
    calibration: dict[str, tuple[float, ...]] = field(default_factory=dict)
    history: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    answers: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    familiar_words: tuple[int, ...] = ()
    format: int = FORMAT

    def build(self) -> nn.Module:
        if self.kind == "stcgn":
            return Stcgn(self.sizes, msgspec.convert(self.config, StcgnConfig))
        return Pptmco(self.sizes, msgspec.convert(self.config, PptmcoConfig))
