"""What can be asked of any model: Deixis's own, or a vision-language model from the Hub."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deixis.data.example import Example
from deixis.data.images import ImageSource, Picture
from deixis.data.limits import check_choices, check_text
from deixis.scoring.answers import match_key
from deixis.tasks.own_answers import NONE_OF_THESE
from deixis.types import DeixisError
from deixis.workflows.results import MIN_CONFIDENCE, Answer, Choice, Fault, Result


@dataclass(frozen=True)
class Asking:
    """How a set of questions is to be answered."""

    answers: tuple[str, ...] = ()  # the user's own list
    min_confidence: float = MIN_CONFIDENCE
    evidence: bool = False
    every_answer: bool = False  # seek a rationale for each answer, and not just for the right one
    shuffled: bool = False  # put each question to another picture
    tolerant: bool = False  # a bad picture or row gives a `Fault`, and stops nothing else


class Respondent(ABC):
    name: str

    @abstractmethod
    def perceive(self, image: ImageSource | Picture, boxes: Sequence[Any] | None = None) -> Any:
        """Look at a picture once. Pass the result to `ask` or `choose` in its place."""

    def ask(self, scene: Any, question: str, answers: Sequence[str] | None = None) -> Answer:
        raise DeixisError(f"{self.name} picks among choices; this needs a model that answers open questions")

    def choose(
        self, scene: Any, question: str, answers: Sequence[str], rationales: Sequence[str] | None = None
    ) -> Choice:
        raise DeixisError(f"{self.name} answers open questions; this needs a model that picks among choices")

    @abstractmethod
    def respond(self, examples: Sequence[Example], asking: Asking) -> Iterator[Result | Fault]:
        """One result for each example, in order. Memory does not grow with their number."""

    @property
    @abstractmethod
    def picks_rationales(self) -> bool: ...

    @property
    def reads_pictures(self) -> bool:
        return True

    def results(self, examples: Sequence[Example], shuffled: bool = False) -> list[Result]:
        """A result for every example, or an error: no score may leave questions out."""
        return [one for one in self.respond(examples, Asking(shuffled=shuffled)) if not isinstance(one, Fault)]


def checked_answers(answers: Sequence[str] | None) -> tuple[str, ...]:
    """A user's own list."""
    if isinstance(answers, str):
        raise DeixisError("answers is a list of texts")
    texts = tuple(check_text(text, "answer") for text in answers or ())
    if texts and {match_key(text) for text in texts} == {NONE_OF_THESE}:
        raise DeixisError(f"give some answers besides {NONE_OF_THESE!r}")
    return texts


def checked_options(answers: Sequence[str], rationales: Sequence[str] | None) -> tuple[tuple[str, ...], ...]:
    if isinstance(answers, str) or isinstance(rationales, str):
        raise DeixisError("answers and rationales are lists of texts")
    return check_choices(list(answers), "answer"), check_choices(list(rationales), "rationale") if rationales else ()


def answers_given(example: Example, every_answer: bool) -> Sequence[int]:
    """Rationales are sought for the right answer or, as a submission needs, for each answer in turn."""
    if not example.rationales:
        return ()
    return range(len(example.choices)) if every_answer or example.label is None else [example.label]


def on_other_pictures(pictures: Sequence[str]) -> np.ndarray:
    """For each example, one about another picture: the next in a random cycle of them."""
    _, firsts, numbers = np.unique(np.array(pictures), return_index=True, return_inverse=True)
    if len(firsts) < 2:
        raise DeixisError("all these questions are about one picture, so the pictures cannot be shuffled")
    cycle = np.random.default_rng(0).permutation(np.argsort(firsts))
    following = np.empty(len(cycle), int)
    following[cycle] = np.roll(cycle, -1)
    return firsts[following[numbers]]
