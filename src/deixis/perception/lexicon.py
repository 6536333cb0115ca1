"""Word vectors, each worked out once."""

import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    from deixis.perception.text import TextEncoder

REMEMBERED_WORDS = 50_000  # beyond those that `keep` was given


class WordSource(Protocol):
    width: int

    def words(self, words: Sequence[str], /) -> np.ndarray: ...


class Lexicon:
    """Word vectors, remembered. The empty word, an unlabelled region's label, is all zeros."""

    def __init__(self, source: WordSource, known: tuple[Sequence[str], np.ndarray] | None = None) -> None:
        self.source, self.width = source, source.width
        self.rows = {"": 0}
        self.vectors = np.zeros((1024, self.width), np.float16)
        if known:
            self._remember(*known)
        self.kept = len(self.rows)
        self.lock = threading.Lock()

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        with self.lock:
            self._forget_excess()
            self._learn(words)
            return self.vectors[[self.rows[word.casefold()] for word in words]]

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
            new = self._new(word for text in texts for word in text)
            vectors, sentences = encoder.read(new, texts)
            self._remember(new, vectors)
        return sentences

    def _forget_excess(self) -> None:
        if len(self.rows) > self.kept + REMEMBERED_WORDS:
            self.rows = {word: row for word, row in self.rows.items() if row < self.kept}

    def _learn(self, words: Sequence[str]) -> None:
        if new := self._new(words):
            self._remember(new, self.source.words(new))

    def _new(self, words: Iterable[str]) -> list[str]:
        return sorted(word for word in set(map(str.casefold, words)) if word not in self.rows)

    def _remember(self, words: Sequence[str], vectors: np.ndarray) -> None:
        start, end = len(self.rows), len(self.rows) + len(words)
        if end > len(self.vectors):
            self.vectors = np.pad(self.vectors, ((0, end), (0, 0)))
        self.vectors[start:end] = vectors
        self.rows.update(zip(words, range(start, end), strict=True))
