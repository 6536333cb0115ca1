"""Syntax-aware tree convolution (Eq. 2-6).

Every word has a subtree, so H has a row for each word, and q joins the GRU's two final states.
B questions, N words in the longest, W words in all, M heads.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import EVIDENCE_WIDTH
from deixis.models.inputs import Sizes, Trees
from deixis.models.layers import Dropout, Linear, recur
from deixis.models.ragged import take
from deixis.models.stcgn.config import StcgnConfig


def subtrees(trees: Trees, size: int) -> np.ndarray:
    """W x size rows: a word, then its nearest children in sentence order, then W as filler."""
    count = len(trees.heads)
    children = np.flatnonzero(trees.heads >= 0)
    heads = trees.layout.starts[trees.layout.owners[children]] + trees.heads[children]
    order = np.lexsort((children, np.abs(children - heads), heads))
    children, heads = children[order], heads[order]
    rank = np.arange(len(heads)) - np.searchsorted(heads, heads)
    table = np.full((count, size), count)
    kept = rank < size - 1
    table[heads[kept], rank[kept] + 1] = children[kept]
    table[:, 0], table[:, 1:] = np.arange(count), np.sort(table[:, 1:])
    return table


class WordConvolution(nn.Module):
    """Eq. 3. A word sits in several windows, so it meets each of the kernel's three taps once, up front."""

    def __init__(self, width: int, config: StcgnConfig) -> None:
        super().__init__()
        self.size = config.subtree
        self.taps = Linear(width, 3 * config.conv_width, bias=False)
        self.bias = nn.Parameter(torch.zeros(config.conv_width))

    def forward(self, words: Tensor, trees: Trees) -> Tensor:
        table = subtrees(trees, self.size)
        taps = functional.pad(self.taps(words), (0, 0, 0, 1)).unflatten(1, (3, -1)).flatten(0, 1)  # 3(W+1) D
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(table, ((0, 0), (1, 1)), constant_values=len(table)), 3, 1
        )
        # Filler positions repeat the first window, which leaves the maximum as it is.
        windows = np.where((table < len(table))[..., None], windows, windows[:, :1]) * 3 + np.arange(3)
        return (take(taps, trees.layout.tensor(windows)).sum(2).max(1).values + self.bias).relu()


class PhraseAttention(nn.Module):
    """Eq. 4-5. A word attends to itself, its head and its children; an edge has its dependent's label."""

    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        self.heads = config.heads
        # U; V and W for the word itself; for its head; for a child.
        self.project = Linear(config.conv_width, 7 * config.phrase_width, bias=False)
        self.value_bias = nn.Embedding(sizes.relations + 1, config.phrase_width)  # the last labels the self edge
        self.score_bias = nn.Embedding(sizes.relations + 1, config.heads)
        nn.init.normal_(self.value_bias.weight, std=0.02)
        nn.init.zeros_(self.score_bias.weight)

    def forward(self, phrases: Tensor, trees: Trees) -> Tensor:
        layout, words = trees.layout, np.arange(len(trees.heads))
        children = np.flatnonzero(trees.heads >= 0)
        heads = layout.starts[layout.owners[children]] + trees.heads[children]
        # A tree has few edges, so they are listed: self edges, edges to heads, edges to children.
        receivers = layout.tensor(np.concatenate([words, children, heads]))
        keys = layout.tensor(np.concatenate([7 * words + 1, 7 * heads + 3, 7 * children + 5]))
        relations = take(trees.relations, layout.tensor(children))
        own = torch.full_like(trees.relations, self.score_bias.num_embeddings - 1)
        labels = torch.cat([own, relations, relations])

        projected = self.project(phrases).reshape(7 * len(words), self.heads, -1)
        query, key, value = take(projected, torch.stack([7 * receivers, keys, keys + 1]))  # edges M D
        scores = (query * key).sum(-1) + self.score_bias(labels)  # edges M
        totals = scores.new_zeros(len(words), self.heads)
        peaks = totals.scatter_reduce(
            0, receivers[:, None].expand_as(scores), scores.detach(), "amax", include_self=False
        )
        weights = (scores - take(peaks, receivers)).exp()
        weights = weights / take(totals.index_add(0, receivers, weights), receivers)
        messages = (weights[..., None] * (value + self.value_bias(labels).view_as(value))).flatten(1)
        return messages.new_zeros(len(words), messages.shape[1]).index_add(0, receivers, messages).relu()


class QuestionEncoder(nn.Module):
    def __init__(self, sizes: Sizes, config: StcgnConfig) -> None:
        super().__init__()
        self.tcn, self.scale = config.tcn, sizes.words**0.5
        self.dropout = Dropout(config.dropout)
        width = sizes.words
        if config.tcn:
            self.tags = nn.Embedding(sizes.tags, config.tag_width)
            nn.init.normal_(self.tags.weight, std=0.3)
            self.convolution = WordConvolution(width + config.tag_width, config)
            self.attention = PhraseAttention(sizes, config)
            width = config.phrase_width
        self.shortcut = Linear(sizes.words, width) if config.shortcut and config.tcn else None
        self.evidence = Linear(EVIDENCE_WIDTH + 2 + config.depth, width) if config.grounding else None
        self.in_context = Linear(sizes.sentences, width) if config.sentence_vectors else None
        self.gist = Linear(sizes.sentences, 2 * config.gru_width) if config.sentence_vectors else None
        self.gru = nn.GRU(width, config.gru_width, bidirectional=True)

    def forward(self, trees: Trees, evidence: Tensor | None) -> tuple[Tensor, Tensor]:
        """H, a row for each word, and q."""
        layout, gist = trees.layout, None
        rows = words = self.dropout(functional.normalize(trees.words) * self.scale / 2)  # at GloVe's scale
        if self.tcn:
            rows = torch.cat([rows, self.tags(trees.tags)], -1)  # Eq. 2
            rows = self.attention(self.convolution(rows, trees), trees)
        if self.shortcut:
            rows = rows + self.shortcut(words)
        if self.evidence:
            rows = rows + self.evidence(evidence)
        if self.in_context and self.gist and trees.encoded is not None:
            encoded = self.dropout(functional.layer_norm(trees.encoded, trees.encoded.shape[1:]) / 2)
            rows, gist = rows + self.in_context(encoded), self.gist(layout.mean(encoded))
        phrases = recur(self.gru, rows, layout)  # Eq. 6
        forward, backward = phrases.chunk(2, -1)
        ends, starts = layout.tensor(layout.starts + layout.lengths - 1), layout.tensor(layout.starts)
        question = torch.cat([take(forward, ends), take(backward, starts)], -1)
        return phrases, question if gist is None else question + gist
