"""Loading published networks, and the pixels that they take."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from torch import Tensor

from deixis.perception.settings import Network
from deixis.types import DeixisError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MAX_ASPECT = 2.0  # panoramas are squeezed to this, so that cost stays bounded

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def files_on_disk(network: Network) -> Path | None:
    if network.source == network.folder:
        return Path(network.source)
    config = try_to_load_from_cache(network.name, "config.json", revision=network.revision)
    return Path(config).parent if isinstance(config, str) else None


def load_pretrained(loader: Any, network: Network, **options: Any) -> Any:
    """`loader.from_pretrained`. What is on disk loads by path: by name, even `local_files_only` makes a request."""
    options, source = options | {"trust_remote_code": False}, network.source
    with suppress(OSError, ValueError):  # not all of it is there yet
        # A tokenizer whose files are missing would load without complaint, and know no words.
        if (folder := files_on_disk(network)) and (loader is not transformers.AutoTokenizer or _has_words(folder)):
            return loader.from_pretrained(folder, **options)
    try:
        return loader.from_pretrained(source, revision=network.revision, **options)
    except (OSError, ValueError) as error:
        advice = "" if Path(source).exists() else " Check its name; its first use needs the network."
        raise DeixisError(f"cannot load {source}: {str(error).splitlines()[0]}{advice}") from error


def _has_words(folder: Path) -> bool:
    return any(folder.glob("tokenizer.json")) or any(folder.glob("vocab.*"))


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
