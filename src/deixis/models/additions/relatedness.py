"""Beyond the paper: how near in meaning a choice is to its query, by the frozen encoder's own vectors.

A rationale is about its answer. A small network cannot learn which words go together from the few rationales that it
sees, but the encoder knows. B questions, C choices, N a query's words, M a choice's, E a vector's width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.inputs import ChoiceBatch
from deixis.models.layers import Linear, product
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.ragged import take

CLUES = 5
COSINE_GAIN = 8  # the choices' cosines then differ by about 1
LAST_WORD_BIAS, FIRST_TRUST = 3, 0.3  # a rationale's query ends with the answer


class Relatedness(nn.Module):
    def __init__(self, config: PptmcoConfig) -> None:
        super().__init__()
        self.weigh = Linear(config.width, 1)
        self.trust = Linear(config.width, CLUES)
        nn.init.zeros_(self.trust.weight)
        nn.init.constant_(self.trust.bias, FIRST_TRUST)

    def forward(self, batch: ChoiceBatch, query: Tensor) -> Tensor:
        """C."""
        queries, choices, spread = batch.queries, batch.choices, batch.options.spread
        words = queries.layout
        is_last = words.tensor(words.places == words.lengths[words.owners] - 1)
        shares = words.softmax(self.weigh(query)[:, 0].float() + LAST_WORD_BIAS * is_last)  # B N

        def picked(vectors: Tensor) -> Tensor:
            return spread(words.sum(words.pack(shares)[:, None] * vectors))

        def cosine(left: Tensor, right: Tensor) -> Tensor:
            return (functional.normalize(left) * functional.normalize(right)).sum(-1)

        alone, in_choice = functional.normalize(queries.words), functional.normalize(choices.words)
        pairs = product(take(words.pad(alone), batch.options.owner), choices.layout.pad(in_choice).mT)  # C N M
        meaning = choices.layout.mean(choices.encoded)
        cosines = [
            cosine(spread(words.mean(queries.encoded)), meaning),  # of the whole query
            cosine(picked(queries.encoded), meaning),  # of its picked words, in their sentence
            cosine(picked(alone), choices.layout.mean(in_choice)),  # and on their own
            (pairs.amax(-1) * spread(shares)).sum(-1) / 2,  # whether the choice repeats them
        ]
        length = choices.layout.tensor(choices.layout.lengths).log()
        clues = torch.stack([*(COSINE_GAIN * each for each in cosines), length], -1)
        return (spread(self.trust(words.mean(query))) * clues).sum(-1)
