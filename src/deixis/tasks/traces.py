"""What a model did on the way to one answer. K regions, N words, T rounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deixis.types import Parse, Scene

FAINT = 0.01


class Message(NamedTuple):
    sender: int
    receiver: int
    weight: float


@dataclass(frozen=True, eq=False)
class AnswerTrace:
    scene: Scene
    question: str
    parse: Parse
    top: Sequence[tuple[str, float | None]]
    attention: np.ndarray  # K (STCGN Eq. 12)
    instructions: np.ndarray  # T N (Eq. 7)
    edges: np.ndarray  # T K(receiver) K(sender) (Eq. 9)
    unsure: str | None = None
    weigh_words: Callable[[], np.ndarray] | None = None

    @cached_property
    def word_weights(self) -> np.ndarray:
        """N: each word's share in how far leaving words out lowers the answer. The first use runs the network."""
        return self.weigh_words() if self.weigh_words else np.zeros(len(self.parse.words))

    def word_region_map(self, step: int) -> np.ndarray:
        """N K, for Fig. 5, which no equation defines: a word's weight times a region's mean outgoing weight."""
        return np.outer(self.instructions[step], self.edges[step].mean(0))

    def strongest_messages(self, step: int, count: int = 4) -> list[Message]:
        """The heaviest edge from another region into each of the most attended regions that hear any."""
        others = self.edges[step] * (1 - np.eye(len(self.attention)))
        receivers = [r for r in np.argsort(-self.attention, kind="stable").tolist() if others[r].max() >= FAINT][:count]
        return [Message(int(others[r].argmax()), r, float(others[r].max())) for r in receivers]


@dataclass(frozen=True, eq=False)
class Stage:
    """One subtask of a choice. Depths and adjustments are the last depth-aware layer's, as means over its heads."""

    subtask: str
    options: Sequence[str]
    probabilities: list[float]
    chosen: int
    words: Sequence[str]  # of the chosen option
    word_depths: np.ndarray | None  # N (PPTMCO Eq. 7); None without depth-aware attention
    adjustment: np.ndarray | None  # (K + N) K (Eq. 5)
    evidence: np.ndarray  # K: each region's share in how far blanking regions lowers the chosen option


@dataclass(frozen=True, eq=False)
class ChoiceTrace:
    scene: Scene
    question: str
    stages: Sequence[Stage]
    words: Sequence[str] = ()  # of the question, as typed
    confidence: float | None = None
    unsure: str | None = None
    weigh_words: Callable[[], np.ndarray] | None = None

    @cached_property
    def word_weights(self) -> np.ndarray:
        """For each of `words`, as in `AnswerTrace`."""
        return self.weigh_words() if self.weigh_words else np.zeros(len(self.words))
