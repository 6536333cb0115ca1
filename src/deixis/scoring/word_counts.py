"""Which words of a question go with which answers, counted over the training questions."""

import functools
import re
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

CELLS = 1 << 22  # counts are kept by hash, in one array of this size
CROSS = 1_000_003  # a prime that mixes two hashes into one
MOST_WORDS = 24  # of a text; this bounds the cost of long rationales
PHRASES = 5  # a question's first one, two and three words, its last word, and all of it
SMOOTHING = 0.1  # added to every count; best of 0.1, 0.3 and 1 on held-out training questions
PLACES = 4  # people favour some places for the right option


class Contest(NamedTuple):
    """A question and the answers that compete for it."""

    prompt: str
    options: Sequence[str]
    merits: Sequence[float] = ()  # what each option scores, where that is known


@functools.lru_cache(1 << 16)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold())) or (text,)


def cues_of(prompt: str) -> list[str]:
    """PHRASES phrases, then the distinct words."""
    words = words_of(prompt)
    openings = [f"{length}: {' '.join(words[:length])}" for length in (1, 2, 3)]
    return [*openings, f"last: {words[-1]}", f"all: {' '.join(words)}", *list(dict.fromkeys(words))[-MOST_WORDS:]]


def _hashes(texts: Iterable[str], salt: int) -> np.ndarray:
    return np.array([zlib.crc32(text.encode(), salt) for text in texts], np.int64)


@functools.lru_cache(1 << 16)
def _parts_of(option: str) -> np.ndarray:
    """Hashes of the whole option, then of its distinct words."""
    return _hashes([f"all: {option.casefold()}", *list(dict.fromkeys(words_of(option)))[:MOST_WORDS]], salt=1)


def _pairs(cues: np.ndarray, parts: np.ndarray) -> np.ndarray:
    return (cues[:, None] * CROSS + parts) % CELLS


def _over_cues(values: np.ndarray) -> list[np.ndarray]:
    """Each phrase's row, then a summary of the words' rows."""
    words = values[PHRASES:]
    return [*values[:PHRASES], words.sum(0), words.max(0), words.min(0)]


class WordCounts:
    def __init__(self, contests: Iterable[Contest]) -> None:
        self.right = np.zeros(CELLS, np.float32)  # cues, parts of right options, and pairs of the two
        self.wrong = np.zeros(CELLS, np.float32)  # parts of wrong options
        self.total = 1e-6
        for contest in contests:
            cues = _hashes(cues_of(contest.prompt), salt=0)
            for option, merit in zip(contest.options, contest.merits, strict=True):
                parts = _parts_of(option)
                if merit:
                    self.right[np.concatenate([cues % CELLS, parts % CELLS, _pairs(cues, parts).ravel()])] += merit
                    self.total += merit
                else:
                    self.wrong[parts % CELLS] += 1

    def evidence(self, contest: Contest) -> np.ndarray:
        """Options x features: the signs that an option is right."""
        cues = _hashes(cues_of(contest.prompt), salt=0)
        by_option = [_parts_of(option) for option in contest.options]
        parts = np.concatenate(by_option)
        sizes = np.array([len(option) for option in by_option])
        wholes = np.cumsum(sizes) - sizes  # where each option starts among the parts

        right, wrong = self.right[parts % CELLS], self.wrong[parts % CELLS]
        cue_counts, together = self.right[cues % CELLS], self.right[_pairs(cues, parts)]  # cues, and cues x parts
        by_chance = np.outer(cue_counts, right) / self.total
        affinity = np.log((together + SMOOTHING) / (by_chance + SMOOTHING))
        share = together / (cue_counts[:, None] + 1)
        record = [np.log(right + 0.5), np.log(wrong + 0.5), (right + 0.25) / (right + wrong + 1)]
        signs = np.vstack([*_over_cues(affinity), *_over_cues(share), *record])
        of_whole = signs[:, wholes]
        of_words = (np.add.reduceat(signs, wholes, axis=1) - of_whole) / (sizes - 1)

        asked = set(words_of(contest.prompt))
        shared = np.array([len(asked.intersection(words_of(option))) for option in contest.options])
        places = np.eye(PLACES, len(sizes))
        return np.vstack([of_whole, of_words, shared, shared / (sizes - 1), np.log(sizes), places]).T
