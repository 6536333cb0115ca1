"""The table format: users' own questions, from records of any source."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from deixis.data.boxes import read_boxes
from deixis.data.cells import (
    answer_texts,
    any_text,
    cell_list,
    cell_text,
    folded,
    is_blank,
    is_embedded,
    is_list,
    name_text,
)
from deixis.data.choices import RightOptions
from deixis.data.columns import Columns, Row, find_columns
from deixis.data.example import EmbeddedPicture, Example
from deixis.data.headings import column_name
from deixis.data.kind import settle_kind
from deixis.data.limits import check_choices, check_text
from deixis.data.picture_names import PictureFinder
from deixis.data.pointers import RowError
from deixis.data.reading import Reading
from deixis.data.records import Record
from deixis.types import DeixisError

__all__ = ["SPLITS", "cell_text", "column_name", "read_table"]

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")


def read_table(records: Iterable[Record], path: Path, reading: Reading) -> tuple[list[Example], list[str]]:
    """The examples, and the names of the columns that were not used."""
    rows, headings = _tidy(records, path)
    if not rows:
        return [], []
    try:
        embedded = [column for column, value in rows[0][1].items() if is_embedded(value)]
        columns = find_columns(headings, reading, embedded)
        settle_kind(columns, [row for _, row in rows])
        reader = _TableReader(columns, path, reading)
        examples = reader.read(rows)
    except DeixisError as error:
        where = f"{path}, row {error.row}" if isinstance(error, RowError) else path
        raise DeixisError(f"{where}: {error}") from error
    unused = [column for column in columns.unused if column != reader.group]
    return examples, [column for column in unused if any(column in row for _, row in rows)]


def _tidy(records: Iterable[Record], path: Path) -> tuple[list[tuple[int, Row]], list[str]]:
    """The rows that are not empty, and every heading that any row has."""
    rows = []
    headings: dict[str, str] = {}
    for number, record in records:
        if not isinstance(record, dict):
            raise DeixisError(f"{path}, row {number}: expected an object with 'image' and 'question'")
        row: Row = {}
        for heading, value in record.items():
            column = column_name(str(heading))
            if column not in headings:
                headings[column] = str(heading).strip()
            if is_blank(value):
                continue
            if column in row:
                raise DeixisError(f"{path}, row {number}: two columns are named {column!r}")
            row[column] = value
        if row:
            rows.append((number, row))
    return rows, list(headings.values())


class _TableReader:
    def __init__(self, columns: Columns, path: Path, reading: Reading) -> None:
        self.columns, self.source = columns, str(path)
        self.finder = PictureFinder(reading.images or path.parent)
        self.group = self._group_column(reading.group_by) if reading.group_by else None
        self.copied = {column: columns.headings[column] for column in columns.unused}

    def read(self, rows: Sequence[tuple[int, Row]]) -> list[Example]:
        examples: list[Example] = []
        right_options = RightOptions(self.columns)
        given_ids = {name_text(any_text(self.columns.cell(row, "id"))) for _, row in rows}
        for number, row in rows:
            try:
                about_row = self._about_row(number, row)
                for count, (question, answers) in enumerate(self._questions(row), 1):
                    identifier = self._id(row, len(examples), count, given_ids)
                    example = Example(id=identifier, question=question, answers=answers, **about_row)
                    if example.choices:
                        right_options.note(len(examples), example, row)
                    examples.append(example)
            except DeixisError as error:
                raise RowError(number, str(error)) from error
        return right_options.labelled(examples)

    def _group_column(self, heading: str) -> str:
        if column_name(heading) not in self.columns.headings and column_name(heading) in self.columns.single:
            return self.columns.single[column_name(heading)]
        return self.columns.find(heading, "--group-by")

    def _required(self, row: Row, column: str) -> Any:
        if column not in row:
            raise DeixisError(f"{self.columns.headings[column]!r} is missing or empty")
        return row[column]

    def _about_row(self, number: int, row: Row) -> dict[str, Any]:
        """The fields that all the questions of a row share."""
        image, embedded = self._picture(self._required(row, self.columns.single["image"]), number)
        choices, rationales = self._options(row, "choices"), self._options(row, "rationales")
        if rationales and not choices:
            raise DeixisError("there are rationales but no choices")
        boxes, split = self.columns.cell(row, "boxes"), cell_text(self.columns.cell(row, "split"))
        if split and folded(split) not in SPLITS:
            raise DeixisError(f"split is {split!r}; it must be train, val or test")
        group = name_text(self._required(row, self.group)) if self.group else None
        return {
            "image": image,
            "embedded": embedded,
            "source": self.source,
            "row": number,
            "answer_type": cell_text(self.columns.cell(row, "answer_type")) or None,
            "question_type": cell_text(self.columns.cell(row, "question_type")) or None,
            "choices": choices,
            "rationales": rationales,
            "boxes": None if boxes is None else read_boxes(cell_list(boxes, "boxes")),
            "split": SPLITS.get(folded(split)),
            "group": group and folded(group),
            "other_columns": tuple((heading, any_text(row.get(column))) for column, heading in self.copied.items()),
        }

    def _picture(self, cell: Any, number: int) -> tuple[str, EmbeddedPicture | None]:
        if is_list(cell) and len(cell) == 1:
            cell = cell[0]
        if is_embedded(cell):
            return getattr(cell, "name", "") or f"{self.source}, row {number}", cell
        return self.finder.find(name_text(cell)), None

    def _options(self, row: Row, name: str) -> tuple[str, ...]:
        series = self.columns.series.get(name)
        cells = [row.get(column) for column in series.names] if series else []
        while cells and cells[-1] is None:
            cells.pop()
        if series and cells and (any(cell is None for cell in cells) or not series.is_whole):
            raise DeixisError(f"an empty cell among the {name} leaves it unclear which one the label means")
        if (listed := self.columns.cell(row, name)) is not None:
            if cells:
                raise DeixisError(f"{name!r} is given both as one column and as numbered columns")
            cells = _by_letter(listed, name) if isinstance(listed, dict) else cell_list(listed, name)
        return check_choices([cell_text(cell) for cell in cells], name[:-1]) if cells else ()

    def _questions(self, row: Row) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each question of a row, with its answers."""
        if "question" in self.columns.single:
            question = cell_text(self._required(row, self.columns.single["question"]))
            yield check_text(question, "question"), self._answers(row)
        for question, column in self.columns.asked.items():
            yield question, _checked(answer_texts(row.get(column), is_plural=False)) if column else self._answers(row)

    def _answers(self, row: Row) -> tuple[str, ...]:
        series = self.columns.series.get("answers")
        numbered = [cell_text(row[column]) for column in series.names if column in row] if series else []
        listed = answer_texts(self.columns.cell(row, "answers"), is_plural=True)
        if numbered and any(listed):
            raise DeixisError("'answers' is given both as one column and as numbered columns")
        return _checked(numbered + listed) or _checked(answer_texts(self.columns.cell(row, "answer"), is_plural=False))

    def _id(self, row: Row, place: int, count: int, given_ids: set[str]) -> str | int:
        given = self.columns.cell(row, "id")
        if given is None:
            return f"new-{place}" if str(place) in given_ids else place  # a row added by hand to a sheet with ids
        if len(self.columns.asked) > 1:
            return f"{name_text(given)}-{count}"
        return given if type(given) is int else name_text(given)


def _by_letter(options: dict[Any, Any], name: str) -> list[Any]:
    """The options of {"A": "cat", "B": "dog"}."""
    given = {str(letter).upper(): option for letter, option in options.items() if not is_blank(option)}
    if sorted(given) != list(ascii_uppercase[: len(given)]):
        raise DeixisError(f"{name!r} must be a JSON list, or an object with the keys A, B, C and so on")
    return [given[letter] for letter in sorted(given)]


def _checked(answers: Iterable[str]) -> tuple[str, ...]:
    """The answers that are not empty, with their own spacing, which the official VQA rule can see."""
    return tuple(unicodedata.normalize("NFC", text) for text in answers if text and check_text(text, "answer"))
