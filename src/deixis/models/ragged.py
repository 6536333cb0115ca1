"""Sequences of unequal length, kept end to end so that no layer spends arithmetic on padding.

S sequences, L the longest, R rows in all.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

MAX_BUCKETS = 6
SEQUENCES_A_BUCKET = 32


def take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`, with a gradient that is fast and, on a CPU, the same every time."""
    if index.ndim == 1:
        return rows.index_select(0, index)
    return rows.index_select(0, index.flatten()).unflatten(0, index.shape)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """A plain copy to a GPU waits for all its queued work. One from pinned memory joins the queue."""
    if device.type == "cuda":
        return torch.as_tensor(array).pin_memory().to(device, non_blocking=True)
    return torch.as_tensor(array, device=device)


class Ragged:
    """Where each sequence's rows are. Lengths stay on the host, so a GPU is never waited for."""

    def __init__(self, lengths: np.ndarray, device: torch.device) -> None:
        self.lengths, self.device = np.asarray(lengths, np.int64), device
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.owners = np.repeat(np.arange(len(self.lengths)), self.lengths)  # R
        self.places = np.arange(len(self.owners)) - self.starts[self.owners]  # R
        self.is_lone = len(self.lengths) == 1  # a single question needs no gathering, which is much of its time

    def __len__(self) -> int:
        return len(self.lengths)

    def tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)

    @cached_property
    def owner(self) -> Tensor:
        """R: each row's sequence."""
        return self.tensor(self.owners)

    @cached_property
    def mask(self) -> Tensor:
        """S L: true at real rows."""
        return self.tensor(np.arange(self.lengths.max()) < self.lengths[:, None])

    @cached_property
    def _grid(self) -> Tensor:
        return self.tensor(self._padded_rows(np.arange(len(self))))

    @cached_property
    def _cells(self) -> Tensor:
        return self.tensor(self.owners * self.lengths.max() + self.places)

    def _padded_rows(self, sequences: np.ndarray) -> np.ndarray:
        lengths = self.lengths[sequences, None]
        return self.starts[sequences, None] + np.minimum(np.arange(lengths.max()), lengths - 1)

    def pad(self, rows: Tensor) -> Tensor:
        """R ... -> S L ... Padding repeats a sequence's last row: mask it."""
        return rows[None] if self.is_lone else take(rows, self._grid)

    def pack(self, padded: Tensor) -> Tensor:
        """S L ... -> R ..."""
        return padded[0] if self.is_lone else take(padded.flatten(0, 1), self._cells)

    def spread(self, values: Tensor) -> Tensor:
        """S ... -> R ...: each sequence's value at each of its rows."""
        return take(values, self.owner)

    def sum(self, rows: Tensor) -> Tensor:
        """R ... -> S ..., in fp32 at least."""
        rows = rows.to(torch.promote_types(rows.dtype, torch.float32))
        return rows.new_zeros(len(self), *rows.shape[1:]).index_add(0, self.owner, rows)

    def mean(self, rows: Tensor) -> Tensor:
        return self.sum(rows) / self.tensor(self.lengths)[:, None]

    def max(self, rows: Tensor) -> Tensor:
        """R D -> S D, in fp32."""
        every_row = torch.arange(len(rows), device=rows.device)
        return functional.embedding_bag(every_row, rows.float(), self.tensor(self.starts), mode="max")

    def first(self, rows: Tensor) -> Tensor:
        """R ... -> S ..."""
        return take(rows, self.tensor(self.starts))

    def last(self, rows: Tensor) -> Tensor:
        """R ... -> S ..."""
        return take(rows, self.tensor(self.starts + self.lengths - 1))

    def mix(self, table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        """`sum(weights * table[rows])`, without making the rows."""
        starts, shares = self.tensor(self.starts), weights.flatten().float()
        return functional.embedding_bag(rows, table.float(), starts, mode="sum", per_sample_weights=shares)

    def softmax(self, scores: Tensor) -> Tensor:
        """R -> S L: weights within each sequence, 0 at padding."""
        return self.pad(scores).masked_fill(~self.mask, -torch.inf).softmax(-1)

    def select(self, sequences: np.ndarray) -> tuple["Ragged", Tensor]:
        """The layout of the given sequences, which may repeat, and the rows that fill it."""
        chosen = Ragged(self.lengths[sequences], self.device)
        return chosen, self.tensor(self.starts[sequences][chosen.owners] + chosen.places)

    @cached_property
    def _buckets(self) -> tuple[list[Tensor], Tensor, Tensor]:
        count = np.clip(len(self) // SEQUENCES_A_BUCKET, 1, MAX_BUCKETS)
        order = np.argsort(self.lengths, kind="stable") if count > 1 else np.arange(len(self))
        groups = np.array_split(order, count)
        masks = [np.arange(self.lengths[group].max()) < self.lengths[group, None] for group in groups]
        rows = np.concatenate([self._padded_rows(group).ravel() for group in groups])
        real = np.flatnonzero(np.concatenate([mask.ravel() for mask in masks]))
        return list(map(self.tensor, masks)), self.tensor(rows), self.tensor(real[np.argsort(rows[real])])

    def bucketed(self, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """Apply `function(mask, *padded)` to groups of like length. A few sequences make one group, in order."""
        if self.is_lone:
            return function(self.mask, *map(self.pad, inputs))[0]
        masks, rows, back = self._buckets
        sizes = [mask.numel() for mask in masks]
        pieces = zip(masks, *(take(values, rows).split(sizes) for values in inputs), strict=True)
        outputs = [function(mask, *(part.unflatten(0, mask.shape) for part in parts)) for mask, *parts in pieces]
        return take(torch.cat([output.flatten(0, 1) for output in outputs]), back)
