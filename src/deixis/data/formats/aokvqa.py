"""A-OKVQA: each question has four choices, and also ten direct answers. Its rationales are all right, so unused."""

import functools
from dataclasses import replace
from pathlib import Path

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, PictureFolders, Source, check_label, examples_of
from deixis.data.limits import check_choices, check_text
from deixis.data.reading import Reading
from deixis.data.records import json_records, read_text
from deixis.types import DeixisError

DIRECT = ({"answers": "direct_answers"}, {"answer": "direct_answers"})  # the --column that asks for open questions


class _Question(msgspec.Struct, gc=False):
    question_id: str
    image_id: int
    question: str
    choices: list[str]
    split: str = ""
    correct_choice_idx: int | None = None
    direct_answers: list[str] | None = None
    difficult_direct_answer: bool = False


def _recognises(source: Source) -> bool:
    return {"difficult_direct_answer", "choices", "image_id"} <= source.keys and "image" not in source.keys


def _read(path: Path, reading: Reading) -> Questions:
    if reading.columns and reading.columns not in DIRECT:
        raise DeixisError(f"{path}: the only --column that A-OKVQA takes is answers=direct_answers")
    folders_of = functools.cache(lambda split: PictureFolders(reading.images or path.parent, f"{split}2017"))

    def example(number: int, record: object) -> Example:
        entry = msgspec.convert(record, _Question)
        names = f"{entry.image_id:012d}.jpg", f"{entry.image_id}.jpg"
        image = folders_of(entry.split.removesuffix("_w_ans")).find(*names)
        asked = Example(entry.question_id, image, check_text(entry.question, "question"), str(path), number)
        if reading.columns:
            answers = tuple(entry.direct_answers or ())
            return replace(asked, answers=answers, rule="aokvqa", counted=not entry.difficult_direct_answer)
        choices = check_choices(entry.choices, "choice")
        label = check_label(entry.correct_choice_idx, choices)
        # Its scorer compares texts, so a repeated option is named by its first place.
        return replace(asked, choices=choices, label=None if label is None else choices.index(choices[label]))

    return Questions(path, FORMAT.name, examples_of(json_records(read_text(path), path), example, path))


FORMAT = Format("aokvqa", _recognises, _read, options=("images", "columns"))
