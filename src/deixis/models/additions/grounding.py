"""Beyond the papers: ties words to regions, through the space that words, labels and answers share.

Because it compares vectors, what it learns about one noun carries over to the others.
S texts, N words, K regions, W all words, R all regions, E a word vector's width.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.inputs import Regions, Sentences, Sizes, Trees
from deixis.models.layers import Linear, product
from deixis.models.ragged import Ragged, take
from deixis.types import COLOUR_BINS

EVIDENCE_WIDTH = 5
COUNT_BUMPS = 11
BUMP_HEIGHT, BUMP_SHARPNESS = 4, 1.5  # the bumps then have variance about 1, and neighbours overlap by a fifth
# The detector's confidence to these powers is near 0 for all but the objects that it is sure, or fairly sure, of.
SURE, FAIRLY_SURE = 8, 4
# A word names a label at first where their cosine is over this: "dogs" and dog are, "cat" and dog are not.
NAMING_COSINE, NAMING_SHARPNESS = 0.72, 16
# Gains that make each input about as loud as features of variance 1, since a layer hears a faint one only slowly.
COLOUR_GAIN, DETECTED_GAIN, WORD_GAIN = 8, 10, 4
LOOK_GAIN = 50  # a look's product with features then has a spread of about 1, and is about 4 where the word is shown
USUAL_COLOUR = 0.1  # about the mean root of a bin's share


class Ties(NamedTuple):
    named: Tensor  # S N K: how surely a word names a region's label; 0 at padding
    resembled: Tensor  # S N K: where a word's look is; sums to 1 over regions, 0 at padding
    evidence: Tensor  # W EVIDENCE_WIDTH: whether, and how many times, a word is in the picture
    looks: Tensor | None = None  # S N K: `resembled` before its softmax, for explanations


class Concepts(nn.Module):
    """Appearance as a direction in word space: its product with a word says how much likelier it makes that word."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        seen = sizes.features + COLOUR_BINS
        self.whole = Linear(2 * seen + sizes.words, sizes.words)
        self.part = Linear(seen, sizes.words)

    def forward(self, regions: Regions) -> Tensor:
        """R E. The whole image's row also draws on the mean region, and on the labels of all that was detected."""
        layout, first = regions.layout, regions.layout.tensor(regions.layout.starts)
        features = functional.layer_norm(regions.features, regions.features.shape[1:])
        seen = torch.cat([features, 2 * COLOUR_GAIN * (regions.colours.sqrt() - USUAL_COLOUR)], -1)
        detected = functional.normalize(layout.sum(regions.labels * regions.scores[:, None] ** FAIRLY_SURE), eps=1)
        whole = self.whole(torch.cat([take(seen, first), layout.mean(seen), DETECTED_GAIN * detected], -1))
        return self.part(seen).index_copy(0, first, whole)


class SharedSpace(nn.Module):
    """In place of `Concepts`, where words have looks: the features already point at what they show."""

    def forward(self, regions: Regions) -> Tensor:
        return LOOK_GAIN * regions.features


class Grounding(nn.Module):
    def __init__(self, sizes: Sizes, looks: bool, rank: int = 64) -> None:
        super().__init__()
        self.has_looks = looks
        self.concepts = SharedSpace() if looks else Concepts(sizes)
        self.word_kind = Linear(sizes.words, rank)
        self.label_kind = Linear(sizes.words, rank)
        self.sharpness = nn.Parameter(torch.tensor(1.0))

    def forward(self, text: Trees | Sentences, regions: Regions, concepts: Tensor, images: np.ndarray) -> Ties:
        """`images` says which image each of the texts is about."""
        layout = text.layout
        around, rows = regions.layout.select(images)
        rows = around.pad(rows)  # S K
        is_pair = layout.mask[:, :, None] & around.mask[:, None]
        words, labels = functional.normalize(text.words), functional.normalize(regions.labels)
        padded, scores = layout.pad(words), take(regions.scores, rows)[:, None]
        # Likeness finds "dogs" for dog at once; the learnt term adds "man" for person.
        likeness = product(padded, take(labels, rows).mT).float()
        word_kinds, label_kinds = self.word_kind(WORD_GAIN * words), self.label_kind(WORD_GAIN * labels)
        kinship = product(layout.pad(word_kinds), take(label_kinds, rows).mT)
        odds = NAMING_SHARPNESS * self.sharpness * (likeness - NAMING_COSINE) + kinship
        named = odds.sigmoid() * (is_pair & (scores > 0))
        sought = layout.pad(text.looks) if self.has_looks and text.looks is not None else padded
        look = product(sought, take(concepts, rows).mT).float().masked_fill(~around.mask[:, None], -1e4)
        evidence = [  # each is halved or doubled to a spread of about 1
            look[..., 0] / 2,  # the whole picture looks like the word
            look.logsumexp(-1) / 2,  # some region does
            (named * scores).amax(-1) * 2,  # it names an object
            (named * scores**SURE).amax(-1) * 2,  # it names a sure one
            (named * scores**FAIRLY_SURE).sum(-1).log1p(),  # how many it names
        ]
        return Ties(named, look.softmax(-1) * is_pair, layout.pack(torch.stack(evidence, -1)), look)


class Subject(nn.Module):
    """Which regions a text is about: its words' ties, weighted by how much each word matters."""

    FIRST_ODDS = 2  # as a logit, that a word matters: at first nearly all do
    NAMED_BIAS = 3  # a named region gets 20 times the attention
    LEAST_LOOK = 1e-4  # so that no region is ruled out by its look

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weigh = Linear(width, 2)

    def forward(self, states: Tensor, words: Ragged, ties: Ties) -> tuple[Tensor, Tensor]:
        """S K each: how surely a region is named, and a bias for attention."""
        by_label, by_look = words.pad(self.weigh(states)).float().unbind(-1)  # S N
        named = ((by_label[..., None] + self.FIRST_ODDS).sigmoid() * ties.named).amax(1)
        looks = product(by_look.masked_fill(~words.mask, -torch.inf).softmax(-1)[:, None], ties.resembled)[:, 0]
        return named, self.NAMED_BIAS * named + (looks.float() + self.LEAST_LOOK).log()


def count_bump(count: Tensor) -> Tensor:
    """S COUNT_BUMPS: a soft count as a bump among 0 to 10, which one linear layer can read."""
    distances = count.clamp(max=COUNT_BUMPS - 1)[:, None] - torch.arange(COUNT_BUMPS, device=count.device)
    return BUMP_HEIGHT * (-BUMP_SHARPNESS * distances**2).exp()
