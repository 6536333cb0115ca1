"""Beyond the paper, and after STCGN's top-down attention: the query picks objects, and a choice is matched to them.

In the paper a choice reads the objects without the query, so "red" cannot tell which object it is meant to colour.
B questions, C choices, K regions, D width, E a word vector's width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import COUNT_BUMPS, Subject, Ties, count_bump
from deixis.models.inputs import ChoiceBatch, Sentences, Sizes
from deixis.models.layers import Dropout, Linear, product
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.ragged import take

SURE_POWER = 4  # a detection counts by this power of its score, so that doubtful ones hardly do
LABEL_GAIN = 4  # a unit label vector is made about as long as a pre-trained concept
FIRST_TRUST = 0.3  # above 0, so that pre-trained concepts help from the first step
FIT_GAIN = 2  # torch's default weights make both sides of the match faint


class Focus(nn.Module):
    def __init__(self, sizes: Sizes, config: PptmcoConfig, grounded: bool, looks: bool) -> None:
        super().__init__()
        self.has_looks = looks
        width, wide = config.width, config.classifier_width
        self.query = Linear(width + sizes.sentences, 2 * width)
        self.subject = Subject(width) if grounded else None
        joined = 3 * width + (COUNT_BUMPS if grounded else 0)
        self.expected = nn.Sequential(Linear(joined, wide), nn.ReLU(), Dropout(config.dropout), Linear(wide, wide))
        self.offered = Linear(sizes.words + width, wide)
        self.trust = Linear(wide, 3) if grounded else None  # one for each hint

    def forward(
        self,
        batch: ChoiceBatch,
        objects: Tensor,
        query: Tensor,
        choice_tags: Tensor,
        ties: Ties | None,
        concepts: Tensor | None,
    ) -> Tensor:
        """C: how well each choice fits. `ties` are the query's; they and `concepts` come from grounding."""
        regions, query_words, choice_words = batch.regions, batch.queries.layout, batch.choices.layout
        around, rows = regions.layout.select(batch.images)
        rows = around.pad(rows)  # B K: the regions of each question's image
        candidates = take(objects, rows)  # B K D

        # The query picks objects.
        gist = torch.cat([query_words.max(query), query_words.mean(batch.queries.encoded)], -1)
        asked, probe = self.query(gist).chunk(2, -1)
        scores = product(candidates, probe[..., None]).squeeze(-1) / probe.shape[-1] ** 0.5  # B K
        counted = []
        if ties and self.subject:
            named, bias = self.subject(query, query_words, ties)
            scores = scores + bias
            counted.append(count_bump((named * take(regions.scores, rows) ** SURE_POWER).sum(-1)))
        attention = scores.masked_fill(~around.mask, -torch.inf).softmax(-1)
        attended = _mix(attention, candidates)

        # What it then expects is matched with what each choice offers.
        expected = self.expected(torch.cat([asked, *counted, attended, attended * asked], -1))
        words = batch.choices.words
        meaning = choice_words.mean(functional.normalize(words) * words.shape[-1] ** 0.5)  # C E, of unit variance
        offered = self.offered(torch.cat([meaning, choice_words.mean(choice_tags)], -1))
        fit = (batch.options.spread(expected) * offered).float().sum(-1) * FIT_GAIN / expected.shape[-1] ** 0.5
        if self.trust is None or concepts is None:
            return fit

        # Grounding's hints are in word space, so they also serve choices that training never showed.
        trust, looks, labels = self.trust(expected) + FIRST_TRUST, take(concepts, rows), take(regions.labels, rows)
        by_word = functional.normalize(meaning)
        by_look = _look_of_choices(batch.choices) if self.has_looks else by_word
        hints = [
            (_mix(attention, looks), by_look),  # the look of the picked objects
            (_mix(attention, LABEL_GAIN * functional.normalize(labels, dim=-1)), by_word),  # their labels
            (looks[:, 0], by_look),  # the look of the whole picture
        ]
        agreement = torch.stack([(batch.options.spread(hint) * offer).sum(-1) for hint, offer in hints], -1)
        return fit + (batch.options.spread(trust) * agreement).sum(-1)


def _look_of_choices(choices: Sentences) -> Tensor:
    """C D. The root keeps the spread of a product the same for a choice of any length."""
    assert choices.looks is not None
    return choices.layout.sum(choices.looks) / choices.layout.tensor(choices.layout.lengths)[:, None] ** 0.5


def _mix(weights: Tensor, vectors: Tensor) -> Tensor:
    return product(weights[:, None], vectors).squeeze(1)
