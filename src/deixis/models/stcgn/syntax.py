"""Reading the question: syntax-aware tree convolution, then a GRU (Eq. 2-6).

B questions, W words in all, L links between words, M heads, D a width.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.inputs import Sizes, Trees
from deixis.models.layers import dense, normalise, recur
from deixis.models.ragged import Ragged, take
from deixis.models.stcgn.config import StcgnConfig
from deixis.models.stcgn.trees import dependencies, subtrees

DIRECTIONS = ("self", "head", "child")  # who a word's neighbour is: dir(i, j) of Eq. 4-5

# Tree convolution starts close to passing each word on as it is, and learns what to mix in.
SIDE_GAIN = 0.3  # of the kernel's outer columns, against 1 for its middle
QUERY_GAIN = 0.3  # of U, so that the first attention follows the biases
SELF_BIAS = 3.0  # b' of a word's link to itself, which gives it 20 times a neighbour's weight
# The update gate's first biases. Some units then hold just the present word, and others about 20 words.
SHORTEST_MEMORY, LONGEST_MEMORY = -2.0, 3.0


class WordEncoder(nn.Module):
    """The word vectors of Eq. 2, at unit variance whatever their source."""

    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        self.width = config.word_width or sizes.words
        self.project = dense(sizes.words, self.width) if config.word_width else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, words: Tensor) -> Tensor:
        return self.dropout(normalise(self.project(normalise(words))))


class WordConvolution(nn.Module):
    """Eq. 3: a kernel three words long slides over each subtree, and the strongest response is kept."""

    def __init__(self, width: int, config: StcgnConfig) -> None:
        super().__init__()
        self.subtree = config.subtree
        # G's three columns. A word is in several windows, so each column meets it once, before they are formed.
        self.g_before = dense(width, config.conv_width, bias=False, gain=SIDE_GAIN)
        self.g_middle = dense(width, config.conv_width)
        self.g_after = dense(width, config.conv_width, bias=False, gain=SIDE_GAIN)

    def forward(self, x: Tensor, trees: Trees) -> Tensor:
        layout, members, before, after = subtrees(trees, self.subtree)
        x = functional.pad(x, (0, 0, 0, 1))  # the padding word, all zeros
        responses = (
            take(self.g_before(x), layout.tensor(before))
            + take(self.g_middle(x), layout.tensor(members))
            + take(self.g_after(x), layout.tensor(after))
        )
        return layout.max(responses).relu()


class PhraseAttention(nn.Module):
    """Eq. 4-5: a word attends to itself, its head and its children. A link has the label of its child."""

    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        inputs, outputs, self.heads = config.conv_width, config.phrase_width, config.heads
        self.u = dense(inputs, outputs, bias=False, gain=QUERY_GAIN)
        self.v = nn.ModuleDict({direction: dense(inputs, outputs, bias=False) for direction in DIRECTIONS})
        self.w = nn.ModuleDict({direction: dense(inputs, outputs, bias=False) for direction in DIRECTIONS})
        self.self_label = sizes.relations  # one more than the parser has
        self.value_bias = nn.Embedding(sizes.relations + 1, outputs)  # b
        self.score_bias = nn.Embedding(sizes.relations + 1, config.heads)  # b'
        nn.init.zeros_(self.value_bias.weight)
        nn.init.zeros_(self.score_bias.weight)
        nn.init.constant_(self.score_bias.weight[self.self_label], SELF_BIAS)

    def forward(self, g: Tensor, trees: Trees) -> Tensor:
        # A tree has few links, so they are listed: first to the words themselves, then to heads, then to children.
        links, tensor = dependencies(trees), trees.layout.tensor
        children, heads = tensor(links.children), tensor(links.heads)
        receivers = torch.cat([tensor(np.arange(len(g))), children, heads])
        neighbours = {"self": g, "head": take(g, heads), "child": take(g, children)}
        relations = take(trees.relations, children)
        labels = torch.cat([torch.full_like(trees.relations, self.self_label), relations, relations])

        queries = take(self.u(g), receivers)
        keys = torch.cat([self.v[direction](neighbours[direction]) for direction in DIRECTIONS])
        values = torch.cat([self.w[direction](neighbours[direction]) for direction in DIRECTIONS])
        products = self._by_head(queries * keys)  # L M D
        scores = products.sum(-1) / products.shape[-1] ** 0.5 + self.score_bias(labels)
        alpha = _softmax_by(receivers, scores, len(g))  # Eq. 5
        weighted = alpha[..., None] * self._by_head(values + self.value_bias(labels))
        return _sum_by(receivers, weighted.flatten(1), len(g)).relu()  # Eq. 4

    def _by_head(self, rows: Tensor) -> Tensor:
        return rows.unflatten(-1, (self.heads, -1))


def _sum_by(receivers: Tensor, rows: Tensor, words: int) -> Tensor:
    """L D -> W D: the sum over each word's links."""
    return rows.new_zeros(words, rows.shape[1]).index_add(0, receivers, rows)


def _softmax_by(receivers: Tensor, scores: Tensor, words: int) -> Tensor:
    """L M -> L M: a softmax over each word's links."""
    lowest = scores.new_full((words, scores.shape[1]), -torch.inf)
    peaks = lowest.scatter_reduce(0, receivers[:, None].expand_as(scores), scores.detach(), "amax")
    odds = (scores - take(peaks, receivers)).exp()  # less the peak, so that it cannot overflow
    return odds / take(_sum_by(receivers, odds, words), receivers)


class TreeConvolution(nn.Module):
    """Eq. 2-5: from a vector for each word to one for the phrase that it heads."""

    def __init__(self, word_width: int, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        self.tags = nn.Embedding(sizes.tags, config.tag_width)
        self.convolution = WordConvolution(word_width + config.tag_width, config)
        self.attention = PhraseAttention(sizes, config)

    def forward(self, words: Tensor, trees: Trees) -> Tensor:
        x = torch.cat([words, self.tags(trees.tags).to(words.dtype)], -1)  # Eq. 2
        g = normalise(self.convolution(x, trees))  # Eq. 3
        return normalise(self.attention(g, trees))  # Eq. 4-5


class PhraseSequence(nn.Module):
    """Eq. 6. It gives H, a row for each word, and q, which joins the final states of the two directions."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, width, bidirectional=True)
        for name, weight in self.gru.named_parameters():
            if name.startswith("weight_ih"):
                nn.init.normal_(weight, std=inputs**-0.5)
            elif name.startswith("bias_ih"):
                _reset, update, _new = weight.detach().chunk(3)
                update.copy_(torch.linspace(SHORTEST_MEMORY, LONGEST_MEMORY, width))

    def forward(self, phrases: Tensor, words: Ragged) -> tuple[Tensor, Tensor]:
        h = recur(self.gru, phrases, words)
        onward, backward = h.chunk(2, -1)
        q = torch.cat([words.last(onward), words.first(backward)], -1)
        return normalise(h), normalise(q)
