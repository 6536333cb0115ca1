"""The frozen networks that a model's settings name. Each loads on first use, once for the whole process."""

import functools
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from deixis.hardware import best_device
from deixis.locations import cache_root
from deixis.perception.pinning import check_unchanged
from deixis.perception.settings import GLOVE, Extractors, Network

if TYPE_CHECKING:
    from deixis.perception.glove import Glove
    from deixis.perception.scenes import SceneReader
    from deixis.perception.syntax import Parser
    from deixis.perception.text import TextEncoder

REMEMBERED_WORDS = 50_000  # beyond those that `keep` was given

_scene_readers: dict[str, "SceneReader"] = {}


def scene_reader(extractors: Extractors) -> "SceneReader":
    from deixis.perception.scenes import SceneReader

    for network in (extractors.detector, extractors.backbone, extractors.depth):
        check_unchanged(network)
    reader = _scene_readers.setdefault(extractors.vision, SceneReader(extractors, best_device()))
    reader.extractors = extractors  # the same networks, but an earlier model's folder may be gone
    return reader


@functools.cache
def text_encoder(network: Network) -> "TextEncoder":
    from deixis.perception.text import TextEncoder

    check_unchanged(network)
    return TextEncoder(network, best_device())


@functools.cache
def parser(network: Network) -> "Parser":
    from deixis.perception.syntax import Parser

    check_unchanged(network)
    return Parser(network, cache_root() / "networks")


class Lexicon:
    """Word vectors, remembered. The empty word, an unlabelled region's label, is all zeros."""

    def __init__(self, source: "TextEncoder | Glove") -> None:
        self.source, self.width = source, source.width
        self.rows = {"": 0}
        self.vectors = np.zeros((1024, self.width), np.float16)
        self.kept = 1
        self.lock = threading.Lock()

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        with self.lock:
            self._forget_excess()
            self._learn(words)
            return self.vectors[list(map(self.rows.__getitem__, words))]

    def keep(self, words: Iterable[str]) -> None:
        """Look up many at once, in an order that does not depend on where a run resumed."""
        with self.lock:
            self._learn(list(set(words)))
            self.kept = len(self.rows)

    def sentences(self, encoder: "TextEncoder", texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """`encoder.sentences(texts)`. Where words come from the same network, the new ones share its pass."""
        if encoder is not self.source:
            return encoder.sentences(texts)
        with self.lock:
            self._forget_excess()
            new = sorted(set().union(*texts).difference(self.rows))
            vectors, sentences = encoder.read([word.casefold() for word in new], texts)
            self._remember(new, vectors)
        return sentences

    def _forget_excess(self) -> None:
        if len(self.rows) > self.kept + REMEMBERED_WORDS:
            self.rows = {word: row for word, row in self.rows.items() if row < self.kept}

    def _learn(self, words: Sequence[str]) -> None:
        if new := sorted(set(words).difference(self.rows)):
            self._remember(new, self.source.words([word.casefold() for word in new]))

    def _remember(self, words: Sequence[str], vectors: np.ndarray) -> None:
        start, end = len(self.rows), len(self.rows) + len(words)
        if end > len(self.vectors):
            self.vectors = np.pad(self.vectors, ((0, end), (0, 0)))
        self.vectors[start:end] = vectors
        self.rows.update(zip(words, range(start, end), strict=True))


def lexicon(network: Network) -> Lexicon:
    if network.name != GLOVE:
        return Lexicon(text_encoder(network))
    from deixis.perception.glove import Glove

    check_unchanged(network)
    return Lexicon(Glove(Path(network.folder or "")))
