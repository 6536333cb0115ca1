"""How things look: words as vectors in the space in which SigLIP describes regions.

The product of a word's look and a region's features says how much more than usual the region shows that word.
Models depend on the packaged files, which must therefore never change. `recipes/looks.py` makes them.
"""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from deixis.hardware import best_device
from deixis.locations import STARTER
from deixis.perception.settings import Network

if TYPE_CHECKING:
    from deixis.perception.direct.siglip import TextTower

USUAL_FILE, COMMON_FILE = STARTER / "looks/usual.safetensors", STARTER / "looks/common.safetensors"


class Usual(NamedTuple):
    """SigLIP's mean vectors. Most of any vector's length is this, and says nothing, so it is taken away."""

    picture: np.ndarray
    region: np.ndarray
    text: np.ndarray


@functools.cache
def usual() -> Usual:
    return Usual(**load_file(USUAL_FILE))


class CommonLooks:
    """Worked out ahead of time, because the text tower takes as long over one word as an answer takes in all."""

    def __init__(self) -> None:
        stored = load_file(COMMON_FILE)
        self.rows = {text: row for row, text in enumerate(stored["texts"].tobytes().decode().split("\n"))}
        self.steps, self.step_sizes = stored["steps"], stored["step_sizes"]  # a vector is one byte a number

    def __contains__(self, text: object) -> bool:
        return text in self.rows

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        rows = [self.rows[text] for text in texts]
        return (self.steps[rows] * self.step_sizes[rows, None]).astype(np.float16)


@functools.cache
def common_looks() -> CommonLooks:
    return CommonLooks()


@functools.cache
def text_tower(network: Network) -> "TextTower":
    from deixis.perception.direct.siglip import TextTower

    return TextTower(network, best_device())


def fresh_looks(network: Network, texts: Sequence[str]) -> np.ndarray:
    return (text_tower(network)(texts) - usual().text).astype(np.float16)
