"""What a model did on the way to one answer. K regions, N words, T rounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from deixis.types import Parse, Scene

FAINT = 0.01
NAMED, SHOWN = 0.5, 3.5  # from these on, a word counts as found: by a label, or by its look
MOST_FINDINGS = 6


class Message(NamedTuple):
    sender: int
    receiver: int
    weight: float


class Finding(NamedTuple):
    word: int
    region: int
    is_named: bool  # or only resembled


class Grounds(NamedTuple):
    """Where grounding found each word."""

    named: np.ndarray  # N K: how surely a word names an object's label
    looks: np.ndarray  # N K: how much a region looks like it

    @classmethod
    def of(cls, ties: Any, text: int, words: int, scene: Scene) -> "Grounds | None":
        if ties is None:
            return None
        part = text, slice(words), slice(len(scene.labels))
        return cls(ties.named[part].float().cpu().numpy(), ties.looks[part].float().cpu().numpy())

    def findings(self) -> list[Finding]:
        """In the order of the words."""
        found = []
        for word, (named, looks) in enumerate(zip(self.named, self.looks, strict=True)):
            if named.max() >= NAMED:
                found.append(Finding(word, int(named.argmax()), True))
            elif looks.max() >= SHOWN:
                found.append(Finding(word, int(looks.argmax()), False))
        return found[:MOST_FINDINGS]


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
    grounds: Grounds | None = None
    sources: np.ndarray | None = None  # K: the attention, traced back to where its information came from

    @property
    def evidence(self) -> np.ndarray:
        return self.attention if self.sources is None else self.sources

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
    grounds: Grounds | None = None  # of `words`
    depth_attention_shift: float = 1  # the most that knocking it out moves an option's probability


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
