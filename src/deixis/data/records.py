"""A file's rows as plain values, whichever of JSON, JSON Lines, CSV and Excel it is."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from bs4.dammit import UnicodeDammit

from deixis.types import DeixisError

Record = tuple[int, Any]  # the row's number as an editor shows it, and its value
HeaderTest = Callable[[list[str]], bool]
DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 50
UNNAMED = "(no heading)"


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DeixisError(f"{path}: {error.strerror}") from error


def to_text(data: bytes) -> str:
    return (data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup) or ""


def read_text(path: Path) -> str:
    return to_text(read_bytes(path))


def parse_json(text: str | bytes, where: str | Path, shape: Any = Any) -> Any:
    """With a `shape`, msgspec checks it, and skips other fields without building them."""
    try:
        if shape is not Any:
            return msgspec.json.decode(text, type=shape)
        return json.loads(text, parse_constant=lambda _: None)  # pandas leaves NaN in an empty cell
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in error.doc.strip() else ""
        raise DeixisError(f"{where}{line}: not valid JSON ({error.msg}, at column {error.colno})") from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise DeixisError(f"{where}: {error}") from error


def is_json(text: str) -> bool:
    """Also where a comment or a code fence comes first, so that the error is about JSON and not about CSV."""
    return re.match(r'\s*((#|//|/\*|```).*\n\s*)*(\{\s*["}\']|\[\s*[{\]])', text[:2000]) is not None


def json_records(text: str, path: Path) -> Iterator[Record]:
    """The entries of an array, or the lines of JSON Lines. A lone object is one record."""
    if re.match(r"\s*\[", text):
        yield from enumerate(parse_json(text, path), 1)
    elif re.match(r"\s*\{\s*[\r\n]", text):
        yield 1, parse_json(text, path)
    else:
        # Not splitlines: JSON strings may hold U+2028.
        for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
            if line.strip():
                yield number, parse_json(line, f"{path}, row {number}")


def csv_records(text: str, path: Path, is_header: HeaderTest) -> Iterator[Record]:
    """The separator is the one under which a header appears, which leaves nothing to guess."""
    for delimiter in DELIMITERS:
        if any(map(is_header, _first_rows(text, delimiter))):
            return _under_header(_csv_rows(text, path, delimiter), path, is_header)
    raise _no_header(path)


def _first_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    for line in islice(io.StringIO(text[:100_000], newline=None), HEADER_SEARCH_ROWS):
        yield from csv.reader([line], delimiter=delimiter, skipinitialspace=True)


def _csv_rows(text: str, path: Path, delimiter: str) -> Iterator[list[str]]:
    # Strict, or an unclosed quote would swallow every row after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):  # noqa: B007
            yield row
    except csv.Error as error:
        raise DeixisError(f"{path}, row {number + 1}: {error}; check its quotation marks") from error


def excel_records(data: bytes, path: Path, is_header: HeaderTest) -> Iterator[Record]:
    import openpyxl  # slow to import, and most files are not workbooks

    try:
        sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise DeixisError(f"{path}: not an .xlsx workbook; save it as .xlsx or CSV") from error

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # some programs store a wrong size, which would hide rows
        return ([_shown(cell) for cell in row] for row in sheet.iter_rows())

    tables = [sheet for sheet in sheets if any(map(is_header, islice(rows(sheet), HEADER_SEARCH_ROWS)))]
    if not tables:
        raise _no_header(path)
    if len(tables) > 1:
        raise DeixisError(f"{path}: sheets {', '.join(s.title for s in tables)} each hold questions; keep one a file")
    return _under_header(rows(tables[0]), path, is_header)


def _shown(cell: Any) -> str:
    """A cell as Excel shows it, where the stored value would mislead."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if re.fullmatch("0+", cell.number_format) and value == int(value):
            return str(int(value)).zfill(len(cell.number_format))
        return f"{value * 100:.15g}%" if cell.number_format.endswith("%") else f"{value:.15g}"
    return str(value).removesuffix(" 00:00:00")


def _under_header(rows: Iterable[list[str]], path: Path, is_header: HeaderTest) -> Iterator[Record]:
    header: list[str] = []
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        if not header:
            header = cells if is_header(cells) else []
            if repeated := [name for name in header if name and header.count(name) > 1]:
                raise DeixisError(f"{path}, row {number}: two columns are named {repeated[0]!r}")
        elif any(cells) and cells != header:
            if any(cells[len(header) :]):
                raise DeixisError(f"{path}, row {number}: more cells than headings; quote text that has a separator")
            yield number, {name or UNNAMED: cell for name, cell in zip(header, cells, strict=False) if cell}


def _no_header(path: Path) -> DeixisError:
    return DeixisError(f"{path}: not a questions file: no header row names the columns 'image' and 'question'")
