"""Scoring a predictions file, whether Deixis or another program wrote it."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Source
from deixis.data.records import Record, parse_json
from deixis.data.table import cell_text, column_name
from deixis.data.table_files import sheet_records
from deixis.scoring.alignment import align, first_few
from deixis.scoring.metrics import Outcome, Pick, choice_outcome, open_outcome, require_references
from deixis.scoring.rules import option_named
from deixis.scoring.submissions import ANSWER_COLUMNS, BY_ANSWER, RATIONALE_COLUMNS
from deixis.types import DeixisError

Row = dict[str, Any]
LETTER = re.compile(r"\(?([A-Z])(?:[.):](.*))?")  # B, (B) or B. dog


def score_file(questions: Questions, path: Path) -> dict[str, Any]:
    return read_outcome(questions, path).scores


def read_outcome(questions: Questions, path: Path, only: Sequence[Example] | None = None) -> Outcome:
    """With `only`, just those of the questions are scored, and the file need not answer the rest."""
    examples = questions.examples if only is None else only
    require_references(examples)
    rows = align(questions, examples, _read_rows(path, questions), path)
    _refuse_unanswered(rows, path)
    in_json = Source(path).is_json
    predictions: list[Any] = []
    for example, (number, row) in zip(examples, rows, strict=True):
        try:
            predictions.append(_pick(row, example, in_json) if example.choices else cell_text(_answer(row, example)))
        except KeyError as error:
            raise DeixisError(f"{path}, row {number}: {error} is missing") from error
        except (DeixisError, TypeError, ValueError) as error:
            raise DeixisError(f"{path}, row {number}: {error}") from error
    outcome = choice_outcome if questions.has_choices else open_outcome
    return outcome(examples, predictions, _confidences(rows))


def _read_rows(path: Path, questions: Questions) -> list[Record]:
    records = list(sheet_records(path))
    if not records:
        raise DeixisError(f"{path}: holds no predictions")
    for number, row in records:
        if not isinstance(row, dict):
            raise DeixisError(f"{path}, row {number}: expected an object with 'id' and 'answer'")
    if len(records) == 1 and any(str(example.id) in records[0][1] for example in questions.examples):
        records = _unpack_by_id(records[0][1], questions)
    return [(number, {column_name(heading): value for heading, value in row.items()}) for number, row in records]


def _unpack_by_id(entries: Row, questions: Questions) -> list[Record]:
    """A-OKVQA's files are one object, keyed by id. An option is given by its text."""
    setting = "multiple_choice" if questions.has_choices else "direct_answer"
    rows = ({"id": key} | (entry if isinstance(entry, dict) else {setting: entry}) for key, entry in entries.items())
    return list(enumerate(rows, 1))


def _refuse_unanswered(rows: list[Record], path: Path) -> None:
    """Leaving them out would flatter the model, and counting them wrong would blame it for a missing picture."""
    failed = [(number, row) for number, row in rows if row.get("error") and row.get("answer") in (None, "")]
    if failed:
        numbers = list(dict.fromkeys(str(number) for number, _ in failed))
        raise DeixisError(
            f"{path}: an error took the place of the answer in row {first_few(numbers)} ({failed[0][1]['error']}). "
            "Mend that and predict again, or take those questions out of both files."
        )


def _confidences(rows: list[Record]) -> list[float]:
    """Each row's, or none at all: scores do not depend on them."""
    try:
        stated = [float(cell_text(row["confidence"]).replace(",", ".")) for _, row in rows]
    except (KeyError, ValueError, DeixisError):
        return []
    return stated if all(0 <= confidence <= 1 for confidence in stated) else []


def _answer(row: Row, example: Example) -> Any:
    """Other programs keep the right answer under `answer`, beside their own `prediction`."""
    from_deixis = "answer" in row and "unsure" in row
    others = ("prediction", "multiple_choice" if example.choices else "direct_answer")
    for column in ("answer",) if from_deixis else (*others, "answer", "text"):
        if column in row:
            return row[column]
    raise KeyError("answer")


def _pick(row: Row, example: Example, in_json: bool) -> Pick:
    if "annot_id" in row and "answer" not in row:
        return _leaderboard_pick(row, example)
    answer = _option(_answer(row, example), example.choices, "answer", in_json and "multiple_choice" not in row)
    if not example.rationales:
        return Pick(answer, (), {})
    if row.get(BY_ANSWER):
        groups = parse_json(row[BY_ANSWER], BY_ANSWER) if isinstance(row[BY_ANSWER], str) else row[BY_ANSWER]
        return Pick(answer, (), _by_answer(groups, example))
    if row.get("rationale") in (None, ""):
        return Pick(answer, (), {})
    chosen = _option(row["rationale"], example.rationales, "rationale", in_json)
    certain = [float(index == chosen) for index in range(len(example.rationales))]
    return Pick(answer, (), dict.fromkeys(range(len(example.choices)), certain))


def _leaderboard_pick(row: Row, example: Example) -> Pick:
    answers = _probabilities([row[name] for name in ANSWER_COLUMNS], len(example.choices))
    groups = [[row.get(name, "") for name in group] for group in RATIONALE_COLUMNS]
    given = example.rationales and any(cell != "" for group in groups for cell in group)
    return Pick(int(np.argmax(answers)), answers, _by_answer(groups, example) if given else {})


def _by_answer(groups: Sequence[Sequence[Any]], example: Example) -> dict[int, Sequence[float]]:
    if len(groups) != len(example.choices):
        raise DeixisError(f"rationales are given for {len(groups)} answers, but there are {len(example.choices)}")
    return {answer: _probabilities(group, len(example.rationales)) for answer, group in enumerate(groups)}


def _probabilities(cells: Sequence[Any], options: int) -> list[float]:
    if len(cells) != options:
        raise DeixisError(f"{len(cells)} probabilities for {options} options")
    numbers = [float(cell) for cell in cells]
    if not all(map(math.isfinite, numbers)):
        raise DeixisError("a probability is not a finite number")
    return numbers


def _option(value: Any, options: Sequence[str], name: str, in_json: bool) -> int:
    """JSON gives an option's index and a sheet its text. Mixing the two would go wrong where options are numbers."""
    text = cell_text(value)
    indexed = in_json or not isinstance(value, str)
    named = option_named(text, options)
    indices = [str(index) for index in range(len(options))]
    if indexed and text in indices:
        if isinstance(value, str) and named not in (None, int(text)):
            raise DeixisError(f"{name} {text!r} is one option's text and another's number; give the number, unquoted")
        return int(text)
    if named is None:
        named = _lettered(text, options)
    if named is None or not isinstance(value, str):
        wanted = f"an option's number, from 0 to {len(options) - 1}" if indexed else f"one of: {' | '.join(options)}"
        raise DeixisError(f"{name} is {value!r}; it must be {wanted}")
    return named


def _lettered(text: str, options: Sequence[str]) -> int | None:
    """The option that a letter names, unless the words after the letter are not that option's."""
    match = LETTER.fullmatch(text)
    if not match or match[1] not in ascii_uppercase[: len(options)]:
        return None
    index = ascii_uppercase.index(match[1])
    return index if not match[2] or option_named(match[2], options) == index else None
