"""STCGN: the question's syntax tree steers messages between regions, and attention picks what answers it.

- Scores are sigmoids, as the loss (Eq. 14) needs, though the paper's text says softmax.
- A region's box is joined to its features and the result is normalised, as in LCGN.
- Every addition is a setting; with all off, this is the paper's model.

B questions, N words, K regions, T rounds, A answers, R the images' regions, Q the questions' regions.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import COUNT_BUMPS, Grounding, Subject, Ties, extras_width, region_extras
from deixis.models.geometry import box_features
from deixis.models.inputs import OpenBatch, Regions, Sizes
from deixis.models.layers import Dropout, Linear, product
from deixis.models.ragged import Ragged, take
from deixis.models.stcgn.answering import AnswerVectors, Counter, TopDownAttention
from deixis.models.stcgn.config import StcgnConfig
from deixis.models.stcgn.messages import Instruction, MessagePassing
from deixis.models.stcgn.syntax import QuestionEncoder


class StcgnOutput(NamedTuple):
    logits: Tensor  # B A
    attention: Tensor  # B K (Eq. 12)
    instructions: Tensor | None  # B T N (Eq. 7)
    edges: list[Tensor]  # T of B K(receiver) K(sender) (Eq. 9), for a batch of under 64 questions


class RegionEncoder(nn.Module):
    """The v of Eq. 8."""

    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        self.config = config
        joined = sizes.features + 4 + 6 * config.depth + extras_width(sizes, config.labels, config.colour)
        self.width = config.region_width or joined
        self.dropout = Dropout(config.dropout)
        self.project = Linear(joined, self.width) if config.region_width else None

    def forward(self, regions: Regions) -> Tensor:
        config = self.config
        features, position = regions.features, regions.boxes
        if config.depth:
            position = torch.cat([position, box_features(regions.boxes, regions.z)], -1)
        if self.project:  # on a par with hundreds of features, a few coordinates need a louder voice
            features, position = functional.layer_norm(features, features.shape[1:]), 8 * (position - 0.5)
        joined = torch.cat(
            [self.dropout(features), position, *region_extras(regions, config.labels, config.colour)], -1
        )
        if self.project:
            return functional.layer_norm(self.project(joined), (self.width,))
        return functional.normalize(joined)


class Stcgn(nn.Module):
    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        self.config = config
        width, question_width = config.context_width, 2 * config.gru_width
        self.question = QuestionEncoder(sizes, config)
        self.regions = RegionEncoder(sizes, config)
        if config.mpn:
            self.instruction = Instruction(config)
            self.messages = MessagePassing(self.regions.width, config)
        else:
            self.without_messages = Linear(self.regions.width, width)
        self.attention = TopDownAttention(config) if config.sha else None
        self.grounding = Grounding(sizes) if config.grounding else None
        self.naming = Linear(question_width, 2 * width) if config.grounding else None
        self.subject = Subject(question_width) if config.grounding else None
        self.counter = Counter(config) if config.counting else None
        self.product = Linear(question_width, width) if config.product else None
        joined = width * (1 + config.product) + question_width + config.counting * COUNT_BUMPS
        self.w17 = Linear(joined, config.classifier_width)
        self.dropout = Dropout(config.classifier_dropout)
        self.w16 = Linear(config.classifier_width, sizes.answers)
        # Start from "rarely right", or the first steps go on learning just that.
        nn.init.constant_(self.w16.bias, -math.log(sizes.answers + 1))
        self.answers = AnswerVectors(sizes, config, 1 + 2 * config.grounding) if config.answer_vectors else None

    def forward(self, batch: OpenBatch) -> StcgnOutput:
        scene, trees = batch.regions, batch.questions
        layout, rows = scene.layout.select(batch.images)
        concepts = ties = None
        if self.grounding:
            concepts = self.grounding.concepts(scene)
            ties = self.grounding(trees.words, trees.layout, scene, concepts, batch.images)
        phrases, question = self.question(trees, ties and self._evidence(ties, scene, trees.layout, layout.pad(rows)))
        named = ties and self._naming(ties, phrases, trees.layout, layout)

        if self.config.mpn:
            steering, instructions = self.instruction(trees.layout.pad(phrases), question, trees.layout.mask)
            regions, edges = self.messages(self.regions(scene), scene.z, layout, rows, steering, named)
        else:
            regions, edges, instructions = take(self.without_messages(self.regions(scene)), rows), [], None
            regions = regions if named is None else regions + named

        countable, bias = self.subject(phrases, trees.layout, ties) if self.subject else (None, 0)
        attention = self._attend(regions, question, layout, bias)
        weights = layout.pack(attention)[:, None]
        joined = [attended := layout.sum(weights * regions), question]
        if self.product:
            joined.append(attended * self.product(question))
        if self.counter:
            countable = None if countable is None else layout.pack(countable)
            joined.append(self.counter(regions, question, layout, take(scene.scores, rows), countable))
        hidden = self.dropout(self.w17(torch.cat(joined, -1)).relu())
        logits = self.w16(hidden)  # Eq. 13

        if self.answers:
            pointers = [4 * layout.mix(functional.normalize(scene.labels), rows, weights)]
            if concepts is not None:
                pointers += [layout.mix(concepts, rows, weights), take(concepts, rows[layout.starts])]
            logits = logits + self.answers(hidden, torch.stack(pointers, 1), trees)
        return StcgnOutput(logits, attention, instructions, edges)

    def _attend(self, regions: Tensor, question: Tensor, layout: Ragged, bias: Tensor | int) -> Tensor:
        """Eq. 12. Without SHA the weights are even; `bias` stays in the graph, as DDP needs."""
        scores = layout.pad(self.attention(regions, question, layout)) + bias if self.attention else 0 * bias
        return torch.where(layout.mask, scores, -torch.inf).float().softmax(-1)

    def _evidence(self, ties: Ties, scene: Regions, words: Ragged, rows: Tensor) -> Tensor:
        """For each word: whether it is in the picture, and where the objects that it names are."""
        shares = ties.named * take(scene.scores, rows)[:, None] ** 8
        places = box_features(scene.boxes, scene.z if self.config.depth else None)[:, : 2 + self.config.depth] - 0.5
        located = product(shares / (shares.sum(-1, keepdim=True) + 0.05), take(places, rows))
        return torch.cat([ties.evidence, 8 * words.pack(located)], -1)

    def _naming(self, ties: Ties, phrases: Tensor, words: Ragged, regions: Ragged) -> Tensor:
        """Q D: each region is told the phrases that name it or that it looks like."""
        assert self.naming
        by_label, by_look = words.pad(self.naming(phrases)).chunk(2, -1)
        return regions.pack(product(ties.named.mT, by_label) + product(ties.resembled.mT, by_look))
