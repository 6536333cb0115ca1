"""A table file's rows, whichever of CSV, Excel, JSON and JSON Lines it is."""

import io
from collections.abc import Iterator
from pathlib import Path

from deixis.data.columns import find_columns, header_score
from deixis.data.delimited import read_delimited
from deixis.data.grids import Grid, HeaderScore, grid_records
from deixis.data.headings import heading_key
from deixis.data.reading import Reading
from deixis.data.records import Record, is_json, json_records, read_bytes, to_text
from deixis.types import DeixisError

ZIP, OLD_OFFICE, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"  # how such files start
PREDICTION_KEYS = frozenset({"id", "questionid", "annotid", "index", "image", "question", "answer", "prediction"})


def table_records(path: Path, reading: Reading) -> Iterator[Record]:
    """The rows of a table of questions."""
    table = _read(read_bytes(path), path, lambda cells: header_score(cells, reading))
    if not isinstance(table, Grid):
        return table
    try:  # a fault in the header explains any in the rows, so it is named first
        find_columns(list(filter(None, table.header.headings)), reading)
    except DeixisError as error:
        raise DeixisError(f"{path}: {error}") from error
    return grid_records(table, path)


def sheet_records(path: Path) -> Iterator[Record]:
    """The rows of a sheet of predictions, whatever its headings."""
    data = read_bytes(path)
    if data.startswith(PARQUET):
        return _parquet_records(data, path)
    table = _read(data, path, lambda cells: len(PREDICTION_KEYS.intersection(map(heading_key, cells))))
    return grid_records(table, path) if isinstance(table, Grid) else table


def _read(data: bytes, path: Path, score: HeaderScore) -> Grid | Iterator[Record]:
    if data.startswith(OLD_OFFICE):
        raise DeixisError(f"{path}: an old or password-protected Excel file; save it as .xlsx or CSV")
    if data.startswith(ZIP):
        from deixis.data.workbook import read_workbook  # slow to import, and most files are not workbooks

        return read_workbook(data, path, score)
    text = to_text(data)
    if not text.strip():
        return iter(())
    return json_records(text, path) if is_json(text) else read_delimited(text, path, score)


def _parquet_records(data: bytes, path: Path) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(io.BytesIO(data)).iter_batches()
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DeixisError(f"{path}: a damaged Parquet file ({error})") from error
