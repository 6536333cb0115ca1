"""The pixels that a network takes."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MAX_ASPECT = 2.0  # panoramas are squeezed to this, so that cost stays bounded


def input_size(image: Image.Image, short_side: int, multiple: int) -> tuple[int, int]:
    """Width and height with the given short side, in whole patches."""
    aspect = min(max(image.size) / min(image.size), MAX_ASPECT)
    short, long = (max(1, round(side / multiple)) * multiple for side in (short_side, short_side * aspect))
    return (long, short) if image.width >= image.height else (short, long)


def to_pixels(
    image: Image.Image,
    size: tuple[int, int],
    mean: tuple[float, ...] = IMAGENET_MEAN,
    std: tuple[float, ...] = IMAGENET_STD,
    resample: int = Image.Resampling.BICUBIC,
) -> Tensor:
    """A normalised 1 x 3 x H x W batch, channels last in memory."""
    rows = torch.from_numpy(np.array(image.resize(size, resample))).flatten(1)  # a last axis of 3 would be slow
    means, spreads = (torch.tensor(values).expand(3).repeat(size[0]) for values in (mean, std))
    return (rows / 255).sub_(means).div_(spreads).unflatten(1, (size[0], -1))[None].permute(0, 3, 1, 2)
