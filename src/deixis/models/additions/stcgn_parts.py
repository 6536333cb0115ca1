"""The modules that Deixis adds to STCGN. docs/stcgn.md says what each is worth.

B questions, W words in all, K regions, R the images' regions, Q the questions' regions, A answers,
E a word vector's width, D another width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import COUNT_BUMPS, EVIDENCE_WIDTH, SURE, Ties, count_bump
from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.inputs import Regions, Sizes, Trees
from deixis.models.layers import Linear, dense, normalise, product, row_by_row
from deixis.models.ragged import Ragged, take
from deixis.models.stcgn.model import BOX_GAIN


class SentenceVectors(nn.Module):
    """What the frozen sentence encoder makes of each word in its context, W D, and of the whole question, B D."""

    def __init__(self, sizes: Sizes, phrase_width: int, config: ExtendedStcgnConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.in_context = Linear(sizes.sentences, phrase_width)
        self.gist = Linear(sizes.sentences, 2 * config.gru_width)

    def forward(self, trees: Trees) -> tuple[Tensor, Tensor]:
        assert trees.encoded is not None
        encoded = self.dropout(normalise(trees.encoded))
        return self.in_context(encoded), self.gist(trees.layout.mean(encoded))


class Sightings(nn.Module):
    """W D: tells each word whether it is in the picture, and where the objects that it names are."""

    NOTHING_NAMED = 0.05  # a word with much less than this tie to all objects is placed at the centre

    def __init__(self, phrase_width: int) -> None:
        super().__init__()
        self.project = Linear(EVIDENCE_WIDTH + 2, phrase_width)  # and a place's x and y

    def forward(self, ties: Ties, scene: Regions, words: Ragged, rows: Tensor) -> Tensor:
        """`rows`, B K, are each question's regions."""
        shares = ties.named * take(scene.scores, rows)[:, None] ** SURE
        shares = shares / (shares.sum(-1, keepdim=True) + self.NOTHING_NAMED)
        centres = (scene.boxes[:, :2] + scene.boxes[:, 2:]) / 2 - 0.5
        places = words.pack(product(shares, take(centres, rows)))
        return self.project(torch.cat([ties.evidence, BOX_GAIN * places], -1))


class Findings(nn.Module):
    """W D: tells each word whether it is in the picture. Unlike `Sightings`, it leaves all places to the messages.

    A word hears it both before tree convolution, so that "no dog" can become one phrase, and after.
    """

    def __init__(self, word_width: int, phrase_width: int) -> None:
        super().__init__()
        self.widths = [word_width, phrase_width]
        self.project = Linear(EVIDENCE_WIDTH, word_width + phrase_width)

    def forward(self, ties: Ties) -> list[Tensor]:
        return self.project(ties.evidence).split(self.widths, -1)


class Fusion(nn.Module):
    """B D. Eq. 13 adds what was seen to what was asked. Their product lets the question pick what is read off."""

    def __init__(self, config: ExtendedStcgnConfig) -> None:
        super().__init__()
        self.asked = dense(2 * config.gru_width, config.context_width)
        self.project = dense(config.context_width, config.classifier_width, bias=False, gain=0.5)

    def forward(self, attended: Tensor, q: Tensor) -> Tensor:
        return self.project(attended * self.asked(q))


class Naming(nn.Module):
    """Q D: tells each region the phrases that name it, and those that it looks like."""

    def __init__(self, config: ExtendedStcgnConfig) -> None:
        super().__init__()
        self.project = Linear(2 * config.gru_width, 2 * config.context_width)

    def forward(self, ties: Ties, h: Tensor, words: Ragged, regions: Ragged) -> Tensor:
        by_label, by_look = words.pad(self.project(h)).chunk(2, -1)
        return regions.pack(product(ties.named.mT, by_label) + product(ties.resembled.mT, by_look))


class Counter(nn.Module):
    """B D. Softmax attention averages, so two dogs look like one. Here each object is counted or not on its own."""

    # At first an object counts for a half at a confidence of 0.85, and for nine tenths at 1.
    FIRST_SLOPE, FIRST_OFFSET = 3, -3.5

    def __init__(self, config: ExtendedStcgnConfig) -> None:
        super().__init__()
        self.wanted = Linear(2 * config.gru_width, config.context_width)
        self.sureness = Linear(2, 1)
        self.project = Linear(COUNT_BUMPS, config.classifier_width, bias=False)
        self.ranks = config.count_ranks
        if self.ranks:
            self.of_ranks = dense(3 * self.ranks, config.classifier_width, bias=False)
        nn.init.constant_(self.sureness.weight, self.FIRST_SLOPE)
        nn.init.constant_(self.sureness.bias, self.FIRST_OFFSET)

    def forward(self, regions: Tensor, q: Tensor, layout: Ragged, scores: Tensor, named: Tensor | None) -> Tensor:
        fit = (regions * layout.spread(self.wanted(q))).float().mean(-1)
        sureness = self.sureness(torch.stack([scores, scores**SURE], -1))[:, 0]
        counted = (fit + sureness).sigmoid() * (scores > 0)
        is_subject = 1 if named is None else layout.pack(named)
        tally = self.project(count_bump(layout.sum(counted * is_subject)))
        if not self.ranks:
            return tally
        # Three faint objects and one sure one have the same sum, but seldom the same count.
        weights = layout.pad(torch.stack([counted * is_subject, scores * is_subject, scores**SURE * is_subject], -1))
        weights = functional.pad(weights * layout.mask[..., None], (0, 0, 0, self.ranks))
        return tally + self.of_ranks(weights.topk(self.ranks, 1).values.flatten(1))


class AnswerVectors(nn.Module):
    """B A. Scores an answer by its meaning, so that a rare one borrows from its neighbours and from what is seen."""

    FIRST_TRUST = 0.3  # in each pointer; above 0, so that they help from the first step
    # An answer is mentioned where its cosine with a word is over 0.8, and an exact match scores 2.
    MENTION_COSINE, MENTION_GAIN = 0.8, 10

    vectors: Tensor

    def __init__(self, sizes: Sizes, config: ExtendedStcgnConfig, pointers: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(sizes.answers, sizes.words))
        self.meaning = Linear(config.classifier_width, sizes.words)
        self.trust = Linear(config.classifier_width, 1 + pointers)
        nn.init.constant_(self.trust.bias, self.FIRST_TRUST)

    def forward(self, hidden: Tensor, pointers: Tensor, trees: Trees) -> Tensor:
        """`pointers`, B P E, are directions in word space that the picture suggests."""
        trust = self.trust(hidden)
        in_mentions, in_pointers = trust[:, :1], trust[:, 1:, None]
        meaning = self.meaning(hidden) + (in_pointers * pointers).sum(1)
        # "Is it a cat or a dog?" holds its own answer.
        cosines = row_by_row(lambda words: words @ self.vectors.T, functional.normalize(trees.words))
        mentioned = self.MENTION_GAIN * (trees.layout.pad(cosines).amax(1) - self.MENTION_COSINE).relu()
        return meaning @ self.vectors.T + in_mentions * mentioned
