"""The values that every part shares."""

import functools
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable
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


@dataclass(frozen=True, slots=True)
class Example:
    """One question. Text tags a box as `[person2]`, whichever format it came from."""

    id: str | int
    image: str
    question: str
    source: str = ""
    row: int = 0
    answers: tuple[str, ...] = ()
    answer_type: str | None = None
    question_type: str | None = None
    choices: tuple[str, ...] = ()
    label: int | None = None
    rationales: tuple[str, ...] = ()
    rationale_label: int | None = None
    boxes: tuple[Box, ...] | None = None
    split: str | None = None
    group: str | None = None

    @property
    def where(self) -> str:
        return f"{self.source}, row {self.row}"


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


@dataclass(frozen=True)
class Network:
    """A frozen pretrained network. The revision is a Hub commit, or the digest of local files."""

    name: str
    revision: str | None = None
    size: int = 0  # short side of its input, in pixels
    folder: str | None = None  # where a local one is; no part of its identity

    @property
    def source(self) -> str:
        return self.folder if self.folder and os.path.isdir(self.folder) else self.name

    def __str__(self) -> str:
        return self.name + (f"@{self.revision[:12]}" if self.revision else "") + (f":{self.size}" if self.size else "")


MINILM = Network("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
DEPTH_HEAD, NO_DEPTH, GLOVE, SPACY_PIPELINE = "head", "none", "glove", "en_core_web_md"
DEPTH_HEAD_FILE, GLOVE_FILE = "depth_head.safetensors", "glove.safetensors"


@dataclass(frozen=True)
class Extractors:
    """Everything that decides what perception gives. A model folder stores it, and is perceived by it."""

    detector: Network = Network("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", 384)
    backbone: Network = Network("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 224)
    depth: Network = Network(DEPTH_HEAD)
    parser: Network = Network(SPACY_PIPELINE)
    words: Network = MINILM
    sentences: Network = MINILM
    min_score: float = 0.4
    max_objects: int = 20
    tiles: int = 3  # a side of the grid that covers what the detector has no name for
    depth_side: int = 64
    features: str | None = None  # imported features, in place of the detector and the backbone

    def __post_init__(self) -> None:
        if not (0 <= self.min_score <= 1 and 0 <= self.max_objects <= 100 and 0 <= self.tiles <= 10):
            raise ValueError("min_score runs from 0 to 1, max_objects to 100 and tiles to 10")
        if not 8 <= self.depth_side <= 512:
            raise ValueError("depth_side runs from 8 to 512")

    @property
    def vision(self) -> str:
        """Names the maker of scenes: equal strings mean interchangeable scenes."""
        depth = f"depth {self.depth}/{self.depth_side}"
        if self.features:
            return f"imported {self.features}, {depth}"
        return f"{self.detector}/{self.min_score}/{self.max_objects}/{self.tiles}, {self.backbone}, {depth}"
