"""The files that evaluation servers take, for the formats that have a server."""

import csv
import io
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from deixis.data.example import Example, Questions
from deixis.data.sheets import guarded
from deixis.progress import note
from deixis.types import DeixisError

Prediction = dict[str, Any]  # the keys of `ask` or `choose`
Pairs = list[tuple[Example, Prediction]]

FOUR = range(4)
ANSWER_COLUMNS = [f"answer_{answer}" for answer in FOUR]
RATIONALE_COLUMNS = [[f"rationale_conditioned_on_a{answer}_{rationale}" for rationale in FOUR] for answer in FOUR]
BY_ANSWER = "rationale_probabilities_by_answer"
VQA_TEST_QUESTIONS = 447_793


@dataclass(frozen=True)
class Submission:
    suffix: str
    to_text: Callable[[Pairs], str]
    check: Callable[[Questions], None] = lambda questions: None  # before any work: refuse what the server would
    needs_rationales: bool = False  # then each prediction needs BY_ANSWER

    def write(self, file: BinaryIO, questions: Questions, predictions: Sequence[Prediction]) -> None:
        """`predictions` has one for each example, in order."""
        pairs = list(zip(questions.examples, predictions, strict=True))
        for example, prediction in pairs:
            if prediction.get("answer") is None:
                cause = prediction.get("error") or "it has no answer"
                raise DeixisError(f"{example.where}: {cause}; the server needs an answer to every question")
        file.write(self.to_text(pairs).encode())


def _json_array(id_key: str, answer_key: str) -> Callable[[Pairs], str]:
    return lambda pairs: json.dumps([{id_key: example.id, answer_key: row["answer"]} for example, row in pairs])


def _aokvqa_leaderboard(pairs: Pairs) -> str:
    def entry(example: Example, answer: Any) -> dict[str, str]:
        return {"multiple_choice": example.choices[answer]} if example.choices else {"direct_answer": answer}

    return json.dumps({example.id: entry(example, row["answer"]) for example, row in pairs})


def _check_vqa(questions: Questions) -> None:
    from_coco = questions.examples[0].image.endswith(".jpg")  # the abstract scenes have a server of their own
    if from_coco and questions.official_split.startswith("test") and len(questions.examples) != VQA_TEST_QUESTIONS:
        note(f"The VQA v2 server needs answers to all {VQA_TEST_QUESTIONS:,} test2015 questions, even for test-dev.")


def _check_vcr(questions: Questions) -> None:
    for example in questions.examples:
        if len(example.choices) != 4 or len(example.rationales) not in (0, 4):
            raise DeixisError(f"{example.where}: the VCR leaderboard's file needs four answers and four rationales")


def _vcr_leaderboard(pairs: Pairs) -> str:
    """Where the data has no rationales, their cells stay empty."""
    header = ["annot_id", *ANSWER_COLUMNS, *(name for group in RATIONALE_COLUMNS for name in group)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    for example, row in pairs:
        if example.rationales and not row.get(BY_ANSWER):
            raise DeixisError(f"{example.where}: the leaderboard's file needs rationales, and the model chose none")
        numbers = list(row.get("answer_probabilities") or ())
        for group in row[BY_ANSWER] if example.rationales else ():
            numbers += group
        if len(numbers) != (20 if example.rationales else 4) or not all(map(math.isfinite, numbers)):
            raise DeixisError(f"{example.where}: the model gave no usable probabilities")
        cells = [guarded(str(example.id)), *numbers]
        writer.writerow(cells + [""] * (len(header) - len(cells)))
    return text.getvalue()


SUBMISSIONS = {
    "vqa": Submission(".json", _json_array("question_id", "answer"), _check_vqa),
    "textvqa": Submission(".json", _json_array("question_id", "answer")),
    "gqa": Submission(".json", _json_array("questionId", "prediction")),
    "vizwiz": Submission(".json", _json_array("image", "answer")),
    "aokvqa": Submission(".json", _aokvqa_leaderboard),
    "vcr": Submission(".csv", _vcr_leaderboard, _check_vcr, needs_rationales=True),
}


def submission_for(questions: Questions) -> Submission | None:
    submission = SUBMISSIONS.get(questions.format)
    if submission and not any(example.rationales for example in questions.examples):
        return replace(submission, needs_rationales=False)
    return submission
