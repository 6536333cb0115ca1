"""VLMEvalKit's TSV, in which MMBench and many other benchmarks are shared. Pictures are base64 text in a cell."""

import ast
import base64
import binascii
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from deixis.data.cells import name_text
from deixis.data.delimited import read_delimited
from deixis.data.example import Example, Questions
from deixis.data.formats.embedded import PictureIndex, StoredPicture, picture_name
from deixis.data.formats.format import Format, Source
from deixis.data.grids import grid_records
from deixis.data.reading import Reading
from deixis.data.records import Record, to_text
from deixis.data.table import SPLITS, column_name, read_table
from deixis.types import DeixisError

ROTATION_STEP = 1_000_000  # MMBench adds this to a question's index for each rotation of its options
# How JPEG, PNG, GIF, WebP, TIFF and BMP files begin, in base64.
PICTURE = re.compile(rb"(?:/9j/|iVBORw0K|R0lGOD|UklGR|SUkqA|TU0AK|Qk[0-3])[A-Za-z0-9+/]{56,}={0,2}")
REQUIRED = frozenset({"index", "image"})
PLACEHOLDER = re.compile(r"<picture ([0-9]+)>")


def _recognises(source: Source) -> bool:
    picture = PICTURE.search(source.start)
    if not picture or source.is_json:
        return False
    lines_before = to_text(source.start[: picture.start()]).splitlines()
    return any(_header_score(re.split('[\t,;"]', line)) == len(REQUIRED) for line in lines_before)


def _header_score(cells: Sequence[str]) -> int:
    return len(REQUIRED.intersection(map(column_name, cells)))


@dataclass(frozen=True)
class _Fetch:
    path: Path

    def __call__(self, span: tuple[int, int]) -> bytes:
        start, end = span
        try:
            with self.path.open("rb") as file:
                file.seek(start)
                return _decode(file.read(end - start))
        except OSError as error:
            raise DeixisError(f"{self.path}: {error.strerror}") from error


def _decode(text: bytes) -> bytes:
    """What cannot be decoded is reported later, as a damaged picture."""
    try:
        return base64.b64decode(text + b"==")
    except binascii.Error:
        return text


def _text_and_spans(path: Path) -> tuple[str, list[tuple[int, int]]]:
    """The file with a short placeholder for each picture, and where in the file each picture lies."""
    pieces: list[bytes] = []
    spans: list[tuple[int, int]] = []
    line_start = 0
    with path.open("rb") as file:
        for line in file:
            done = 0
            for picture in PICTURE.finditer(line):
                pieces += [line[done : picture.start()], b"<picture %d>" % len(spans)]
                spans.append((line_start + picture.start(), line_start + picture.end()))
                done = picture.end()
            pieces.append(line[done:])
            line_start += len(line)
    return to_text(b"".join(pieces)), spans


def _rows(path: Path) -> list[Record]:
    """Each row, with a StoredPicture as its image. A row may give another's index, to share its picture."""
    text, spans = _text_and_spans(path)
    records = grid_records(read_delimited(text, path, _header_score), path)
    rows = [(number, {column_name(heading): cell for heading, cell in row.items()}) for number, row in records]
    fetch = _Fetch(path.absolute())
    index = PictureIndex(fetch)
    by_index = {}
    for number, row in rows:
        row["index"], row["image"] = name_text(row.get("index")), name_text(row.get("image"))
        held = [spans[int(place)] for place in PLACEHOLDER.findall(row["image"]) if int(place) < len(spans)]
        if len(held) > 1:
            raise DeixisError(f"{path}, row {number}: {len(held)} pictures; a question is about one")
        if held:
            name = picture_name(path, number, row.get("image_path", "").strip("[]'"))
            row["image"] = by_index[row["index"]] = index.add(fetch(held[0]), held[0], name)
    for number, row in rows:
        if isinstance(row["image"], str):
            if row["image"] not in by_index:
                raise DeixisError(f"{path}, row {number}: its image is no picture, and no index of a row with one")
            row["image"] = by_index[row["image"]]
    return rows


def pictures_by_row(path: Path) -> dict[int, StoredPicture]:
    return {number: row["image"] for number, row in _rows(path)}


def _read(path: Path, reading: Reading) -> Questions:
    examples, ignored = read_table(_table_rows(path), path, reading)
    if _is_circular(examples):
        examples = [replace(example, rule="circular") for example in examples]
    examples = [replace(e, rule="vlmevalkit") if len(e.answers) == 10 and not e.choices else e for e in examples]
    return Questions(path, FORMAT.name, examples, ignored)


def _table_rows(path: Path) -> Iterator[Record]:
    for number, row in _rows(path):
        identifier, answer = row.pop("index"), row.pop("answer", "")
        row["id"] = int(identifier) if identifier.isdecimal() else identifier
        if row.get("hint") and row.get("question"):
            row["question"] = f"{row.pop('hint')} {row['question']}"
        row.setdefault("question_type", row.get("category"))
        if row.get("split", "").casefold() not in SPLITS:
            row.pop("split", None)
        row.pop("image_path", None)
        options = [row.pop(letter) for letter in list(takewhile(row.__contains__, ascii_lowercase))]
        while options and not options[-1]:
            options.pop()
        if options and answer and answer not in list(ascii_uppercase[: len(options)]):
            raise DeixisError(f"{path}, row {number}: the answer, {answer!r}, is not the letter of an option")
        if options:
            yield number, row | {"choices": options, "label": ascii_uppercase.index(answer) if answer else None}
        else:
            yield number, row | {"answers": _answers(answer)}


def _answers(cell: str) -> list[Any]:
    """Several are written as a Python list."""
    try:
        value = ast.literal_eval(cell) if cell.startswith("[") else None
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        value = None
    return [str(answer) for answer in value] if isinstance(value, list) else [cell]


def _is_circular(examples: list[Example]) -> bool:
    numbers = {example.id for example in examples if isinstance(example.id, int) and example.choices}
    rotated = [number for number in numbers if number >= ROTATION_STEP]
    return len(numbers) == len(examples) and bool(rotated) and all(n % ROTATION_STEP in numbers for n in rotated)


FORMAT = Format("vlmevalkit", _recognises, _read, options=("group_by",))
