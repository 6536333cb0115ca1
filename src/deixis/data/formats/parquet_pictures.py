"""Finding and fetching the pictures in Parquet files, a few rows at a time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deixis.data.formats.embedded import PictureIndex, StoredPicture, picture_name
from deixis.data.table import column_name
from deixis.types import DeixisError

MAGIC = b"PAR1"
BATCH_ROWS = 16  # decoded at once; even as 10 MB photos, they fit easily
RECENT_ROWS = 16  # kept, so that threads reading slightly out of order do not start a row group again
BUFFER_BYTES = 1 << 20  # without a buffer, Arrow loads a whole row group, which may be the whole file


@contextmanager
def arrow_errors(path: Path) -> Iterator[None]:
    import pyarrow as pa  # slow to import, and most files are not Parquet

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DeixisError(f"{path}: not a readable Parquet file ({error})") from error


def open_parquet(path: Path) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False)


def binary_columns(schema: Any) -> list[str]:
    return [field.name for field in schema if _holds_bytes(field.type)]


def _holds_bytes(kind: Any) -> bool:
    from pyarrow import types

    if types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    if hasattr(kind, "value_type"):  # a list, or a dictionary-encoded column
        return _holds_bytes(kind.value_type)
    return bool(types.is_binary(kind) or types.is_large_binary(kind) or types.is_binary_view(kind))


def choose_picture_column(candidates: Sequence[str], wanted: str | None, path: Path) -> str | None:
    """Which of the columns that hold pictures is meant. `wanted` is from --column."""
    named = [name for name in candidates if column_name(name) == column_name(wanted or "image")]
    if named or wanted or not candidates:
        return named[0] if named else None
    if len(candidates) > 1:
        raise DeixisError(f"{path}: {', '.join(candidates)} all hold pictures; pick one with --column image=HEADING")
    return candidates[0]


def unpack_picture(cell: Any) -> tuple[Any, str | None]:
    """A cell's picture and its own name. The `datasets` library stores a record of both, and either may be null."""
    if isinstance(cell, list):
        if len(cell) > 1:
            raise DeixisError(f"{len(cell)} pictures; a question is about one")
        return unpack_picture(cell[0] if cell else None)
    return (cell.get("bytes"), cell.get("path")) if isinstance(cell, dict) else (cell, None)


def index_picture(cell: Any, index: PictureIndex, place: Any, file: Path | str, row: int) -> StoredPicture | str | None:
    """What a table's image cell should hold: the picture's place in the file, or else its path."""
    try:
        data, own_name = unpack_picture(cell)
    except DeixisError as error:
        raise DeixisError(f"{file}, row {row}: {error}") from error
    if isinstance(data, bytes):
        return index.add(data, place, picture_name(file, row, own_name))
    return data or own_name


def rows_of(file: Any, columns: Sequence[str], groups: Sequence[int] | None = None) -> Iterator[dict[str, Any]]:
    has_pictures = set(columns) & set(binary_columns(file.schema_arrow))
    size = BATCH_ROWS if has_pictures else 4096
    for group in range(file.num_row_groups) if groups is None else groups:
        for batch in file.iter_batches(size, [group], columns, use_threads=False):
            yield from batch.to_pylist()


class PictureReader:
    """Fetches the picture at a file, column and row. Going forwards reads each row group once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: dict[int, Any] = {}
        self._column: tuple[Path, str] | None = None
        self._rows: Iterator[dict[str, Any]] = iter(())
        self._ahead = range(0)  # the rows that `_rows` has yet to give

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PictureReader, ()  # a worker process opens the file for itself

    def __call__(self, place: tuple[Path, str, int]) -> bytes:
        path, column, row = place
        with self._lock, arrow_errors(path):
            if self._column != (path, column) or (row not in self._recent and row not in self._ahead):
                self._start_group(path, column, row)
            self._column = None  # until the rows have been read without error
            while row not in self._recent and self._ahead:
                self._recent[self._ahead[0]] = next(self._rows, {}).get(column)
                self._recent.pop(self._ahead[0] - RECENT_ROWS, None)
                self._ahead = self._ahead[1:]
            self._column = path, column
            return unpack_picture(self._recent.get(row))[0] or b""

    def _start_group(self, path: Path, column: str, row: int) -> None:
        file = open_parquet(path)
        self._recent, self._ahead = {}, range(1, 1)
        for group in range(file.num_row_groups):
            start = self._ahead.stop
            self._ahead = range(start, start + file.metadata.row_group(group).num_rows)
            if row in self._ahead:
                self._rows = rows_of(file, [column], [group])
                return
        self._ahead = range(0)


def pictures_by_row(path: Path, reader: PictureReader) -> dict[int, StoredPicture]:
    index = PictureIndex(reader)
    with arrow_errors(path), open_parquet(path) as file:
        column = choose_picture_column(binary_columns(file.schema_arrow), None, path)
        if not column:
            return {}
        cells = enumerate((record[column] for record in rows_of(file, [column])), 1)
        found = {row: index_picture(cell, index, (path, column, row), path, row) for row, cell in cells}
    return {row: picture for row, picture in found.items() if isinstance(picture, StoredPicture)}
