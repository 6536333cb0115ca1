"""Scores of a set of predictions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import numpy as np

from deixis.data.example import Example
from deixis.data.formats.vlmevalkit import ROTATION_STEP
from deixis.scoring.answers import answer_type
from deixis.scoring.intervals import interval_by_picture
from deixis.scoring.rules import MATCH, VQA, example_score, rule_of
from deixis.types import DeixisError

CHOICE_RULE = "multiple choice; QA->R is given the right answer"
CIRCULAR_RULE = "multiple choice; circular is MMBench's CircularEval: right in every rotation of the options"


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
    confidences: list[float]  # empty where a predictions file gives none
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
    return [example_score(example, answer) for example, answer in zip(examples, answers, strict=True)]


def grouped(names: Iterable[str], scores: Iterable[float]) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for name, score in zip(names, scores, strict=True):
        groups[name].append(score)
    return dict(sorted(groups.items()))


def question_type(example: Example) -> str:
    """The data's own, else the opening words."""
    return example.question_type or " ".join(example.question.casefold().split()[:2])


def open_outcome(examples: Sequence[Example], answers: Sequence[str], confidences: Sequence[float] = ()) -> Outcome:
    earned = open_scores(examples, answers)
    return Outcome(_open_summary(examples, answers, earned), list(answers), list(confidences), {"accuracy": earned})


def score_open(examples: Sequence[Example], answers: Sequence[str]) -> dict[str, Any]:
    return open_outcome(examples, answers).scores


def _open_summary(examples: Sequence[Example], answers: Sequence[str], earned: Sequence[float]) -> dict[str, Any]:
    kept = [index for index, example in enumerate(examples) if example.counted]
    if not kept:
        raise DeixisError(f"{examples[0].source}: its published rule leaves out every one of these questions")
    counted, scores = [examples[index] for index in kept], [earned[index] for index in kept]
    rules = list(dict.fromkeys(map(rule_of, counted)))
    mixed_table = set(rules) == {VQA, MATCH}
    result = {
        "questions": len(counted),
        "rule": f"{VQA.title} with ten answers; else {MATCH.title}"
        if mixed_table
        else "; ".join(r.title for r in rules),
        "accuracy": percent(scores),
        "interval": list(interval_by_picture(scores, [example.image for example in counted])),
        "by_answer_type": _percent_by(map(answer_type, counted), scores),
    }
    if all(example.question_type for example in counted):
        result["by_question_type"] = _percent_by(map(question_type, counted), scores)
    if len(counted) < len(examples):
        result["not_counted"] = len(examples) - len(counted)
    if len(rules) == 1 and rules[0].further_scores:
        result |= rules[0].further_scores(counted, [answers[index] for index in kept])
    return result


def _percent_by(names: Iterable[str], scores: Iterable[float]) -> dict[str, float]:
    return {name: percent(group) for name, group in grouped(names, scores).items()}


def choice_outcome(examples: Sequence[Example], picks: Sequence[Pick], confidences: Sequence[float] = ()) -> Outcome:
    parts = choice_scores(examples, picks)
    scores = {
        "questions": len(examples),
        "rule": CHOICE_RULE,
        **{name: percent(values) if values else None for name, values in parts.items()},
        "interval": list(interval_by_picture(parts["q_a"], [example.image for example in examples])),
    }
    if examples[0].rule == "circular":
        scores |= {"rule": CIRCULAR_RULE, "circular": _circular(examples, parts["q_a"])}
    texts = [example.choices[pick.answer] for example, pick in zip(examples, picks, strict=True)]
    if not confidences and all(len(pick.answer_probabilities) for pick in picks):
        confidences = [max(pick.answer_probabilities) for pick in picks]
    return Outcome(scores, texts, list(confidences), parts)


def _circular(examples: Sequence[Example], earned: Sequence[float]) -> float:
    """MMBench asks a question once for each rotation of its options, and it counts only if always right."""
    originals = (str(int(example.id) % ROTATION_STEP) for example in examples)
    return percent([min(rotations) for rotations in grouped(originals, earned).values()])


def score_choices(examples: Sequence[Example], picks: Sequence[Pick]) -> dict[str, Any]:
    """The interval is Q->A's."""
    return choice_outcome(examples, picks).scores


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
