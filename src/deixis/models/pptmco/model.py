"""PPTMCO: each choice is read against the objects, by depth, and against the query. One model does one subtask.

- The query and the objects are encoded once, and shared by the choices.
- A word is joined with the object that it tags; a plain word with the whole image.
- Every addition is a setting; with all off, this is the paper's model.

B questions, C choices in all, W words, R regions.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import EVIDENCE_WIDTH, Grounding, Ties
from deixis.models.inputs import ChoiceBatch, Regions, Sentences, Sizes
from deixis.models.layers import Dropout, Linear, product, recur
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.pptmco.enhancing import FeatureEnhancer
from deixis.models.pptmco.focus import Focus
from deixis.models.pptmco.transformer import WORD, DepthTrace, Transformer
from deixis.models.ragged import Ragged, take


class PptmcoOutput(NamedTuple):
    logits: Tensor  # B, the most choices; minus infinity where a question has fewer
    depth: DepthTrace | None  # the last depth-aware layer's, for under 64 choices; objects come before words


class Words(NamedTuple):
    states: Tensor  # W D
    tagged: Tensor  # W D: the object that each word tags
    ties: Ties | None


class WordEncoder(nn.Module):
    """The T_q and T_a of Section III-B."""

    def __init__(self, sizes: Sizes, config: PptmcoConfig) -> None:
        super().__init__()
        self.dropout = Dropout(config.lstm_dropout)
        self.lstm = nn.LSTM(sizes.sentences + config.width, config.width // 2, bidirectional=True)
        self.grounding = Grounding(sizes) if config.grounding else None
        self.evidence = Linear(EVIDENCE_WIDTH, config.width) if config.grounding else None

    def forward(
        self, text: Sentences, images: np.ndarray, regions: Regions, objects: Tensor, concepts: Tensor | None
    ) -> Words:
        layout, ties = text.layout, None
        tagged = joined = take(objects, layout.tensor(regions.layout.starts[images][layout.owners] + text.tagged))
        if self.grounding:  # a plain noun tags the objects that it names
            ties = self.grounding(text.words, layout, regions, concepts, images)
            around, rows = regions.layout.select(images)
            shares = ties.named / ties.named.sum(-1, keepdim=True).clamp(min=1)
            is_plain = layout.tensor(text.tagged == 0)[:, None]
            joined = tagged + is_plain * layout.pack(product(shares, take(objects, around.pad(rows))))
        states = recur(self.lstm, self.dropout(torch.cat([text.encoded, joined], -1)), layout)
        return Words(states + self.evidence(ties.evidence) if ties and self.evidence else states, tagged, ties)


def before_each(context: Ragged, which: np.ndarray, choices: Ragged) -> tuple[Ragged, Tensor, Tensor]:
    """Sequences of context `which[c]`, then choice c: their layout, their rows in [context; choices], the choices'."""
    lead = context.lengths[which]
    layout = Ragged(lead + choices.lengths, choices.device)
    owners, past = layout.owners, layout.places - lead[layout.owners]
    in_choices = len(context.owners) + choices.starts[owners] + past
    source = np.where(past < 0, context.starts[which][owners] + layout.places, in_choices)
    return layout, layout.tensor(source), layout.tensor(np.flatnonzero(past >= 0))


class Pptmco(nn.Module):
    def __init__(self, sizes: Sizes, config: PptmcoConfig) -> None:
        super().__init__()
        self.config = config
        self.enhancer = FeatureEnhancer(sizes, config)
        self.words = WordEncoder(sizes, config)
        self.image_branch = Transformer(config.width, config.branch_layers, config)
        self.query_branch = Transformer(config.width, config.branch_layers, config)
        self.reasoning = Transformer(3 * config.width, config.reasoning_layers, config)
        self.focus = Focus(sizes, config) if config.focus else None
        self.pooling = Linear(3 * config.width, 1, bias=False)
        self.head = nn.Sequential(
            Dropout(config.classifier_dropout),
            Linear(3 * config.width, config.classifier_width),
            nn.ReLU(),
            Dropout(config.classifier_dropout),
            Linear(config.classifier_width, 1),
        )

    def forward(self, batch: ChoiceBatch) -> PptmcoOutput:
        regions, words, asked = batch.regions, batch.choices.layout, batch.options.owners
        objects = self.enhancer(regions)
        concepts = self.words.grounding.concepts(regions) if self.words.grounding else None
        query, _, ties = self.words(batch.queries, batch.images, regions, objects, concepts)
        choice, tagged, _ = self.words(batch.choices, batch.images[asked], regions, objects, concepts)

        layout, source, kept = before_each(regions.layout, batch.images[asked], words)
        z = (
            take(functional.pad(regions.z, (0, len(choice)), value=WORD), source)
            if self.config.depth_attention
            else None
        )
        seen, trace = self.image_branch(torch.cat([objects, choice]), layout, z, source, kept)
        layout, source, kept = before_each(batch.queries.layout, asked, words)
        read, _ = self.query_branch(torch.cat([query, choice]), layout, None, source, kept)

        reasoned, _ = self.reasoning(torch.cat([choice, seen, read], -1), words)  # Eq. 9
        weights = words.pack(words.softmax(self.pooling(reasoned)[:, 0]))
        scores = self.head(words.sum(weights[:, None] * reasoned))[:, 0]  # C
        if self.focus:
            scores = scores + self.focus(batch, objects, query, tagged, ties, concepts)
        return PptmcoOutput(batch.options.pad(scores).masked_fill(~batch.options.mask, -torch.inf), trace)
