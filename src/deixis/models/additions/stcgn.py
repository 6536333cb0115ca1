"""STCGN with what Deixis adds, so that it learns from hundreds of questions and not only from 400,000.

It runs the paper's modules in the paper's order. Each addition adds a term to what one of them reads or gives.
B questions, K regions, Q the questions' regions, E a word vector's width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.answer_looks import AnswerLooks
from deixis.models.additions.checking import Checking, Fitting
from deixis.models.additions.grounding import COLOUR_GAIN, DETECTED_GAIN, FAIRLY_SURE, Grounding, Subject, Ties
from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.additions.stcgn_parts import (
    AnswerVectors,
    Counter,
    Findings,
    Fusion,
    Naming,
    SentenceVectors,
    Sightings,
)
from deixis.models.inputs import OpenBatch, Regions, Sizes
from deixis.models.layers import Dropout, Linear, dense, normalise
from deixis.models.ragged import Ragged, take
from deixis.models.stcgn.model import BOX_GAIN, RegionEncoder, Stcgn, StcgnOutput
from deixis.types import COLOUR_BINS

LABEL_POINTER_GAIN = 4  # brings a label's unit vector to the length of a concept
PLACE_AMONG_LOOKS = 3  # with no `Sightings`, this is the only way in for places, and the features are twice as wide


class DescribedRegions(RegionEncoder):
    """The v of Eq. 8, with a region's colours, its label and its depth."""

    def __init__(self, sizes: Sizes, config: ExtendedStcgnConfig) -> None:
        nn.Module.__init__(self)
        self.config = config
        joined = sizes.features + 4 + COLOUR_BINS * config.colour + (sizes.words + 1) * config.labels + config.depth
        self.width = config.region_width or joined
        self.project = dense(joined, self.width) if config.region_width else nn.Identity()
        self.dropout = Dropout(config.dropout) if config.looks else nn.Dropout(config.dropout)
        self.place_gain = BOX_GAIN * (PLACE_AMONG_LOOKS if config.looks else 1)

    def forward(self, regions: Regions) -> Tensor:
        parts = [self.dropout(normalise(regions.features)), self.place_gain * (regions.boxes - 0.5)]
        if self.config.colour:
            parts.append(COLOUR_GAIN * regions.colours.sqrt())
        if self.config.labels:
            sureness = regions.scores[:, None] ** FAIRLY_SURE
            parts += [DETECTED_GAIN * sureness * functional.normalize(regions.labels), BOX_GAIN * sureness]
        if self.config.depth:
            parts.append(self.place_gain * (regions.z[:, None] - 0.5))
        return normalise(self.project(torch.cat(parts, -1)))


class ExtendedStcgn(Stcgn):
    config: ExtendedStcgnConfig

    def __init__(self, sizes: Sizes, config: ExtendedStcgnConfig) -> None:
        super().__init__(sizes, config)
        phrase_width = self.sequence.gru.input_size
        self.shortcut = Linear(self.words.width, phrase_width) if config.shortcut and config.tcn else None
        self.sentences = SentenceVectors(sizes, phrase_width, config) if config.sentence_vectors else None
        if config.grounding:
            self.grounding = Grounding(sizes, config.looks)
            if config.looks:
                self.findings = Findings(self.words.width, phrase_width)
            else:
                self.sightings = Sightings(phrase_width)
            self.naming = Naming(config)
            self.subject = Subject(2 * config.gru_width)
        if config.checks_words:
            self.fitting, self.checking = Fitting(sizes, config), Checking(config)
        self.counter = Counter(config) if config.counting else None
        self.fusion = Fusion(config) if config.fusion else None
        self.answers: AnswerLooks | AnswerVectors | None = None
        if config.answer_vectors and config.looks:
            self.answers = AnswerLooks(sizes, config, pointers=2 if config.grounding else 0)
        elif config.answer_vectors:
            self.answers = AnswerVectors(sizes, config, pointers=3 if config.grounding else 1)

    def region_encoder(self, sizes: Sizes) -> RegionEncoder:
        return DescribedRegions(sizes, self.config)

    def forward(self, batch: OpenBatch) -> StcgnOutput:
        scene, trees = batch.regions, batch.questions
        layout, rows = scene.layout.select(batch.images)
        concepts = ties = named = is_subject = attention_bias = fits = verdicts = None
        if self.config.grounding:
            concepts = self.grounding.concepts(scene)
            ties = self.grounding(trees, scene, concepts, batch.images)

        h, q = self._read_question(batch, ties, layout.pad(rows))
        if ties:
            named = self.naming(ties, h, trees.layout, layout)
            is_subject, attention_bias = self.subject(h, trees.layout, ties)
            if self.config.checks_words:
                fits = self.fitting(trees, scene, ties, layout.pad(rows))
                named = named + self.fitting.for_regions(fits, h, trees.layout, layout)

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
        attended = layout.sum(weights * v_out)
        hidden = self.w17(torch.cat([attended, q], -1))
        if self.fusion:
            hidden = hidden + self.fusion(attended, q)
        if self.counter:
            hidden = hidden + self.counter(v_out, q, layout, take(scene.scores, rows), is_subject)
        if fits is not None:
            checked, verdicts = self.checking(fits, beta, ties, h, trees.layout)
            hidden = hidden + checked
        hidden = self.dropout(hidden.relu())

        output = StcgnOutput(self.w16(hidden), beta, alpha, edges, ties)
        looks = [] if concepts is None else [layout.mix(concepts, rows, weights), take(concepts, layout.first(rows))]
        if isinstance(self.answers, AnswerLooks):
            sought = self.answers(hidden, looks, h, trees, verdicts)
            logits = output.logits + self.answers.scores(sought)
            return output._replace(logits=logits, shown=sought.shown, answer_looks=self.answers.vectors)
        if self.answers:
            label = LABEL_POINTER_GAIN * layout.mix(functional.normalize(scene.labels), rows, weights)
            return output._replace(logits=output.logits + self.answers(hidden, torch.stack([label, *looks], 1), trees))
        return output

    def _read_question(self, batch: OpenBatch, ties: Ties | None, rows: Tensor) -> tuple[Tensor, Tensor]:
        trees = batch.questions
        x, of_picture = self.words(trees.words), None
        if ties and self.config.looks:
            early, of_picture = self.findings(ties)
            x = x + early
        elif ties:
            of_picture = self.sightings(ties, batch.regions, trees.layout, rows)
        phrases = self.tree(x, trees) if self.tree else x
        if self.shortcut:
            phrases = phrases + self.shortcut(x)
        if of_picture is not None:
            phrases = phrases + of_picture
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


def build_stcgn(sizes: Sizes, config: ExtendedStcgnConfig) -> Stcgn:
    """With every addition off, the paper's own network."""
    return ExtendedStcgn(sizes, config) if config.additions else Stcgn(sizes, config)
