"""The table format: users' own questions, one a row."""

import functools
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from deixis.data.boxes import read_boxes
from deixis.data.example import Example
from deixis.data.limits import check_choices, check_text
from deixis.data.reading import Reading
from deixis.data.records import Record, parse_json
from deixis.types import DeixisError

LISTS = {"answer": "answers", "answers": "answers", "choice": "choices", "choices": "choices"}
LISTS |= {"rationale": "rationales", "rationales": "rationales"}
COLUMNS = {"id", "image", "question", "answer", "label", "rationale_label", "boxes", "split"}
COLUMNS |= {"answer_type", "question_type", *LISTS.values()}
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
# Labels with no 0 among them could be chance below this many rows.
ROWS_TO_SUSPECT_LABELS = 20


@functools.lru_cache(1024)
def column_name(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def is_header(cells: list[str]) -> bool:
    return {"image", "question"} <= set(map(column_name, cells))


def cell_text(value: Any) -> str:
    """A single value as text: JSON's 2.0 is "2", and its true is "true"."""
    if isinstance(value, list | dict):
        raise DeixisError(f"expected text or a number, not {json.dumps(value)[:40]}")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)


def read_table(records: Iterable[Record], path: Path, reading: Reading) -> tuple[list[Example], list[str]]:
    """The examples, and the names of the columns that were not used."""
    examples: list[Example] = []
    columns: dict[str, None] = {}
    group_by = reading.group_by and column_name(reading.group_by)
    locate = functools.cache(lambda name: _locate(name, reading.images or path.parent))
    for number, record in records:
        try:
            if not (row := _tidy(record)):
                continue
            columns |= dict.fromkeys(row)
            examples.append(_example(row, len(examples), path, number, locate, group_by))
        except DeixisError as error:
            raise DeixisError(f"{path}, row {number}: {error}") from error
    _check_counted_from_zero([(e.label, len(e.choices)) for e in examples if e.label is not None], path, "label")
    labels = [(e.rationale_label, len(e.rationales)) for e in examples if e.rationale_label is not None]
    _check_counted_from_zero(labels, path, "rationale_label")
    return examples, [name for name in columns if name not in COLUMNS and name != group_by]


def _tidy(record: Any) -> dict[str, Any]:
    """Plain column names, no empty cells, and numbered columns gathered into lists."""
    if not isinstance(record, dict):
        raise DeixisError("expected an object with 'image' and 'question'")
    row: dict[str, Any] = {}
    numbered: dict[str, dict[int, Any]] = {}
    for heading, value in record.items():
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        name = column_name(heading)
        if name[-1:].isdigit() and (match := re.fullmatch(r"([a-z]+)_?(\d+)", name)) and match[1] in LISTS:
            numbered.setdefault(LISTS[match[1]], {})[int(match[2])] = value
        elif name in row:
            raise DeixisError(f"two columns are named {name!r}")
        else:
            row[name] = value
    for name, cells in numbered.items():
        if name in row:
            raise DeixisError(f"{name!r} is given both as one column and as numbered columns")
        if name != "answers" and (min(cells) > 1 or max(cells) - min(cells) >= len(cells)):
            raise DeixisError(f"an empty cell among the {name} leaves it unclear which one the label means")
        row[name] = [cells[number] for number in sorted(cells)]
    return row


def _example(row: dict[str, Any], index: int, path: Path, number: int, locate: Any, group_by: str | None) -> Example:
    for required in ("image", "question", *filter(None, [group_by])):
        if required not in row:
            raise DeixisError(f"{required!r} is missing or empty")
    answers = [text for text in _texts(row, "answers") if text] or [cell_text(row.get("answer"))]
    choices, rationales = (
        check_choices(texts, name[:-1]) if (texts := _texts(row, name)) else () for name in ("choices", "rationales")
    )
    if rationales and not choices:
        raise DeixisError("there are rationales but no choices")
    identifier = row.get("id", index)
    return Example(
        id=identifier if type(identifier) is int else _name(identifier),
        image=locate(cell_text(row["image"])),
        question=check_text(cell_text(row["question"]), "question"),
        source=str(path),
        row=number,
        answers=tuple(_check_answer(text) for text in answers if text),
        answer_type=cell_text(row.get("answer_type")) or None,
        question_type=cell_text(row.get("question_type")) or None,
        choices=choices,
        label=_label(row, "label", len(choices)) if choices else None,
        rationales=rationales,
        rationale_label=_label(row, "rationale_label", len(rationales)) if rationales else None,
        boxes=read_boxes(_list(row, "boxes")) if "boxes" in row else None,
        split=_split(cell_text(row["split"])) if "split" in row else None,
        group=" ".join(_name(row[group_by]).casefold().split()) if group_by else None,
    )


def _name(value: Any) -> str:
    """An id or a group. A spreadsheet may write 12 as 12.0."""
    return re.sub(r"^([0-9]+)\.0$", r"\1", cell_text(value))


def _check_answer(text: str) -> str:
    check_text(text, "answer")
    return text  # with its own spacing, which the official VQA rule can see


def _list(row: dict[str, Any], name: str) -> list[Any]:
    value = row.get(name, [])
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = parse_json(value, repr(name))
    if not isinstance(value, list):
        raise DeixisError(f"{name!r} must be a JSON list" + f", or numbered columns: {name[:-1]}_1" * (name != "boxes"))
    return value


def _texts(row: dict[str, Any], name: str) -> list[str]:
    return [cell_text(value) for value in _list(row, name)]


def _label(row: dict[str, Any], name: str, options: int) -> int | None:
    if name not in row:
        return None
    text = cell_text(row[name])
    if not (match := re.fullmatch(r"(\d{1,9})([.,]0*)?", text)):
        raise DeixisError(f"{name} is {text!r}; it must be the right option's number, counted from 0")
    if int(match[1]) >= options:
        raise DeixisError(f"{name} is {text} but there are {options} options; labels count from 0, not from 1")
    return int(match[1])


def _check_counted_from_zero(labels: list[tuple[int, int]], path: Path, name: str) -> None:
    """Labels counted from 1 that never name the last option are all in range, and all wrong."""
    if len(labels) >= ROWS_TO_SUSPECT_LABELS and all(label for label, _ in labels):
        raise DeixisError(
            f"{path}: no {name} in {len(labels)} rows is 0, so they look counted from 1. "
            "Count from 0; if they do, put the right option first in some row."
        )


def _split(text: str) -> str:
    if text.casefold() not in SPLITS:
        raise DeixisError(f"split is {text!r}; it must be train, val or test")
    return SPLITS[text.casefold()]


def _locate(name: str, folder: Path) -> str:
    return os.path.abspath(folder / os.path.expanduser(name.strip('"').replace("\\", "/")))
