"""Loading published networks, and the pixels that they take."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

from deixis.types import DeixisError, Network

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MAX_ASPECT = 2.0  # panoramas are squeezed to this, so that cost stays bounded

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_pretrained(loader: Any, network: Network, **options: Any) -> Any:
    """`loader.from_pretrained`, asking the Hub only for what is not on disk yet."""
    options |= {"revision": network.revision, "trust_remote_code": False}
    source = network.source
    try:
        return loader.from_pretrained(source, local_files_only=True, **options)
    except (OSError, ValueError):
        pass
    try:
        return loader.from_pretrained(source, **options)
    except (OSError, ValueError) as error:
        advice = "" if Path(source).exists() else " Check its name; its first use needs the network."
        raise DeixisError(f"cannot load {source}: {str(error).splitlines()[0]}{advice}") from error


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
) -> Tensor:
    """A normalised 1 x 3 x H x W batch, channels last in memory."""
    pixels = torch.from_numpy(np.array(image.resize(size, Image.Resampling.BICUBIC)))
    return ((pixels / 255 - torch.tensor(mean)) / torch.tensor(std))[None].permute(0, 3, 1, 2)
