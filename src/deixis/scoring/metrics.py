"""Scores of a set of predictions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import numpy as np

from deixis.data.example import Example
from deixis.scoring.answers import VQA_PANEL, answer_score, answer_type, consensus, match_key
from deixis.types import DeixisError

OFFICIAL_RULE = "official VQA accuracy (2021)"
MATCH_RULE = "match, ignoring case, spacing and number spelling"
CHOICE_RULE = "multiple choice; QA->R is given the right answer"


@dataclass(frozen=True)
class Pick:
    """A multiple-choice prediction. `rationales[i]` holds the probabilities given answer i."""

    answer: int
    answer_probabilities: Sequence[float]
    rationales: dict[int, Sequence[float]]

    def rationale(self, given: int) -> int | None:
        return int(np.argmax(self.rationales[given])) if given in self.rationales else None


@dataclass(frozen=True)
class Outcome:
    """How a model did, overall and question by question."""

    scores: dict[str, Any]
    predicted: list[str]
    confidences: list[float]
    parts: dict[str, list[float]]  # from 0 to 1, for "accuracy" or for each subtask

    @property
    def earned(self) -> list[float]:
        """What each question's answer scored."""
        return next(iter(self.parts.values()))


def percent(scores: Sequence[float]) -> float:
    """Halves round up, as in the official scorer's Python 2."""
    return float(Decimal(100 * math.fsum(scores) / len(scores)).quantize(Decimal("0.01"), ROUND_HALF_UP))


def require_references(examples: Iterable[Example]) -> None:
    for example in examples:
        if example.choices and example.label is None:
            raise DeixisError(f"{example.where}: no 'label' says which choice is right")
        if example.rationales and example.rationale_label is None:
            raise DeixisError(f"{example.where}: no 'rationale_label' says which rationale is right")
        if not example.choices and not example.answers:
            raise DeixisError(f"{example.where}: no 'answer' (for official VQA files, give --annotations)")


def open_scores(examples: Sequence[Example], answers: Sequence[str]) -> list[float]:
    return [answer_score(answer, example.answers) for example, answer in zip(examples, answers, strict=True)]


def grouped(names: Iterable[str], scores: Iterable[float]) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for name, score in zip(names, scores, strict=True):
        groups[name].append(score)
    return dict(sorted(groups.items()))


def question_type(example: Example) -> str:
    """The data's own, else the opening words."""
    return example.question_type or " ".join(example.question.casefold().split()[:2])


def score_open(examples: Sequence[Example], answers: Sequence[str]) -> dict[str, Any]:
    scores = open_scores(examples, answers)
    panels = {len(example.answers) == VQA_PANEL for example in examples}
    rules = {True: OFFICIAL_RULE, False: MATCH_RULE}
    result = {
        "questions": len(examples),
        "rule": rules[panels.pop()] if len(panels) == 1 else f"{OFFICIAL_RULE} with ten answers; else {MATCH_RULE}",
        "accuracy": percent(scores),
        "by_answer_type": {name: percent(group) for name, group in grouped(map(answer_type, examples), scores).items()},
    }
    if all(example.question_type for example in examples):
        by_type = grouped(map(question_type, examples), scores)
        result["by_question_type"] = {name: percent(group) for name, group in by_type.items()}
    return result


def choice_scores(examples: Sequence[Example], picks: Sequence[Pick]) -> dict[str, list[float]]:
    """Per question, for each subtask. QA->R and Q->AR cover the questions that have rationales."""
    scores: dict[str, list[float]] = {"q_a": [], "qa_r": [], "q_ar": []}
    with_rationales = any(pick.rationales for pick in picks)
    for example, pick in zip(examples, picks, strict=True):
        assert example.label is not None
        scores["q_a"].append(float(pick.answer == example.label))
        if example.rationales and with_rationales:
            scores["qa_r"].append(float(pick.rationale(example.label) == example.rationale_label))
            scores["q_ar"].append(scores["q_a"][-1] * scores["qa_r"][-1])
    return scores


def score_choices(examples: Sequence[Example], picks: Sequence[Pick]) -> dict[str, Any]:
    scores = {name: percent(values) if values else None for name, values in choice_scores(examples, picks).items()}
    return {"questions": len(examples), "rule": CHOICE_RULE, **scores}


def blind_guesses(train: Sequence[Example], examples: Sequence[Example]) -> list[Any]:
    """What training's statistics answer without the picture: an answer, or a choice's index, for each example.

    Open questions get the commonest answer of the longest opening that training saw often enough.
    Choices get the option that was most often right where it was offered.
    """
    if examples[0].choices:
        record = grouped(
            (match_key(choice) for example in train for choice in example.choices),
            (float(index == example.label) for example in train for index in range(len(example.choices))),
        )
        merit = {choice: (sum(wins) + 0.25) / (len(wins) + 1) for choice, wins in record.items()}
        return [int(np.argmax([merit.get(match_key(choice), 0.25) for choice in e.choices])) for e in examples]
    wanted = {opening for example in examples for opening in _openings(example)}
    counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for example in train:
        for opening in wanted.intersection(_openings(example)):
            counts[opening][consensus(example.answers)] += 1
    best = {
        opening: max(answers, key=answers.__getitem__)
        for opening, answers in counts.items()
        if sum(answers.values()) >= 5 or not opening
    }
    return [next(best[opening] for opening in _openings(example) if opening in best) for example in examples]


def _openings(example: Example) -> list[str]:
    words = example.question.casefold().split()
    return [" ".join(words[:length]) for length in (len(words), 3, 2, 1, 0)]
