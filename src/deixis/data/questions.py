"""Reading questions from any source. A file's format is recognised by what is in it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from deixis.data.example import Example, Questions
from deixis.data.formats import FORMATS
from deixis.data.formats.format import TABLE_OPTIONS, Source
from deixis.data.formats.python_rows import read_python_rows
from deixis.data.reading import Reading
from deixis.types import DeixisError

__all__ = ["DataSource", "FilePath", "Questions", "is_rows", "read_questions"]

FilePath = str | os.PathLike[str]
DataSource = FilePath | Iterable[Any]  # also a DataFrame or a datasets.Dataset, which need not be installed
FLAGS = {
    "images": "--images",
    "annotations": "--annotations",
    "group_by": "--group-by",
    "columns": "--column",
    "questions": "-q",
}


def read_questions(
    source: DataSource,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
    group_by: str | None = None,
    with_boxes: bool = True,
    *,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
) -> Questions:
    """Read a file, a folder, "hf:OWNER/NAME[:SPLIT]", or rows held in Python. `Reading` explains the options."""
    reading = Reading(
        images=Path(images) if images else None,
        annotations=Path(annotations) if annotations else None,
        group_by=group_by,
        columns=columns or {},
        questions=(questions,) if isinstance(questions, str) else tuple(questions),
        with_boxes=with_boxes,
    )
    if reading.images and not reading.images.is_dir():
        raise DeixisError(f"{reading.images}: no such folder of images")
    found = _read(source, reading)
    _check_examples(found)
    return found


def is_rows(source: object) -> bool:
    """Whether this holds questions itself, and is neither a path nor a list of sources."""
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Mapping)
    return not isinstance(source, str | os.PathLike)


def _read(source: DataSource, reading: Reading) -> Questions:
    if isinstance(source, str | os.PathLike):
        return _read_path(Path(source), reading)
    _refuse_idle_options(reading, TABLE_OPTIONS, "these questions are a table")
    return read_python_rows(source, reading)


def _read_path(path: Path, reading: Reading) -> Questions:
    source = Source(path, reading)
    for candidate in FORMATS:
        if candidate.recognises(source):
            _refuse_idle_options(reading, candidate.options, f"{path}: is read in the format {candidate.name!r}")
            return candidate.read(path, reading)
    if reading.questions:
        raise DeixisError(f"{path}: holds no pictures")
    raise DeixisError(f"{path}: is a folder; say what to ask of its pictures with -q, or name a questions file")


def _refuse_idle_options(reading: Reading, effective: Sequence[str], subject: str) -> None:
    for option, flag in FLAGS.items():
        if getattr(reading, option) and option not in effective:
            raise DeixisError(f"{subject}, where {flag} has no effect")


def _check_examples(questions: Questions) -> None:
    if not questions.examples:
        raise DeixisError(f"{questions.path}: holds no questions")
    first_with_id: dict[str, Example] = {}
    for example in questions.examples:
        first = first_with_id.setdefault(str(example.id), example)
        if first is not example:
            other = f"row {first.row}" if first.source == example.source else first.where
            raise DeixisError(f"{example.where}: id {example.id!r} is also that of {other}")
        if bool(example.choices) != questions.has_choices:
            raise DeixisError(f"{example.where}: some rows have choices and some have none; keep one kind a file")
