"""What tree convolution needs to know of a batch of syntax trees, worked out on the host.

Words are numbered through the whole batch. W words in all.
"""

from typing import NamedTuple

import numpy as np

from deixis.models.inputs import Trees
from deixis.models.ragged import Ragged


class Dependencies(NamedTuple):
    """One entry for each word that is no root."""

    children: np.ndarray
    heads: np.ndarray


class Subtrees(NamedTuple):
    """The subtree of each word, end to end. Beyond a subtree's ends stands word W, which is padding."""

    layout: Ragged  # W sequences
    members: np.ndarray  # the word at each place
    before: np.ndarray  # the word at the place before it
    after: np.ndarray  # the word at the place after it


def dependencies(trees: Trees) -> Dependencies:
    children = np.flatnonzero(trees.heads >= 0)
    question_starts = trees.layout.starts[trees.layout.owners[children]]
    return Dependencies(children, question_starts + trees.heads[children])


def subtrees(trees: Trees, size: int) -> Subtrees:
    """A word, then its `size - 1` nearest children in sentence order. A leaf stands alone."""
    words = np.arange(len(trees.heads))
    children, heads = _nearest(dependencies(trees), size - 1)
    roots, members = np.concatenate([words, heads]), np.concatenate([words, children])
    is_child = members != roots
    members = members[np.lexsort((members, is_child, roots))]  # by root, then the root first, then in order

    layout, padding = Ragged(np.bincount(roots), trees.layout.device), len(words)
    before, after = np.roll(members, 1), np.roll(members, -1)
    before[layout.starts] = padding
    after[layout.starts + layout.lengths - 1] = padding
    return Subtrees(layout, members, before, after)


def _nearest(links: Dependencies, count: int) -> Dependencies:
    """At most `count` children of each head. Of two as near as each other, the earlier is kept."""
    distances = np.abs(links.children - links.heads)
    order = np.lexsort((links.children, distances, links.heads))  # by head, then nearest first
    children, heads = links.children[order], links.heads[order]
    nearer_siblings = np.arange(len(heads)) - np.searchsorted(heads, heads)
    kept = nearer_siblings < count
    return Dependencies(children[kept], heads[kept])
