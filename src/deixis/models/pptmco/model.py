"""PPTMCO: each choice is read against the objects, by depth, and against the query. One network does one subtask.

B questions, C their choices, W words, R regions, D width.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from deixis.models.inputs import ChoiceBatch, Sizes
from deixis.models.layers import Dropout, Linear
from deixis.models.pptmco.attention import DepthTrace
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.pptmco.enhancing import FeatureEnhancer
from deixis.models.pptmco.pairs import Pairs
from deixis.models.pptmco.transformer import Branch, Transformer, keeping_variance
from deixis.models.pptmco.words import WordEncoder, tagged_objects


class PptmcoOutput(NamedTuple):
    logits: Tensor  # B, the most choices; minus infinity where a question has fewer
    depth: DepthTrace | None  # the last depth-aware layer's, for under 64 choices; objects come before words
    ties: Any = None  # of the choices' words to regions; only from Deixis's additions


class Pptmco(nn.Module):
    def __init__(self, sizes: Sizes, config: PptmcoConfig) -> None:
        super().__init__()
        self.config = config
        self.enhancer = FeatureEnhancer(sizes, config)
        self.words = WordEncoder(sizes, config)
        self.image_branch = Branch(config)
        self.query_branch = Branch(config)
        self.reasoning = Transformer(3 * config.width, config.reasoning_layers, config)
        self.pooling = Linear(3 * config.width, 1, bias=False)
        self.head = nn.Sequential(
            Dropout(config.classifier_dropout),
            keeping_variance(Linear(3 * config.width, config.classifier_width)),
            nn.ReLU(),
            Dropout(config.classifier_dropout),
            Linear(config.classifier_width, 1),
        )

    def forward(self, batch: ChoiceBatch) -> PptmcoOutput:
        objects = self.enhancer(batch.regions)  # Eq. 1-2: s^e
        query_tags, choice_tags = tagged_objects(batch, objects)
        query = self.words(batch.queries, query_tags)  # T_q
        choice = self.words(batch.choices, choice_tags)  # T_a
        return self.reason(batch, objects, query, choice)

    def reason(self, batch: ChoiceBatch, objects: Tensor, query: Tensor, choice: Tensor) -> PptmcoOutput:
        words, questions = batch.choices.layout, batch.options.owners
        with_objects = Pairs(batch.regions.layout, batch.images[questions], words)
        with_query = Pairs(batch.queries.layout, questions, words)
        z = batch.regions.z if self.config.depth_attention else None

        seen, trace = self.image_branch(objects, choice, with_objects, z)  # Eq. 3-8: T_ai
        read, _ = self.query_branch(query, choice, with_query)  # Eq. 3: T_aq
        reasoned = self.reasoning(torch.cat([choice, seen, read], -1), words)  # Eq. 9
        weights = words.pack(words.softmax(self.pooling(reasoned).squeeze(-1)))  # W: each word's share of its choice
        scores = self.head(words.sum(weights[:, None] * reasoned)).squeeze(-1)  # C
        return PptmcoOutput(batch.options.pad(scores).masked_fill(~batch.options.mask, -torch.inf), trace)
