"""Writing rows as CSV, Excel, Parquet or JSON Lines. Text stays text, and memory stays flat."""

import codecs
import contextlib
import csv
import json
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

from deixis.types import DeixisError

Row = Mapping[str, Any]
Value = str | int | float | None

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767
EXCEL_EXACT_BELOW = 10**15  # Excel keeps 15 digits of a number
ROWS_FOR_WIDTHS = 200
NARROWEST, WIDEST = 8, 60  # columns, in characters
PARQUET_GROUP_ROWS = 10_000

# Spreadsheets run a CSV cell that starts so. Apostrophes are included so that `unguarded` can undo `guarded`.
FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
ERRORS = frozenset({"#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"})
QUOTED_SIGN = re.compile(r"'[=+\-@]\w*'(?!\w)")  # as in: '+' or '-'?
SIGNED_NUMBER = re.compile(r"[+-]([0-9]+([.,][0-9]+)?)?")
# What XML cannot hold is spelt `_x000D_` in a workbook, and so is the underscore of text that looks like that.
NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_sheet(file: BinaryIO, suffix: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write `rows` in the format that `suffix` names. `file` may be a pipe, and is left open.

    A value is text, a number or None, and a missing key is None. JSON Lines takes any JSON, under each row's own keys.
    """
    if suffix.lower() not in WRITERS:
        raise DeixisError(f"cannot write {suffix!r} files; use one of {', '.join(SUFFIXES)}")
    WRITERS[suffix.lower()](file, columns, rows)


def guarded(text: str) -> str:
    """Text for a CSV cell: an apostrophe keeps a spreadsheet from running it as a formula."""
    if not _looks_like_formula(text):
        return text
    return "' " + text if QUOTED_SIGN.match("'" + text) else "'" + text


def unguarded(text: str) -> str:
    """Text without the apostrophe of `guarded`. One that opens a quotation is the user's own."""
    is_guarded = text.startswith("'") and _looks_like_formula(text[1:]) and not QUOTED_SIGN.match(text)
    return text[1:] if is_guarded else text


def _looks_like_formula(text: str) -> bool:
    is_error = text.lstrip("'") in ERRORS  # a spreadsheet reads these as the result of a formula that failed
    return is_error or (FORMULA.match(text) is not None and not SIGNED_NUMBER.fullmatch(text))


def _plain(value: Value) -> Value:
    """No format holds the surrogates of an undecodable file name, and Excel holds no NaN."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _values(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[list[Value]]:
    for row in rows:
        yield [_plain(row.get(column)) for column in columns]


def _write_json_lines(file: BinaryIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    for row in rows:
        file.write(json.dumps(dict(row)).encode() + b"\n")


def _write_csv(file: BinaryIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))  # without the mark, Excel assumes a local encoding
    for values in chain([list(map(_plain, columns))], _values(columns, rows)):
        writer.writerow([guarded(value) if isinstance(value, str) else value for value in values])


def _write_workbook(file: BinaryIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    from openpyxl import Workbook  # slow to import, and most files are not workbooks
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    if len(columns) > EXCEL_COLUMNS:
        raise DeixisError(f"an Excel sheet holds {EXCEL_COLUMNS:,} columns; write .csv or .parquet instead")
    body = _values(columns, rows)
    first_rows = list(islice(body, ROWS_FOR_WIDTHS))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Answers")
    sheet.freeze_panes = "A2"
    for index, heading in enumerate(columns):
        _style_column(sheet.column_dimensions[get_column_letter(index + 1)], heading, [v[index] for v in first_rows])
    header = [_excel_cell(sheet, _plain(heading)) for heading in columns]
    for cell in header:
        cell.font = Font(name="Calibri", size=11, bold=True)
    with contextlib.closing(sheet):
        sheet.append(header)
        last_row = 1
        for last_row, values in enumerate(chain(first_rows, body), 2):
            if last_row > EXCEL_ROWS:
                raise DeixisError(f"an Excel sheet holds {EXCEL_ROWS:,} rows; write .csv or .parquet instead")
            sheet.append([_excel_cell(sheet, value) for value in values])
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{last_row}"
    book.save(file)


def _style_column(column: Any, heading: str, values: Sequence[Value]) -> None:
    texts = [value for value in values if isinstance(value, str)]
    longest = max([len(heading) + 2, *map(len, texts)])  # the filter's button covers the heading's end
    column.width = min(max(longest + 2, NARROWEST), WIDEST)
    if not any(isinstance(value, int | float) for value in values):
        column.number_format = "@"  # so that 1/2, typed into an empty cell, does not become a date


def _excel_cell(sheet: Any, value: Value) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, int) and abs(value) >= EXCEL_EXACT_BELOW:
        value = str(value)
    if not isinstance(value, str):
        return value
    text = NOT_FOR_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
    if len(text) > EXCEL_CHARACTERS:
        raise DeixisError(f"an Excel cell holds {EXCEL_CHARACTERS:,} characters; write .csv or .parquet instead")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl would take "=..." for a formula, and "#N/A" for an error
    cell.number_format = "@"
    return cell


def _write_parquet(file: BinaryIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """A column's type must be known before its first value is written, so the rows wait in a temporary file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds: list[set[type]] = [set() for _ in columns]
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for values in _values(columns, rows):
            for seen, value in zip(kinds, values, strict=True):
                if value is not None:
                    seen.add(_parquet_kind(value))
            waiting.write(json.dumps(values) + "\n")
        types = [
            pa.int64() if seen == {int} else pa.string() if str in seen or not seen else pa.float64() for seen in kinds
        ]
        schema = pa.schema(zip(map(_plain, columns), types, strict=True))
        waiting.seek(0)
        with pq.ParquetWriter(file, schema) as writer:
            while group := [json.loads(line) for line in islice(waiting, PARQUET_GROUP_ROWS)]:
                arrays = []
                for column, kind in zip(zip(*group, strict=True), types, strict=True):
                    convert = {pa.int64(): int, pa.float64(): float, pa.string(): str}[kind]
                    arrays.append(pa.array([None if value is None else convert(value) for value in column], kind))
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _parquet_kind(value: Value) -> type:
    if isinstance(value, float):
        return float
    return int if isinstance(value, int) and abs(value) < 2**63 else str


WRITERS = {".csv": _write_csv, ".xlsx": _write_workbook, ".parquet": _write_parquet, ".jsonl": _write_json_lines}
SUFFIXES = tuple(WRITERS)
