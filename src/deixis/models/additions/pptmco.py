"""PPTMCO with what Deixis adds to it: grounding, focus and relatedness."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from deixis.models.additions.focus import Focus
from deixis.models.additions.grounding import EVIDENCE_WIDTH, Grounding, Ties
from deixis.models.additions.relatedness import Relatedness
from deixis.models.inputs import ChoiceBatch, Regions, Sentences, Sizes
from deixis.models.layers import Linear, product
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.pptmco.model import Pptmco, PptmcoOutput
from deixis.models.pptmco.words import tagged_objects
from deixis.models.ragged import take


@dataclass(frozen=True)
class ExtendedPptmcoConfig(PptmcoConfig):
    grounding: bool = True  # a plain word learns whether it is in the picture, and tags the objects that it names
    focus: bool = True  # the query picks objects, and each choice is matched to them
    relatedness: bool = False  # a choice gains by meaning what the query means, as a rationale does its answer
    looks: bool = False  # grounding uses the space that the backbone shares with words, and does not learn one
    # No addition, and no part of the network: as in R2C, the frozen encoder reads each choice after its query.
    read_together: bool = False

    @property
    def additions(self) -> list[str]:
        return [name for name in ("grounding", "focus", "relatedness") if getattr(self, name)]


def build_pptmco(sizes: Sizes, config: ExtendedPptmcoConfig) -> Pptmco:
    return ExtendedPptmco(sizes, config) if config.additions else Pptmco(sizes, config)


class ExtendedPptmco(Pptmco):
    def __init__(self, sizes: Sizes, config: ExtendedPptmcoConfig) -> None:
        super().__init__(sizes, config)
        self.grounding = Grounding(sizes, config.looks) if config.grounding else None
        self.evidence = Linear(EVIDENCE_WIDTH, config.width) if config.grounding else None
        self.focus = Focus(sizes, config, config.grounding, config.looks) if config.focus else None
        self.relatedness = Relatedness(config) if config.relatedness else None

    def forward(self, batch: ChoiceBatch) -> PptmcoOutput:
        regions = batch.regions
        objects = self.enhancer(regions)
        concepts = self.grounding.concepts(regions) if self.grounding else None

        def read(text: Sentences, tags: Tensor, images: np.ndarray) -> tuple[Tensor, Ties | None]:
            if not (self.grounding and self.evidence):
                return self.words(text, tags), None
            ties = self.grounding(text, regions, concepts, images)
            named = _named_objects(text, ties, objects, regions, images)
            return self.words(text, tags + named) + self.evidence(ties.evidence), ties

        query_tags, choice_tags = tagged_objects(batch, objects)
        query, query_ties = read(batch.queries, query_tags, batch.images)
        choice, choice_ties = read(batch.choices, choice_tags, batch.images[batch.options.owners])
        output = self.reason(batch, objects, query, choice)._replace(ties=choice_ties)
        logits = output.logits
        if self.focus:
            logits = logits + batch.options.pad(self.focus(batch, objects, query, choice_tags, query_ties, concepts))
        if self.relatedness:
            logits = logits + batch.options.pad(self.relatedness(batch, query))
        return output._replace(logits=logits)


def _named_objects(text: Sentences, ties: Ties, objects: Tensor, regions: Regions, images: np.ndarray) -> Tensor:
    """For each plain word, the mean of the objects whose label it names; zeros for a tag, which has its own."""
    around, rows = regions.layout.select(images)
    shares = ties.named / ties.named.sum(-1, keepdim=True).clamp(min=1)
    is_plain = text.layout.tensor(text.tagged == 0)
    return is_plain[:, None] * text.layout.pack(product(shares, take(objects, around.pad(rows))))
