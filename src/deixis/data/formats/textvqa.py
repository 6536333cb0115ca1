"""TextVQA's questions about writing in pictures."""

from pathlib import Path

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, PictureFolders, Source, examples_of
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.data.records import parse_json, read_text


class _Question(msgspec.Struct, gc=False):
    question_id: int
    image_id: str
    question: str
    set_name: str = ""
    answers: list[str] = []


class _File(msgspec.Struct):
    data: list[_Question]


def _recognises(source: Source) -> bool:
    return source.has_list("data") and {"question_id", "image_id", "question"} <= source.keys


def _read(path: Path, reading: Reading) -> Questions:
    entries = parse_json(read_text(path), path, _File).data
    is_test = bool(entries) and entries[0].set_name == "test"
    # The validation pictures come in the training archive.
    folders = PictureFolders(reading.images or path.parent, "test_images" if is_test else "train_images")

    def example(number: int, entry: _Question) -> Example:
        return Example(
            id=entry.question_id,
            image=folders.find(f"{entry.image_id}.jpg"),
            question=check_text(entry.question, "question"),
            source=str(path),
            row=number,
            answers=tuple(entry.answers),
            rule="textvqa" if len(entry.answers) == 10 else None,
        )

    return Questions(path, FORMAT.name, examples_of(enumerate(entries, 1), example, path))


FORMAT = Format("textvqa", _recognises, _read)
