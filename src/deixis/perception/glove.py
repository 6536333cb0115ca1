"""Word vectors from a GloVe text file, converted once to a table that a model folder can carry."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from deixis.files import replacing
from deixis.perception.settings import GLOVE_FILE
from deixis.perception.text import own_vector
from deixis.progress import track
from deixis.types import DeixisError


def convert_glove(source: Path, folder: Path) -> None:
    words: list[str] = []
    rows: list[np.ndarray] = []
    with source.open("rb") as file:
        for number, line in enumerate(track(file, "Reading word vectors", None), 1):
            fields = line.rstrip().split(b" ")
            if fields == [b""] or (number == 1 and len(fields) == 2):  # word2vec's text files open with their shape
                continue
            width = len(rows[0]) if rows else len(fields) - 1
            try:
                if not 0 < width < len(fields):
                    raise ValueError("too few numbers")
                rows.append(np.array(fields[-width:], np.float32).astype(np.float16))
                words.append(b" ".join(fields[:-width]).decode("utf-8-sig"))  # a few of GloVe's words hold spaces
            except ValueError as error:
                raise DeixisError(f"{source}, row {number}: not a word and its vector ({error})") from error
    if not rows:
        raise DeixisError(f"{source}: holds no word vectors")
    with replacing(folder / GLOVE_FILE) as path:
        save_file({"vectors": np.stack(rows), "words": np.frombuffer("\n".join(words).encode(), np.uint8)}, path)


class Glove:
    def __init__(self, folder: Path) -> None:
        file = safe_open(folder / GLOVE_FILE, "np")
        self.vectors = file.get_slice("vectors")
        self.width: int = self.vectors.get_shape()[1]
        self.rows = {word: row for row, word in enumerate(file.get_tensor("words").tobytes().decode().split("\n"))}

    def words(self, words: Sequence[str]) -> np.ndarray:
        """A phrase gets the mean of its words."""
        means = [np.mean([self._vector(word) for word in phrase.split() or [""]], 0) for phrase in words]
        return np.array(means, np.float16).reshape(-1, self.width)

    def _vector(self, word: str) -> np.ndarray:
        row = self.rows.get(word)
        return own_vector(word, self.width) if row is None else self.vectors[row : row + 1][0]
