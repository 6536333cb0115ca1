"""Beyond the paper: each word is checked against the regions, so that "Is the bus red?" needs no memory of red buses.

B questions, N words, K regions, W words in all, Q the questions' regions, D a width.
"""

import torch
from torch import Tensor, nn

from deixis.models.additions.grounding import EVIDENCE_WIDTH, USUAL_COLOUR, Ties
from deixis.models.additions.stcgn_config import ExtendedStcgnConfig
from deixis.models.inputs import Regions, Sizes, Trees
from deixis.models.layers import dense, normalise, product
from deixis.models.ragged import Ragged, take
from deixis.types import COLOUR_BINS

FITS = 3  # by look, by colour and by label
SHOWN_LOOK = 2  # a region with a lower look hardly shows the word
COLOUR_FIT_GAIN = 2


class Fitting(nn.Module):
    """How well each word fits each region. Unlike `Ties.resembled`, a word may fit none."""

    def __init__(self, sizes: Sizes, config: ExtendedStcgnConfig) -> None:
        super().__init__()
        self.colours = dense(sizes.words, COLOUR_BINS, gain=0.3)
        self.project = dense(2 * config.gru_width, 2 * config.context_width, gain=0.3)

    def forward(self, trees: Trees, scene: Regions, ties: Ties, rows: Tensor) -> Tensor:
        """B N K FITS. `rows`, B K, are each question's regions."""
        assert ties.looks is not None
        meant = trees.layout.pad(self.colours(normalise(trees.words)))
        colour = COLOUR_FIT_GAIN * product(meant, take(scene.colours.sqrt() - USUAL_COLOUR, rows).mT)
        fits = torch.stack([ties.looks / 2, colour.float(), 2 * ties.named], -1)
        return fits * trees.layout.mask[..., None, None]

    def for_regions(self, fits: Tensor, h: Tensor, words: Ragged, regions: Ragged) -> Tensor:
        """Q D: tells each region the phrases whose look, or colour, it has."""
        by_look, by_colour = words.pad(self.project(h)).chunk(2, -1)
        shown = (fits[..., 0] - SHOWN_LOOK / 2).relu()
        return regions.pack(product(shown.mT, by_look) + product(fits[..., 1].mT, by_colour))


class Checking(nn.Module):
    """What is found of each word where the network attends, weighed by the word's part in the question."""

    def __init__(self, config: ExtendedStcgnConfig) -> None:
        super().__init__()
        width = config.context_width
        self.part = dense(2 * config.gru_width, width)
        self.found = dense(2 * FITS + EVIDENCE_WIDTH, width, gain=0.5)
        self.project = dense(2 * width, config.classifier_width, bias=False, gain=0.2)
        nn.init.normal_(self.found.bias, std=0.5)

    def forward(self, fits: Tensor, attention: Tensor, ties: Ties, h: Tensor, words: Ragged) -> tuple[Tensor, Tensor]:
        """B D for the classifier, and W D: a verdict on each word."""
        there = (fits * attention[:, None, :, None]).sum(2)
        anywhere = fits.amax(2)
        found = torch.cat([words.pack(torch.cat([there, anywhere], -1)), ties.evidence], -1)
        verdicts = self.part(h) * self.found(found)
        # The maximum lets one word decide, as "and" and "or" need.
        return self.project(torch.cat([words.sum(verdicts) / 2, words.max(verdicts)], -1)), verdicts
