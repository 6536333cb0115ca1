"""Questions held in Python: a list of dicts, a DataFrame or a `datasets.Dataset`. Neither library is imported."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from deixis.data.example import Questions
from deixis.data.formats.dataset_rows import read_rows
from deixis.data.formats.embedded import PictureIndex
from deixis.data.formats.parquet_pictures import (
    BATCH_ROWS,
    binary_columns,
    choose_picture_column,
    index_picture,
    unpack_picture,
)
from deixis.data.images import picture_from_array
from deixis.data.reading import Reading
from deixis.data.records import Record
from deixis.types import DeixisError

PATH = Path("<rows>")  # stands for a file in messages; relative picture paths start from the working folder
PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


def read_python_rows(source: Any, reading: Reading) -> Questions:
    wanted = reading.columns.get("image")
    if hasattr(source, "features") and hasattr(source, "num_rows"):
        column = choose_picture_column(binary_columns(source.features.arrow_schema), wanted, PATH)
        records, features = _dataset_records(source.with_format("arrow"), column), source.features.to_dict()
    else:
        rows = _dicts(source)
        with_pictures = dict.fromkeys(name for row in rows for name, cell in row.items() if _is_picture(cell))
        column = choose_picture_column(list(with_pictures), wanted, PATH)
        records, features = _held_records(rows, column, set(with_pictures) - {column}), {}
    return Questions(PATH, "table", *read_rows(records, PATH, reading, column, features))


@dataclass(frozen=True)
class _DatasetPictures:
    """A Dataset maps its files into memory, so pictures can stay there."""

    dataset: Any
    column: str

    def __call__(self, index: int) -> bytes:
        return unpack_picture(self.dataset[index][self.column][0].as_py())[0]


def _dataset_records(dataset: Any, column: str | None) -> Iterator[Record]:
    unread = [name for name in binary_columns(dataset.features.arrow_schema) if name != column]
    index = PictureIndex(_DatasetPictures(dataset, column or ""))
    rows = (row for batch in dataset.iter(BATCH_ROWS) for row in batch.drop_columns(unread).to_pylist())
    for number, row in enumerate(rows, 1):
        if column:
            row[column] = index_picture(row[column], index, number - 1, str(PATH), number)
        yield number, row


def _dicts(source: Any) -> list[dict[str, Any]]:
    if hasattr(source, "to_dict") and hasattr(source, "notna"):
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    if isinstance(source, Mapping):
        raise DeixisError(f"give one split or a list of rows, not a dictionary of {', '.join(map(str, source))}")
    rows = list(source) if isinstance(source, Iterable) else [source]
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise DeixisError(f"{PATH}, row {number}: expected a dict with 'image' and 'question', not {row!r:.40}")
    return [{str(name): _plain(cell) for name, cell in row.items()} for row in rows]


def _plain(cell: Any) -> Any:
    return os.fspath(cell) if isinstance(cell, os.PathLike) else cell


def _is_picture(cell: Any) -> bool:
    if isinstance(cell, list):
        return bool(cell) and _is_picture(cell[0])
    if isinstance(cell, np.ndarray):
        return cell.ndim > 1
    return isinstance(cell, bytes | Image.Image) or (isinstance(cell, dict) and "bytes" in cell)


def _held_records(rows: list[dict[str, Any]], column: str | None, unread: set[str]) -> Iterator[Record]:
    index = PictureIndex(bytes)  # the bytes are their own place
    encoded: dict[int, bytes] = {}
    for number, whole_row in enumerate(rows, 1):
        row = {name: cell for name, cell in whole_row.items() if name not in unread}
        if column and _is_picture(row.get(column)):
            try:
                picture, own_name = unpack_picture(row[column])
                if isinstance(picture, Image.Image | np.ndarray):
                    if id(picture) not in encoded:
                        encoded[id(picture)] = _encode(picture)
                    picture = encoded[id(picture)]
            except (DeixisError, OSError, TypeError, ValueError) as error:
                raise DeixisError(f"{PATH}, row {number}: {error}") from error
            row[column] = index_picture({"bytes": picture, "path": own_name}, index, picture, str(PATH), number)
        yield number, row


def _encode(picture: Image.Image | np.ndarray) -> bytes:
    """Losslessly and at full size, which boxes are measured in."""
    image = ImageOps.exif_transpose(picture) if isinstance(picture, Image.Image) else picture_from_array(picture)
    file = io.BytesIO()
    image.save(file, "PNG" if image.mode in PNG_MODES else "TIFF", compress_level=1)
    return file.getvalue()
