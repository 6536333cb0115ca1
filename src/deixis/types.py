"""The values that every part shares."""

import functools
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

WHOLE_IMAGE = "image"  # the name of region 0
COLOUR_BINS = 28


class DeixisError(Exception):
    """A mistake in what the user gave. The message names the file, the row and the cause."""


def fingerprint(*parts: Any) -> str:
    """A stable digest of JSON-like values."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested dictionaries as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def printable(text: str) -> str:
    """Control characters spelt out, so that a user's text cannot steer a terminal or break a figure's XML."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text)


class Box(NamedTuple):
    """A labelled box: left, top, right, bottom, in pixels of the upright picture."""

    label: str
    box: tuple[float, float, float, float]


def box_names(labels: Iterable[str]) -> list[str]:
    """What text calls each box: person, dog, person -> person1, dog1, person2."""
    seen: Counter[str] = Counter()
    names = []
    for label in labels:
        stem = "".join(label.casefold().split())
        stem += "_" * stem[-1:].isdigit()  # or the first "b1" and the eleventh "b" would share a name
        seen[stem] += 1
        names.append(f"{stem}{seen[stem]}")
    return names


@functools.lru_cache(256)
def region_names(labels: tuple[str, ...]) -> tuple[str, ...]:
    return (WHOLE_IMAGE, *box_names(label or "area" for label in labels[1:]))


@dataclass(frozen=True, eq=False)
class Scene:
    """A perceived picture: K regions. First the whole image, then the objects, then any unlabelled tiles."""

    size: tuple[int, int]  # width and height of the upright picture
    boxes: np.ndarray  # K 4: corners, as fractions
    labels: tuple[str, ...]  # K: empty where a region is no object
    scores: np.ndarray  # K: the detector's confidence; 1 for a given box, 0 for no object
    features: np.ndarray  # K D
    colours: np.ndarray  # K COLOUR_BINS
    depth: np.ndarray  # S S: 0 nearest, 1 farthest
    extractor: str  # what made it, so that a model can refuse another extractor's features
    picture: "Image | None" = field(default=None, repr=False)  # a reduced copy, for figures

    @property
    def objects(self) -> dict[str, Box]:
        """The boxes that text can tag, by name, in pixels."""
        labelled = [region for region, label in enumerate(self.labels) if label]
        corners = (self.boxes * np.tile(self.size, 2)).astype(float).round(1).tolist()
        names = self.names
        return {names[region]: Box(self.labels[region], tuple(corners[region])) for region in labelled}

    @property
    def names(self) -> list[str]:
        """A name for every region."""
        return list(region_names(self.labels))

    @property
    def z(self) -> np.ndarray:
        """Each region's depth: the depth image at its centre (PPTMCO Eq. 1)."""
        side = len(self.depth)
        x, y = np.minimum((self.boxes[:, :2] + self.boxes[:, 2:]) / 2 * side, side - 1).astype(int).T
        return self.depth[y, x].astype(np.float32)


class Tagged(NamedTuple):
    """A text word by word."""

    typed: tuple[str, ...]
    words: tuple[str, ...]  # a tag is replaced by a name or its box's label
    regions: tuple[int, ...]  # the region that each word tags; 0, the whole image, for plain words


class Parse(NamedTuple):
    """A dependency tree, or one for each sentence. A root's head is -1."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    heads: tuple[int, ...]
    relations: tuple[str, ...]
