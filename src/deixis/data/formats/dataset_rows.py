"""Rows as Hugging Face data sets shape them, made into the rows of a table. Parquet and Python's rows share this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from deixis.data.example import Example
from deixis.data.formats.llava import turns_of
from deixis.data.formats.references import attach_embedded
from deixis.data.reading import Reading
from deixis.data.records import Record
from deixis.data.table import column_name, read_table
from deixis.types import DeixisError


def read_rows(
    records: Iterable[Record], path: Path, reading: Reading, picture_column: str | None, features: Mapping[str, Any]
) -> tuple[list[Example], Sequence[str]]:
    """`features` is the `datasets` library's account of the columns, where there is one."""
    classes = class_names(features)
    rows = [(number, _plain_row(row, classes)) for number, row in records]
    if not rows:
        return [], []
    headings = {column_name(heading) for heading in rows[0][1]}
    columns = {"image": picture_column} if picture_column else {}
    if "conversations" in headings and "question" not in headings:
        rows = turns_of(rows, path, picture_column or "image")
    elif picture_column and "id" not in headings and _are_distinct(rows, "question_id"):
        columns["id"] = "question_id"  # so that a results file made for the original data set scores here too
    if "label" in classes and not _has_answers_or_options(headings, reading):
        columns["answer"] = "label"
    examples, ignored = read_table(rows, path, replace(reading, columns=columns | dict(reading.columns)))
    if reading.images and all(example.embedded for example in examples):
        raise DeixisError(f"{path}: holds its own pictures, so --images has no effect")
    return attach_embedded(examples), ignored


def _are_distinct(rows: Sequence[Record], column: str) -> bool:
    values = {row[column] for _, row in rows if isinstance(row.get(column), int | str)}
    return len(values) == len(rows)


def _has_answers_or_options(headings: set[str], reading: Reading) -> bool:
    names = headings | set(reading.columns)
    return {"a", "b"} <= names or any(
        name.startswith(("answer", "choice", "option", "conversations")) for name in names
    )


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each column that stores classes as numbers, their names."""
    return {column: _class_names(feature) for column, feature in features.items() if _class_names(feature)}


def _class_names(feature: Any) -> list[str]:
    """Those of a ClassLabel, or of a list of them."""
    if isinstance(feature, list):
        return _class_names(feature[0]) if feature else []
    if not isinstance(feature, dict):
        return []
    return feature.get("names", []) if feature.get("_type") == "ClassLabel" else _class_names(feature.get("feature"))


def _plain_row(record: Mapping[str, Any], classes: Mapping[str, list[str]]) -> dict[str, Any]:
    row = dict(record)
    for column in classes.keys() & row.keys():
        row[column] = _named(row[column], classes[column])
    if "answers" in row:
        row["answers"] = _answer_texts(row["answers"])
    if "correct_choice_idx" in row and "label" not in row:
        row["label"] = row.pop("correct_choice_idx")
        row.pop("rationales", None)  # A-OKVQA's are all right, so they are no choices
    return row


def _named(value: Any, names: list[str]) -> Any:
    """Test splits hide their classes as -1."""
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    return names[value] if isinstance(value, int) and 0 <= value < len(names) else None


def _answer_texts(answers: Any) -> Any:
    """VQA's answers are records, which Arrow stores as a list of records or as a record of lists."""
    if isinstance(answers, dict):
        return answers.get("answer", answers)
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        return answers
    return [answer.get("answer", answer) if isinstance(answer, dict) else answer for answer in answers]
