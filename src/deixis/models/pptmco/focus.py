"""Beyond the paper, and after STCGN's top-down attention: the query picks objects, and a choice is matched to them.

In the paper a choice reads the objects without the query, so "red" cannot tell which object it is meant to colour.
B questions, C choices, K regions, D width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import COUNT_BUMPS, Subject, Ties, count_bump
from deixis.models.inputs import ChoiceBatch, Sizes
from deixis.models.layers import Dropout, Linear, product
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.ragged import take
from deixis.types import COLOUR_BINS


class Focus(nn.Module):
    def __init__(self, sizes: Sizes, config: PptmcoConfig) -> None:
        super().__init__()
        width, wide = config.width, config.classifier_width
        self.colour = config.colour
        self.query = Linear(width + sizes.sentences, 2 * width)
        self.subject = Subject(width) if config.grounding else None
        joined = 3 * width + config.grounding * COUNT_BUMPS + COLOUR_BINS * config.colour
        self.expected = nn.Sequential(Linear(joined, wide), nn.ReLU(), Dropout(config.dropout), Linear(wide, wide))
        self.offered = Linear(sizes.words + width, wide)
        self.trust = Linear(wide, 3) if config.grounding else None

    def forward(
        self,
        batch: ChoiceBatch,
        objects: Tensor,
        query: Tensor,
        tagged: Tensor,
        ties: Ties | None,
        concepts: Tensor | None,
    ) -> Tensor:
        """C: how well each choice fits. `tagged` holds the object that each of the choices' words tags."""
        regions, words, choices = batch.regions, batch.queries.layout, batch.choices
        around, rows = regions.layout.select(batch.images)
        rows = around.pad(rows)  # B K
        candidates = take(objects, rows)  # B K D
        gist = torch.cat([words.pad(query).amax(1), words.mean(batch.queries.encoded)], -1)
        asked, probe = self.query(gist).chunk(2, -1)
        scores = product(probe[:, None], candidates.mT)[:, 0] / probe.shape[-1] ** 0.5  # B K
        joined = [asked]
        if ties and self.subject:
            named, bias = self.subject(query, words, ties)
            scores = scores + bias
            joined.append(count_bump((named * take(regions.scores, rows) ** 4).sum(-1)))
        attention = scores.masked_fill(~around.mask, -torch.inf).softmax(-1)[:, None]
        attended = product(attention, candidates)[:, 0]
        joined += [attended, attended * asked]
        if self.colour:
            joined.append(8 * product(attention, take(regions.colours.sqrt(), rows))[:, 0])
        meaning = choices.layout.mean(functional.normalize(choices.words) * choices.words.shape[1] ** 0.5)
        offered = self.offered(torch.cat([meaning, choices.layout.mean(tagged)], -1))
        expected = self.expected(torch.cat(joined, -1))
        fit = (batch.options.spread(expected) * offered).float().sum(-1) * 2 / expected.shape[-1] ** 0.5
        if self.trust is None or concepts is None:
            return fit
        # Directions in word space: the attended objects' look and labels, and the whole picture's look.
        seen = [product(attention, take(table, rows)) for table in (concepts, 4 * functional.normalize(regions.labels))]
        pointers = torch.cat([*seen, take(concepts, rows[:, :1])], 1)  # B 3 E
        suggested = ((self.trust(expected) + 0.3)[..., None] * pointers).sum(1)
        return fit + (batch.options.spread(suggested) * functional.normalize(meaning)).sum(-1)
