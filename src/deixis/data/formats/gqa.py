"""GQA's questions: one JSON object, keyed by id."""

import re
import sys
from pathlib import Path

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, PictureFolders, Source, examples_of
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.data.records import parse_json, read_text


class _Types(msgspec.Struct, gc=False):
    structural: str | None = None


class _Question(msgspec.Struct, gc=False, rename="camel"):
    image_id: str
    question: str
    answer: str | None = None
    is_balanced: bool = True
    types: _Types | None = None


def _recognises(source: Source) -> bool:
    return "imageId" in source.keys and re.match(r'\s*\{\s*"[0-9]+"\s*:\s*\{', source.opening) is not None


def _read(path: Path, reading: Reading) -> Questions:
    folders = PictureFolders(reading.images or path.parent, "images", "../images")

    def example(number: int, item: tuple[str, _Question]) -> Example:
        identifier, entry = item
        structure = entry.types.structural if entry.types else None
        return Example(
            id=identifier,
            image=folders.find(f"{entry.image_id}.jpg"),
            question=check_text(entry.question, "question"),
            source=str(path),
            row=number,
            answers=(sys.intern(entry.answer),) if entry.answer else (),
            answer_type=structure and ("open" if structure == "query" else "binary"),  # GQA's own two groups
            question_type=structure,
            rule="gqa",
            counted=entry.is_balanced,
        )

    entries = parse_json(read_text(path), path, dict[str, _Question])
    return Questions(path, FORMAT.name, examples_of(enumerate(entries.items(), 1), example, path))


FORMAT = Format("gqa", _recognises, _read)
