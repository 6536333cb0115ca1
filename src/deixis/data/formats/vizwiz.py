"""VizWiz: blind people's questions about their own photos. Each photo has one question, so its name is the id."""

import re
from pathlib import Path

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, PictureFolders, Source, examples_of
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.data.records import parse_json, read_text

PICTURE = re.compile(r'"image"\s*:\s*"VizWiz_(train|val|test)_[0-9]+\.jpg"')
KEYS = {"image", "question", "answers", "answer", "answer_confidence", "answer_type", "answerable"}


class _Answer(msgspec.Struct, gc=False):
    answer: str


class _Question(msgspec.Struct, gc=False):
    image: str
    question: str
    answers: list[_Answer] = []
    answer_type: str | None = None


def _recognises(source: Source) -> bool:
    """Someone's own table about these photos has other keys, or plain answers."""
    official_keys = source.keys <= KEYS and ("answer_confidence" in source.keys or len(source.keys) == 2)
    return official_keys and source.opening.lstrip().startswith("[") and PICTURE.search(source.opening) is not None


def _read(path: Path, reading: Reading) -> Questions:
    text = read_text(path)
    named = PICTURE.search(text)
    split = named[1] if named else ""
    folders = PictureFolders(reading.images or path.parent, split, f"../{split}")

    def example(number: int, entry: _Question) -> Example:
        return Example(
            id=entry.image,
            image=folders.find(entry.image),
            question=check_text(entry.question, "question"),
            source=str(path),
            row=number,
            answers=tuple(answer.answer for answer in entry.answers),
            answer_type=entry.answer_type,
            rule="vizwiz",
        )

    entries = parse_json(text, path, list[_Question])
    return Questions(path, FORMAT.name, examples_of(enumerate(entries, 1), example, path))


FORMAT = Format("vizwiz", _recognises, _read)
