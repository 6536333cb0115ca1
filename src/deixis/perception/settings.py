"""Which frozen networks perceive, and how. Nothing here loads one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Network:
    """A frozen pretrained network. The revision is a Hub commit, or the digest of local files."""

    name: str
    revision: str | None = None
    size: int = 0  # short side of its input, in pixels
    folder: str | None = None  # where a local one is; no part of its identity
    reading: str | None = None  # how its input or output is read; `pinned` fills in a backbone's or depth model's

    @property
    def source(self) -> str:
        return self.folder if self.folder and os.path.isdir(self.folder) else self.name

    def __str__(self) -> str:
        revision = f"@{self.revision[:12]}" if self.revision else ""
        size = f":{self.size}" if self.size else ""
        reading = f" ({self.reading})" if self.reading else ""
        return self.name + revision + size + reading


DEPTH_HEAD, NO_DEPTH, GLOVE, SPACY_PIPELINE = "head", "none", "glove", "en_core_web_md"
DEPTH_HEAD_FILE, GLOVE_FILE = "depth_head.safetensors", "glove.safetensors"
OWN_FILES = {DEPTH_HEAD: DEPTH_HEAD_FILE, GLOVE: GLOVE_FILE}  # extractors that every model folder carries
IMPORTED_PARSES = "imported"  # the revision of a parser that is an import's name
DISTANCE, INVERSE = "distance", "inverse"  # a depth model's readings: larger is farther, or larger is nearer
CHECKED = "checked"  # a backbone's reading: as its family's own processor and model define it
SHARED = "shared"  # SigLIP's other reading: regions are described in the space of its text tower
UNFRAMED = "unframed"  # a parser's reading: courtesies and instructions around a question are left out

DETR = Network("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", 384)
SIGLIP = Network("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", 224, reading=SHARED)
DINOV2 = Network("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 224)
MINILM = Network("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")


@dataclass(frozen=True)
class Extractors:
    """Everything that decides what perception gives. A model folder stores it, and is perceived by it."""

    detector: Network = DETR
    backbone: Network = SIGLIP
    depth: Network = Network(DEPTH_HEAD)
    parser: Network = Network(SPACY_PIPELINE, reading=UNFRAMED)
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
    def provides(self) -> frozenset[str]:
        """Which of "depth", "labels", "colours" and "looks" its scenes hold. Given boxes bring their own labels."""
        holds = {
            "depth": self.depth.name != NO_DEPTH and not (self.features and self.depth.name == DEPTH_HEAD),
            "labels": not self.features and self.max_objects > 0,
            "colours": not self.features,
            "looks": not self.features and self.backbone.reading == SHARED,
        }
        return frozenset(name for name, is_held in holds.items() if is_held)

    @property
    def vision(self) -> str:
        """Names the maker of scenes: equal strings mean interchangeable scenes."""
        depth = f"depth {self.depth}/{self.depth_side}"
        if self.features:
            return f"imported {self.features}, {depth}"
        return f"{self.detector}/{self.min_score}/{self.max_objects}/{self.tiles}, {self.backbone}, {depth}"


def networks_of(extractors: Extractors) -> Iterator[tuple[str, Network]]:
    for field in fields(extractors):
        if isinstance(network := getattr(extractors, field.name), Network):
            yield field.name, network


def same_weights(one: Network, other: Network) -> bool:
    """At any size, in any folder and however they are read."""
    return (one.name, one.revision) == (other.name, other.revision)


def is_default(role: str, network: Network) -> bool:
    return same_weights(network, getattr(Extractors(), role))


def is_unchecked(network: Network) -> bool:
    """Format 1 pinned a network with no reading: see unchecked.py. DINOv2 needs none, as both ways read it alike."""
    return bool(network.revision) and not network.reading and not same_weights(network, DINOV2)
