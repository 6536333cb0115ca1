"""STCGN with what Deixis adds, so that it learns from hundreds of questions and not only from 400,000.

It runs the paper's modules in the paper's order. Each addition adds a term to what one of them reads or gives.
B questions, K regions, Q the questions' regions, E a word vector's width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import COLOUR_GAIN, Grounding, Subject, Ties
from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.additions.stcgn_parts import AnswerVectors, Counter, Naming, SentenceVectors, Sightings
from deixis.models.inputs import OpenBatch, Regions, Sizes
from deixis.models.layers import Linear, dense, normalise
from deixis.models.ragged import Ragged, take
from deixis.models.stcgn.model import BOX_GAIN, RegionEncoder, Stcgn, StcgnOutput
from deixis.types import COLOUR_BINS

LABEL_POINTER_GAIN = 4  # brings a label's unit vector to the length of a concept


class DescribedRegions(RegionEncoder):
    """The v of Eq. 8, with a region's colours."""

    def __init__(self, sizes: Sizes, config: ExtendedStcgnConfig) -> None:
        nn.Module.__init__(self)
        self.config = config
        joined = sizes.features + 4 + COLOUR_BINS * config.colour
        self.width = config.region_width or joined
        self.project = dense(joined, self.width) if config.region_width else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, regions: Regions) -> Tensor:
        parts = [self.dropout(normalise(regions.features)), BOX_GAIN * (regions.boxes - 0.5)]
        if self.config.colour:
            parts.append(COLOUR_GAIN * regions.colours.sqrt())
        return normalise(self.project(torch.cat(parts, -1)))


class ExtendedStcgn(Stcgn):
    config: ExtendedStcgnConfig

    def __init__(self, sizes: Sizes, config: ExtendedStcgnConfig) -> None:
        super().__init__(sizes, config)
        phrase_width = self.sequence.gru.input_size
        self.shortcut = Linear(self.words.width, phrase_width) if config.shortcut and config.tcn else None
        self.sentences = SentenceVectors(sizes, phrase_width, config) if config.sentence_vectors else None
        if config.grounding:
            self.grounding = Grounding(sizes)
            self.sightings = Sightings(phrase_width)
            self.naming = Naming(config)
            self.subject = Subject(2 * config.gru_width)
        self.counter = Counter(config) if config.counting else None
        pointers = 3 if config.grounding else 1
        self.answers = AnswerVectors(sizes, config, pointers) if config.answer_vectors else None

    def region_encoder(self, sizes: Sizes) -> RegionEncoder:
        return DescribedRegions(sizes, self.config)

    def forward(self, batch: OpenBatch) -> StcgnOutput:
        scene, trees = batch.regions, batch.questions
        layout, rows = scene.layout.select(batch.images)
        concepts = ties = named = is_subject = attention_bias = None
        if self.config.grounding:
            concepts = self.grounding.concepts(scene)
            ties = self.grounding(trees.words, trees.layout, scene, concepts, batch.images)

        h, q = self._read_question(batch, ties, layout.pad(rows))
        if ties:
            named = self.naming(ties, h, trees.layout, layout)
            is_subject, attention_bias = self.subject(h, trees.layout, ties)

        v = self.regions(scene)
        if self.config.mpn:
            c, alpha = self.instruction(h, q, trees.layout)
            context = None if named is None else normalise(self.messages.first_context + named)
            v_out, edges = self.messages(v, c, layout, rows, context)
        else:
            v_out, alpha, edges = take(self.without_messages(v), rows), None, []
            v_out = v_out if named is None else v_out + named

        beta = self._attend(v_out, q, layout, attention_bias)
        weights = layout.pack(beta)[:, None]
        hidden = self.w17(torch.cat([layout.sum(weights * v_out), q], -1))
        if self.counter:
            hidden = hidden + self.counter(v_out, q, layout, take(scene.scores, rows), is_subject)
        hidden = self.dropout(hidden.relu())

        logits = self.w16(hidden)
        if self.answers:
            logits = logits + self.answers(hidden, _pointers(scene, concepts, layout, rows, weights), trees)
        return StcgnOutput(logits, beta, alpha, edges)

    def _read_question(self, batch: OpenBatch, ties: Ties | None, rows: Tensor) -> tuple[Tensor, Tensor]:
        trees = batch.questions
        x = self.words(trees.words)
        phrases = self.tree(x, trees) if self.tree else x
        if self.shortcut:
            phrases = phrases + self.shortcut(x)
        if ties:
            phrases = phrases + self.sightings(ties, batch.regions, trees.layout, rows)
        if not self.sentences:
            return self.sequence(phrases, trees.layout)
        in_context, gist = self.sentences(trees)
        h, q = self.sequence(phrases + in_context, trees.layout)
        return h, q + gist

    def _attend(self, v_out: Tensor, q: Tensor, layout: Ragged, bias: Tensor | None) -> Tensor:
        """B K: Eq. 12, with grounding's bias. Without attention the weights are even."""
        scores = self.attention(v_out, q, layout) if self.attention else v_out.new_zeros(len(v_out))
        if bias is not None:
            # Times 0 rather than left out: training on several processes needs every weight to take part.
            scores = scores + layout.pack(bias) * self.config.sha
        return layout.softmax(scores.float())


def _pointers(scene: Regions, concepts: Tensor | None, layout: Ragged, rows: Tensor, weights: Tensor) -> Tensor:
    """B P E: the label of what is attended to and, with grounding, its look and the whole picture's."""
    pointers = [LABEL_POINTER_GAIN * layout.mix(functional.normalize(scene.labels), rows, weights)]
    if concepts is not None:
        pointers += [layout.mix(concepts, rows, weights), take(concepts, layout.first(rows))]
    return torch.stack(pointers, 1)


def build_stcgn(sizes: Sizes, config: ExtendedStcgnConfig) -> Stcgn:
    """With every addition off, the paper's own network."""
    return ExtendedStcgn(sizes, config) if config.additions else Stcgn(sizes, config)
