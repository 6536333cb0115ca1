"""Reading a questions file, recognised by what is in it."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from deixis.data.example import Example
from deixis.data.reading import Reading
from deixis.data.records import csv_records, excel_records, is_json, json_records, read_bytes, to_text
from deixis.data.table import is_header, read_table
from deixis.data.vcr import read_vcr
from deixis.data.vqa import read_vqa
from deixis.types import DeixisError

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Questions:
    path: Path
    format: Literal["table", "vqa", "vcr"]
    examples: list[Example]
    ignored_columns: Sequence[str] = ()
    official_split: str = ""

    @property
    def has_choices(self) -> bool:
        return bool(self.examples[0].choices)


def read_questions(
    path: FilePath,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
    group_by: str | None = None,
    with_boxes: bool = True,
) -> Questions:
    """Without `with_boxes`, VCR's per-image metadata files are not needed."""
    folder, answers = (Path(given) if given else None for given in (images, annotations))
    if folder and not folder.is_dir():
        raise DeixisError(f"{folder}: no such folder of images")
    questions = _read(Path(path), folder, answers, group_by, with_boxes)
    if not questions.examples:
        raise DeixisError(f"{path}: holds no questions")
    if group_by and questions.format != "table":
        raise DeixisError(f"{path}: --group-by names a column of a table, and this is an official file")
    rows: dict[str, int] = {}
    for example in questions.examples:
        if rows.setdefault(str(example.id), example.row) != example.row:
            raise DeixisError(f"{example.where}: id {example.id!r} is also that of row {rows[str(example.id)]}")
        if bool(example.choices) != questions.has_choices:
            raise DeixisError(f"{example.where}: some rows have choices and some have none; keep one kind a file")
    return questions


def holds_questions(path: Path) -> bool:
    """Whether a file opens as a data file does, and so must never be overwritten by an output."""
    with path.open("rb") as file:
        start = file.read(10_000)
    names = rb'"(img_fn|image_id|image)"\s*:|(^|[,;\t\n])"?image"?\s*[,;\t\r\n]'
    return (
        start.startswith(b"PK\x03\x04")
        or re.search(names, start.removeprefix(codecs.BOM_UTF8), re.IGNORECASE) is not None
    )


def _read(path: Path, images: Path | None, annotations: Path | None, group_by: str | None, boxes: bool) -> Questions:
    reading = Reading(images, annotations, group_by)
    data = read_bytes(path)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise DeixisError(f"{path}: an old or password-protected Excel file; save it as .xlsx or CSV")
    if data.startswith(b"PK\x03\x04"):
        return Questions(path, "table", *read_table(excel_records(data, path, is_header), path, reading))
    text = to_text(data)
    del data
    if not text.strip():
        return Questions(path, "table", [])
    if not is_json(text):
        return Questions(path, "table", *read_table(csv_records(text, path, is_header), path, reading))
    if re.match(r"\s*\{", text) and (official := re.search(r'"(questions|annotations)"\s*:\s*\[\s*\{', text[:10_000])):
        if official[1] == "questions":
            examples, split = read_vqa(text, path, images, annotations)
            return Questions(path, "vqa", examples, official_split=split)
        if '"multiple_choice_answer"' in text[:10_000]:
            raise DeixisError(f"{path}: these are VQA's annotations; give the questions file beside it")
    records = json_records(text, path)
    if (first := next(records, None)) is None:
        return Questions(path, "table", [])
    if isinstance(first[1], dict) and "img_fn" in first[1]:
        return Questions(path, "vcr", read_vcr(chain([first], records), path, images, boxes))
    return Questions(path, "table", *read_table(chain([first], records), path, reading))
