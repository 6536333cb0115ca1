"""CSV and its relatives, with commas, semicolons, tabs or bars."""

import csv
import io
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from deixis.data.cells import BadCell
from deixis.data.grids import HEADER_SEARCH_ROWS, Grid, Header, HeaderScore, Row, find_header
from deixis.data.picture_names import PICTURE_SUFFIXES
from deixis.data.records import BYTE_ORDER_MARK
from deixis.data.sheets import ERRORS, unguarded
from deixis.types import DeixisError

DELIMITERS = ",;\t|"
HEADER_SEARCH_CHARACTERS = 100_000


def read_delimited(text: str, path: Path, score: HeaderScore) -> Grid:
    """The separator is the one under which a header appears, which leaves nothing to guess."""
    text = text.replace(BYTE_ORDER_MARK, "")  # files that were joined keep theirs
    headers = {delimiter: find_header(_first_rows(text, delimiter), score) for delimiter in DELIMITERS}
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].rank)
    header = headers[delimiter]
    return Grid(header, _rows_below(header, text, path, delimiter))


def _first_rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = io.StringIO(text[:HEADER_SEARCH_CHARACTERS], newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for number, cells in enumerate(islice(reader, HEADER_SEARCH_ROWS), 1):
        yield number, list(map(unguarded, cells))


def _rows_below(header: Header, text: str, path: Path, delimiter: str) -> Iterator[Row]:
    lines_of_row: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            lines_of_row.append(line)
            yield line

    source = lines()
    for _ in islice(csv.reader(source, delimiter=delimiter, skipinitialspace=True), header.row):
        lines_of_row.clear()
    number = header.row
    try:
        # Strict, or an unclosed quote would swallow every row after it.
        for cells in csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True):
            if len(lines_of_row) > 1 and _are_rows(lines_of_row, delimiter, len(header.headings)):
                raise csv.Error(f"{len(lines_of_row)} lines that each look like a row are quoted as one cell")
            lines_of_row.clear()
            number += 1
            yield number, list(map(_value, cells))
    except csv.Error as error:
        raise DeixisError(f"{path}, row {number + 1}: {error}; check its quotation marks") from error


def _value(cell: str) -> str | BadCell:
    return BadCell(cell, f"a cell holds the spreadsheet error {cell}") if cell in ERRORS else unguarded(cell)


def _are_rows(lines: list[str], delimiter: str, columns: int) -> bool:
    """Whether two stray quotation marks have joined rows, as against one cell having several lines."""
    rows = [line.strip("\r\n").split(delimiter) for line in lines if line.strip()]
    if all(len(row) == columns for row in rows):
        return True
    return all(len(row) > 1 and any(map(_is_picture_name, row)) for row in rows)


def _is_picture_name(cell: str) -> bool:
    return os.path.splitext(cell.strip(' "'))[1].lower() in PICTURE_SUFFIXES
