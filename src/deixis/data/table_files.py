"""A table file's rows, whichever of CSV, Excel, JSON and JSON Lines it is."""

from collections.abc import Iterator
from pathlib import Path

from deixis.data.reading import Reading
from deixis.data.records import (
    HeaderTest,
    Record,
    csv_records,
    excel_records,
    is_json,
    json_records,
    read_bytes,
    to_text,
)
from deixis.data.table import is_header
from deixis.types import DeixisError


def table_records(path: Path, reading: Reading) -> Iterator[Record]:
    """The rows of a table of questions."""
    return _records(path, is_header)


def sheet_records(path: Path) -> Iterator[Record]:
    """The rows of a sheet of predictions, whatever its headings."""
    return _records(path, lambda cells: sum(map(bool, cells)) > 1)


def _records(path: Path, is_header: HeaderTest) -> Iterator[Record]:
    data = read_bytes(path)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise DeixisError(f"{path}: an old or password-protected Excel file; save it as .xlsx or CSV")
    if data.startswith(b"PK\x03\x04"):
        return excel_records(data, path, is_header)
    text = to_text(data)
    if not text.strip():
        return iter(())
    return json_records(text, path) if is_json(text) else csv_records(text, path, is_header)
