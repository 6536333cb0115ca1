"""CLEVR's questions, and those that its generator or CLEVR-Humans lays out alike."""

import sys
from pathlib import Path

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, PictureFolders, Source, examples_of
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.data.records import parse_json, read_text


class _Step(msgspec.Struct, gc=False):
    function: str | None = None
    type: str | None = None  # the generator's name for `function`


class _Question(msgspec.Struct, gc=False):
    image_filename: str
    question: str
    split: str = ""
    question_index: int | None = None
    answer: str | bool | int | None = None
    program: list[_Step] = []


class _File(msgspec.Struct):
    questions: list[_Question]


def _recognises(source: Source) -> bool:
    return source.has_list("questions") and "image_filename" in source.keys


def _read(path: Path, reading: Reading) -> Questions:
    entries = parse_json(read_text(path), path, _File).questions
    split = entries[0].split if entries else ""
    folders = PictureFolders(reading.images or path.parent, f"../images/{split}", f"images/{split}", split)

    def example(number: int, entry: _Question) -> Example:
        last_step = entry.program[-1] if entry.program else _Step()
        return Example(
            id=number - 1 if entry.question_index is None else entry.question_index,
            image=folders.find(entry.image_filename),
            question=check_text(entry.question, "question"),
            source=str(path),
            row=number,
            answers=() if entry.answer is None else (_answer_text(entry.answer),),
            question_type=last_step.function or last_step.type,
            rule="clevr",
        )

    return Questions(path, FORMAT.name, examples_of(enumerate(entries, 1), example, path))


def _answer_text(answer: str | bool | int) -> str:
    """The released files spell out what the generator leaves as true, false or a number."""
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return sys.intern(str(answer))


FORMAT = Format("clevr", _recognises, _read)
