"""Prediction files: the VQA server's JSON, the VCR leaderboard's CSV, and JSON Lines for tables."""

import csv
import io
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.data.example import Example
from deixis.data.questions import Questions
from deixis.data.records import Record, csv_records, is_json, json_records, read_text
from deixis.data.table import cell_text
from deixis.files import write_bytes
from deixis.scoring.metrics import Pick, require_references, score_choices, score_open
from deixis.types import DeixisError

FOUR = range(4)
ANSWER_COLUMNS = [f"answer_{answer}" for answer in FOUR]
RATIONALE_COLUMNS = [[f"rationale_conditioned_on_a{answer}_{rationale}" for rationale in FOUR] for answer in FOUR]
BY_ANSWER = "rationale_probabilities_by_answer"
FORMULA_MARKS = ("=", "+", "-", "@")


def check_submittable(questions: Questions) -> None:
    """Refuse, before any work, what would give a file that its server rejects."""
    if questions.format == "vcr":
        for example in questions.examples:
            if len(example.choices) != 4 or len(example.rationales) not in (0, 4):
                raise DeixisError(f"{example.where}: the VCR leaderboard's file needs four answers and four rationales")


def write_predictions(path: Path, questions: Questions, predictions: Sequence[dict[str, Any]]) -> None:
    """`predictions` has the keys of `ask` or `choose`, one for each example in order."""
    pairs = list(zip(questions.examples, predictions, strict=True))
    if questions.format == "vqa":
        text = json.dumps([{"question_id": example.id, "answer": row["answer"]} for example, row in pairs])
    elif questions.format == "vcr":
        text = _leaderboard(pairs)
    else:
        text = "".join(json.dumps({"id": example.id, **row}, allow_nan=False) + "\n" for example, row in pairs)
    write_bytes(path, text.encode())


def _leaderboard(pairs: list[tuple[Example, dict[str, Any]]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["annot_id", *ANSWER_COLUMNS, *np.ravel(RATIONALE_COLUMNS)])
    for example, row in pairs:
        rationales = row.get(BY_ANSWER) or np.full((4, 4), 0.25)  # even, where the data has no rationales
        numbers = [*row["answer_probabilities"], *np.ravel(rationales).tolist()]
        if len(numbers) != 20 or not all(map(math.isfinite, numbers)):
            raise DeixisError(f"{example.where}: the model gave no usable probabilities")
        writer.writerow([inert(str(example.id)), *numbers])
    return text.getvalue()


def inert(cell: str) -> str:
    """Text that a spreadsheet shows and does not run."""
    return "'" + cell if cell.startswith(FORMULA_MARKS) else cell


def score_file(questions: Questions, path: Path) -> dict[str, Any]:
    examples = questions.examples
    require_references(examples)
    text = read_text(path)
    if is_json(text):
        records = json_records(text, path)
    elif "annot_id" in text[:10_000]:
        records = csv_records(text, path, lambda cells: "annot_id" in cells)
    else:
        raise DeixisError(f"{path}: not predictions: expected JSON, JSON Lines or the VCR leaderboard's CSV")
    predictions = []
    for example, (number, row) in zip(examples, _align(examples, records, path), strict=True):
        try:
            predictions.append(_pick(row, example) if questions.has_choices else _answer(row))
        except KeyError as error:
            raise DeixisError(f"{path}, row {number}: {error} is missing") from error
        except (DeixisError, TypeError, ValueError) as error:
            raise DeixisError(f"{path}, row {number}: {error}") from error
    return (score_choices if questions.has_choices else score_open)(examples, predictions)  # type: ignore[arg-type]


def _align(examples: Sequence[Example], records: Iterable[Record], path: Path) -> list[Record]:
    """The record of each example, if the ids are exactly the data's."""
    by_id: dict[str, Record] = {}
    counts: Counter[str] = Counter()
    for number, row in records:
        ids = [row[key] for key in ("id", "question_id", "annot_id") if key in row] if isinstance(row, dict) else []
        if not ids or isinstance(ids[0], list | dict):
            raise DeixisError(f"{path}, row {number}: no 'id', 'question_id' or 'annot_id'")
        name = inert(cell_text(ids[0]))
        by_id[name] = number, row
        counts[name] += 1
    expected = {inert(str(example.id)): None for example in examples}
    faults = {
        "missing": [name for name in expected if name not in by_id],
        "extra": [name for name in by_id if name not in expected],
        "repeated": [name for name, count in counts.items() if count > 1],
    }
    listed = [
        f"{len(ids)} {kind} ({', '.join(ids[:5])}{', ...' * (len(ids) > 5)})" for kind, ids in faults.items() if ids
    ]
    if listed:
        raise DeixisError(f"{path}: its ids are not the data's: {'; '.join(listed)}")
    return [by_id[inert(str(example.id))] for example in examples]


def _answer(row: dict[str, Any]) -> str:
    return cell_text(row["answer"])


def _pick(row: dict[str, Any], example: Example) -> Pick:
    if "annot_id" in row and "answer" not in row:
        answers, *rationales = ([float(row[name]) for name in group] for group in (ANSWER_COLUMNS, *RATIONALE_COLUMNS))
        if not np.isfinite([answers, *rationales]).all():
            raise DeixisError("a probability is not a finite number")
        return Pick(int(np.argmax(answers)), answers, dict(enumerate(rationales)))
    answer = _index(row["answer"], len(example.choices), "answer")
    if row.get(BY_ANSWER):
        return Pick(answer, (), dict(enumerate(row[BY_ANSWER])))
    if row.get("rationale") is None or not example.rationales:
        return Pick(answer, (), {})
    chosen = np.eye(len(example.rationales))[_index(row["rationale"], len(example.rationales), "rationale")].tolist()
    return Pick(answer, (), dict.fromkeys(range(len(example.choices)), chosen))


def _index(value: Any, options: int, name: str) -> int:
    if cell_text(value) not in map(str, range(options)):
        raise DeixisError(f"{name} is {value!r}; it must be an option's number, from 0 to {options - 1}")
    return int(cell_text(value))
