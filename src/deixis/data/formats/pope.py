"""POPE's yes-or-no questions about whether an object is there."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, PictureFolders, Source, examples_of
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.data.records import json_records, read_text


class _Question(msgspec.Struct, gc=False):
    question_id: int | str
    image: str
    text: str
    label: Literal["yes", "no"]


def _recognises(source: Source) -> bool:
    yes_or_no = re.search(r'"label"\s*:\s*"(yes|no)"', source.opening) is not None
    return yes_or_no and {"question_id", "image", "text"} <= source.keys and "question" not in source.keys


def _read(path: Path, reading: Reading) -> Questions:
    folders = PictureFolders(reading.images or path.parent, "val2014")

    def example(number: int, record: object) -> Example:
        entry = msgspec.convert(record, _Question)
        return Example(
            id=entry.question_id,
            image=folders.find(entry.image),
            question=check_text(entry.text, "question"),
            source=str(path),
            row=number,
            answers=(entry.label,),
            rule="pope",
        )

    return Questions(path, FORMAT.name, examples_of(json_records(read_text(path), path), example, path))


FORMAT = Format("pope", _recognises, _read)
