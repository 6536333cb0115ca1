"""Describing boxes by pooling maps of the whole picture, so the same box always gets the same features."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from deixis.types import COLOUR_BINS

COLOUR_SIDE = 64
HUE_EDGES = (10, 30, 50, 115, 138, 182, 208, 243)  # red, orange, yellow, green, cyan, blue, purple, pink; of 255
GREY_EDGES = (50, 115, 195)


class Appearance(NamedTuple):
    """What a backbone makes of a picture."""

    whole: Tensor  # D
    grid: Tensor  # D H W
    shapes: Tensor | None = None  # D' H W: what its depth head reads, where that is not the grid


class PoolingBackbone:
    def describe(self, appearance: Appearance, boxes: Tensor) -> Tensor:
        """K D."""
        return pool(appearance.grid, boxes)


def tile_boxes(side: int) -> np.ndarray:
    """A side x side grid that covers the picture."""
    cells = [(x, y, x + 1, y + 1) for y in range(side) for x in range(side)]
    return np.array(cells, np.float32).reshape(-1, 4) / max(side, 1)


def pool(grid: Tensor, boxes: Tensor) -> Tensor:
    """The mean of a D x H x W map in each of K boxes, favouring the middle, where the object is."""
    across = _cell_weights(boxes[:, 0], boxes[:, 2], grid.shape[2])  # K W
    down = _cell_weights(boxes[:, 1], boxes[:, 3], grid.shape[1])  # K H
    return (down[:, :, None] * across[:, None]).flatten(1) @ grid.flatten(1).T


def _cell_weights(start: Tensor, end: Tensor, cells: int) -> Tensor:
    start = start.clamp(max=1 - 1e-3)
    edges = torch.linspace(0, 1, cells + 1, device=start.device)
    covered = ((edges - start[:, None]) / (end - start).clamp(min=1e-3)[:, None]).clamp(0, 1)
    return (0.25 * covered + 0.75 * covered**2 * (3 - 2 * covered)).diff()


def colour_map(image: Image.Image) -> Tensor:
    """Each pixel of a thumbnail as one of 8 hues in 3 tones, or 4 greys. Some backbones ignore colour."""
    hue, saturation, value = np.asarray(image.resize((COLOUR_SIDE, COLOUR_SIDE)).convert("HSV")).transpose(2, 0, 1)
    tone = np.where(value < 130, 0, np.where(saturation < 125, 1, 2))
    coloured = np.digitize(hue, HUE_EDGES) % 8 * 3 + tone
    bins = np.where((saturation < 45) | (value < 40), 24 + np.digitize(value, GREY_EDGES), coloured)
    return functional.one_hot(torch.from_numpy(bins).long(), COLOUR_BINS).permute(2, 0, 1).float()
