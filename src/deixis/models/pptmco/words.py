"""The T_q and T_a of Section III-B: words in their sentence, with the objects that they tag. W words, D width."""

import numpy as np
import torch
from torch import Tensor, nn

from deixis.models.inputs import ChoiceBatch, Sentences, Sizes
from deixis.models.layers import Dropout, recur
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.ragged import take

# A tag is one word of many, and the others all carry the whole image. To be heard, its object must outweigh its word.
TAG_GAIN = 2


def tagged_objects(batch: ChoiceBatch, objects: Tensor) -> tuple[Tensor, Tensor]:
    """W D for the queries, and for the choices: the object that each word tags. A plain word tags the whole image."""

    def of(text: Sentences, images: np.ndarray) -> Tensor:
        first_regions = batch.regions.layout.starts[images]  # of each sentence's image
        return take(objects, text.layout.tensor(first_regions[text.layout.owners] + text.tagged))

    return of(batch.queries, batch.images), of(batch.choices, batch.images[batch.options.owners])


class WordEncoder(nn.Module):
    """A bidirectional LSTM reads each word's frozen vector, joined with its object."""

    def __init__(self, sizes: Sizes, config: PptmcoConfig) -> None:
        super().__init__()
        self.input_norm = nn.LayerNorm(sizes.sentences, elementwise_affine=False)
        self.dropout = Dropout(config.lstm_dropout)
        self.lstm = nn.LSTM(sizes.sentences + config.width, config.width // 2, bidirectional=True)
        self.state_norm = nn.LayerNorm(config.width, elementwise_affine=False)
        self.norm = nn.LayerNorm(config.width)
        # The word and its object each give half of a gate's variance, however wide they are.
        for name in ("weight_ih_l0", "weight_ih_l0_reverse"):
            for part in self.lstm.get_parameter(name).detach().split([sizes.sentences, config.width], -1):
                nn.init.normal_(part, std=(2 * part.shape[-1]) ** -0.5)

    def forward(self, text: Sentences, objects: Tensor) -> Tensor:
        joined = torch.cat([self.input_norm(text.encoded), objects], -1)
        states = self.state_norm(recur(self.lstm, self.dropout(joined), text.layout))
        is_tag = text.layout.tensor(text.tagged > 0)[:, None]
        return self.norm(states + TAG_GAIN * is_tag * objects)
