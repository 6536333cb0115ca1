"""What a model gives for one question."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from deixis.data.example import Example
from deixis.scoring.metrics import Outcome, Pick, choice_outcome, open_outcome
from deixis.tasks.traces import AnswerTrace, ChoiceTrace
from deixis.types import DeixisError, Scene

if TYPE_CHECKING:
    from deixis.explain.explanation import Explanation

Unsure = Literal["unfamiliar picture", "unfamiliar question", "not in the picture", "low confidence"]
MIN_CONFIDENCE = 0.5  # below it, an answer is more likely wrong than right
MOST_EVIDENCE, FAINTEST_EVIDENCE = 5, 0.02


class Candidate(NamedTuple):
    answer: str
    confidence: float | None


class Evidence(NamedTuple):
    """A region that an answer rests on. The box is left, top, right and bottom, in pixels."""

    name: str
    box: tuple[float, float, float, float]
    weight: float


class Fault(NamedTuple):
    """Why one question of many has no answer."""

    message: str


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    confidence: float | None  # None from a model that was never calibrated
    top: list[Candidate]
    unsure: Unsure | None = None
    evidence: list[Evidence] = field(default_factory=list)
    trace: AnswerTrace | None = field(default=None, repr=False, compare=False)

    def explain(self) -> "Explanation":
        """The figure for the pass that gave this answer. It shows in a notebook, and has `.save(path)`."""
        return _explanation(self.trace)

    def to_dict(self) -> dict[str, Any]:
        top = [candidate._asdict() for candidate in self.top]
        return {"question": self.question, "answer": self.answer, "top": top} | _trust_keys(self)


@dataclass(frozen=True)
class Choice:
    answer: int
    rationale: int | None
    answer_probabilities: list[float]
    rationale_probabilities: list[float] | None  # given the chosen answer
    confidence: float | None = None  # the answer's probability, lowered for an unfamiliar picture or question
    unsure: Unsure | None = None
    evidence: list[Evidence] = field(default_factory=list)
    rationales_by_answer: dict[int, list[float]] = field(default_factory=dict, repr=False)
    trace: ChoiceTrace | None = field(default=None, repr=False, compare=False)

    def explain(self) -> "Explanation":
        """The figure for the pass that made this choice. It shows in a notebook, and has `.save(path)`."""
        return _explanation(self.trace)

    def to_dict(self) -> dict[str, Any]:
        names = ("answer", "rationale", "answer_probabilities", "rationale_probabilities")
        return {name: getattr(self, name) for name in names} | _trust_keys(self)

    @property
    def pick(self) -> Pick:
        return Pick(self.answer, self.answer_probabilities, dict(self.rationales_by_answer))


Result = Answer | Choice


def choice_of(
    probabilities: list[float],
    rationales_by_answer: dict[int, list[float]],
    confidence: float | None,
    doubt: Unsure | None,
    minimum: float,
) -> Choice:
    chosen = int(np.argmax(probabilities))
    reasons = rationales_by_answer.get(chosen)
    return Choice(
        answer=chosen,
        rationale=None if reasons is None else int(np.argmax(reasons)),
        answer_probabilities=probabilities,
        rationale_probabilities=reasons,
        confidence=confidence,
        unsure=why_unsure(doubt, confidence, minimum),
        rationales_by_answer=rationales_by_answer,
    )


def why_unsure(doubt: Unsure | None, confidence: float | None, minimum: float) -> Unsure | None:
    return doubt or ("low confidence" if confidence is None or confidence < minimum else None)


def evidence_in(scene: Scene, weights: np.ndarray) -> list[Evidence]:
    """The strongest regions, from a weight for each."""
    strongest = np.argsort(-weights[: len(scene.labels)], kind="stable")[:MOST_EVIDENCE].tolist()
    kept = [region for rank, region in enumerate(strongest) if weights[region] >= FAINTEST_EVIDENCE or not rank]
    corners = (scene.boxes[kept] * np.tile(scene.size, 2)).astype(float).round(1).tolist()
    names = scene.names
    return [
        Evidence(names[region], tuple(box), round(float(weights[region]), 4))
        for region, box in zip(kept, corners, strict=True)
        if weights[region] > 0
    ]


def outcome_of(examples: Sequence[Example], results: Sequence[Result]) -> Outcome:
    confidences = [result.confidence for result in results if result.confidence is not None]
    if picks := picks_of(results):
        return choice_outcome(examples, picks, confidences)
    return open_outcome(examples, [str(result.answer) for result in results], confidences)


def picks_of(results: Sequence[Result]) -> list[Pick]:
    return [result.pick for result in results if isinstance(result, Choice)]


def _trust_keys(result: Result) -> dict[str, Any]:
    evidence = [region._asdict() | {"box": list(region.box)} for region in result.evidence]
    return {"confidence": result.confidence, "unsure": result.unsure, "evidence": evidence}


def _explanation(trace: AnswerTrace | ChoiceTrace | None) -> "Explanation":
    from deixis.explain.explanation import Explanation  # matplotlib is slow to import

    if trace is None:
        raise DeixisError("only Deixis's own models can draw why they answered")
    return Explanation([trace])
