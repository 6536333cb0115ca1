"""What every peer can do."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from deixis.data.images import Picture

TOP = 5


class PeerAnswer(NamedTuple):
    answer: str
    confidence: float  # the model's probability of writing it; given a list, its share of the list's probability
    top: tuple[tuple[str, float], ...]  # this answer, then the next likeliest, each with its confidence


class Peer(Protocol):
    def perceive(self, picture: Picture) -> Any:
        """All the work that does not depend on the question. Pass the result to `answer`, as often as you like."""

    def answer(
        self, seen: Any, questions: Sequence[str], answers: Sequence[str] | None = None, top: int = TOP
    ) -> list[PeerAnswer]:
        """For each question, what the model writes; or, given `answers`, the likeliest of those."""
