"""Whether two versions of a network compute the same, told by what they give and not by how they are written."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from deixis.models.inputs import Sizes
from deixis.tasks.batches import Batcher, Labels
from deixis.types import COLOUR_BINS, Parse, Scene, Tagged

WORDS = ("is", "the", "cup", "near", "it")
NAMES = ("a", "b", "c")  # of tags and relations
LOGITS_KEPT = 16


def probe(network: nn.Module, sizes: Sizes, task: str) -> list[float]:
    """Give a new network fixed weights and a fixed question, and return its first logits. This spoils its weights."""
    with torch.no_grad():
        for name, weight in network.cpu().named_parameters():
            spread = 0.5 if weight.ndim < 2 else 2 * weight[0].numel() ** -0.5
            weight.copy_(torch.as_tensor(spread * _fixed(name, *weight.shape)))
        batcher = Batcher(
            torch.device("cpu"),
            lambda words: np.array([_fixed(word, sizes.words) for word in words]),
            (lambda texts: [_fixed(" ".join(t), len(t), sizes.sentences) for t in texts]) if sizes.sentences else None,
            Labels(NAMES[: max(sizes.tags - 1, 0)]),
            Labels(NAMES[: max(sizes.relations - 1, 0)]),
            looks=(lambda words: np.array([_fixed(word, sizes.looks) / 8 for word in words])) if sizes.looks else None,
        )
        logits = network.eval()(BATCHES[task](batcher, _scene(sizes))).logits
    return logits.flatten()[:LOGITS_KEPT].tolist()


def same_arithmetic(before: Sequence[float], now: Sequence[float]) -> bool:
    """Allows for the rounding of another processor or library."""
    return len(before) == len(now) and bool(np.allclose(before, now, rtol=2e-4, atol=2e-4))


def _fixed(name: str, *shape: int) -> np.ndarray:
    """Scattered values from -1 to 1. No library promises that its random numbers stay the same, so these are ours."""
    steps = np.arange(np.prod(shape, dtype=int), dtype=np.uint64) + zlib.crc32(name.encode())
    scattered = (steps * np.uint64(2654435761) % np.uint64(1 << 31)) ** 2 % np.uint64(65521)
    return (scattered.astype(np.float32) / 32760 - 1).reshape(shape)


def _scene(sizes: Sizes) -> Scene:
    return Scene(
        size=(4, 3),
        boxes=np.array([[0, 0, 1, 1], [0.1, 0.2, 0.5, 0.6], [0.4, 0.1, 0.9, 0.8]], np.float32),
        labels=("", "cup", "dog"),
        scores=np.array([0, 0.9, 0.6], np.float32),
        features=_fixed("features", 3, sizes.features),
        colours=np.abs(_fixed("colours", 3, COLOUR_BINS)) / 14,
        depth=np.abs(_fixed("depth", 8, 8)),
        extractor="",
    )


def _open_batch(batcher: Batcher, scene: Scene) -> Any:
    parse = Parse(WORDS, ("a", "b", "c", "a", "b"), (-1, 2, 0, 0, 3), ("c", "a", "b", "b", "a"))
    return batcher.open([scene], np.zeros(1, int), [parse])


def _choice_batch(batcher: Batcher, scene: Scene) -> Any:
    options = [Tagged(WORDS[n : n + 2], WORDS[n : n + 2], (0, n)) for n in range(3)]
    return batcher.choices([scene], np.zeros(1, int), [Tagged(WORDS, WORDS, (0, 0, 1, 0, 2))], [options])


BATCHES: dict[str, Callable[[Batcher, Scene], Any]] = {"open": _open_batch, "choice": _choice_batch}
