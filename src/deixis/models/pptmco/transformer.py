"""Pre-norm Transformers, on rows that lie end to end. These are the weights that the Noam schedule trains."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.layers import Dropout, Linear
from deixis.models.pptmco.attention import DepthTrace, depth_aware_attention, plain_attention
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.pptmco.pairs import Pairs
from deixis.models.ragged import Ragged

# Attention starts as a mean, which is much fainter than one word. This makes it about as loud, over a whole branch.
CONTEXT_GAIN = 2


def keeping_variance(layer: Linear, gain: float = 1) -> Linear:
    """Start `layer` so that its outputs are `gain` times as large as its inputs. torch's default shrinks them."""
    nn.init.normal_(layer.weight, std=gain * layer.in_features**-0.5)
    nn.init.zeros_(layer.bias)
    return layer


class Layer(nn.Module):
    """What a layer does to each row before attention, and after it."""

    def __init__(self, width: int, config: PptmcoConfig, attention_gain: float = 1) -> None:
        super().__init__()
        self.heads = config.heads
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = keeping_variance(Linear(width, 3 * width))
        self.out = keeping_variance(Linear(width, width), attention_gain)
        self.feed_norm = nn.LayerNorm(width)
        self.feed = nn.Sequential(
            keeping_variance(Linear(width, config.feed_forward)),
            nn.ReLU(),
            keeping_variance(Linear(config.feed_forward, width)),
        )
        self.dropout = Dropout(config.dropout)

    def project(self, rows: Tensor) -> Tensor:
        return self.query_key_value(self.attention_norm(rows)).unflatten(-1, (3, self.heads, -1))

    def update(self, rows: Tensor, attended: Tensor) -> Tensor:
        rows = rows + self.dropout(self.out(attended))
        return rows + self.dropout(self.feed(self.feed_norm(rows)))


class Transformer(nn.Module):
    """The words of each sequence attend to one another."""

    def __init__(self, width: int, layers: int, config: PptmcoConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(width, config) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, rows: Tensor, layout: Ragged) -> Tensor:
        for layer in cast(Iterable[Layer], self.layers):
            rows = layer.update(rows, plain_attention(layer.project(rows), layout))
        return self.norm(rows)


class Branch(nn.Module):
    """Reads each choice together with its context. Given the context's depths `z`, it is depth-aware."""

    def __init__(self, config: PptmcoConfig) -> None:
        super().__init__()
        self.alpha = config.alpha
        gain = CONTEXT_GAIN / config.branch_layers**0.5
        self.layers = nn.ModuleList(Layer(config.width, config, gain) for _ in range(config.branch_layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(
        self, context: Tensor, choice: Tensor, pairs: Pairs, z: Tensor | None = None
    ) -> tuple[Tensor, DepthTrace | None]:
        """The choices' words, and the last layer's trace."""
        rows, trace = torch.cat([context, choice]), None
        if z is not None:
            z = pairs.arrange(functional.pad(z, (0, len(choice))))  # a word's is never read
        for layer in cast(Iterable[Layer], self.layers):
            projected = layer.project(rows)
            if layer is self.layers[0]:  # up to here, a context is the same for all its choices
                rows, projected = pairs.arrange(rows), pairs.arrange(projected)
            if z is None:
                attended = plain_attention(projected, pairs.layout)
            else:
                attended, trace = depth_aware_attention(projected, pairs.layout, z, pairs.in_context, self.alpha)
            if layer is self.layers[-1]:  # from here, nothing reads the context
                rows, attended = pairs.choice_words(rows), pairs.choice_words(attended)
            rows = layer.update(rows, attended)
        return self.norm(rows), trace
