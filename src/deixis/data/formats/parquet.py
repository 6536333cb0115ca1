"""Parquet, as Hugging Face shares data sets: one file or a folder of shards, usually with the pictures inside."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from deixis.data.example import Questions
from deixis.data.formats.dataset_rows import class_names, read_rows
from deixis.data.formats.embedded import PictureIndex
from deixis.data.formats.format import TABLE_OPTIONS, Format, Source, splits_of
from deixis.data.formats.parquet_pictures import (
    MAGIC,
    PictureReader,
    arrow_errors,
    binary_columns,
    choose_picture_column,
    index_picture,
    open_parquet,
    rows_of,
)
from deixis.data.formats.pictures import files_under
from deixis.data.reading import Reading
from deixis.data.records import Record, parse_json
from deixis.types import DeixisError

SUFFIXES = frozenset({".parquet"})


def _recognises(source: Source) -> bool:
    return any(files_under(source.path, SUFFIXES)) if source.path.is_dir() else source.start.startswith(MAGIC)


def _read(path: Path, reading: Reading) -> Questions:
    return read_shards(list(files_under(path, SUFFIXES)) if path.is_dir() else [path.absolute()], path, reading)


def read_shards(shards: Sequence[Path], path: Path, reading: Reading) -> Questions:
    """Rows are numbered through all the shards."""
    schema = _common_schema(shards)
    binary = binary_columns(schema)
    picture_column = choose_picture_column(binary, reading.columns.get("image"), path)
    unread = [name for name in binary if name != picture_column]
    columns = [name for name in schema.names if name not in unread]
    records = _records(shards, splits_of(shards, path), columns, picture_column)
    if path.is_dir() and not picture_column and not reading.images:
        reading = replace(reading, images=path)
    examples, ignored = read_rows(records, path, reading, picture_column, _features(schema, path))
    return Questions(path, FORMAT.name, examples, [*ignored, *unread])


def _common_schema(shards: Sequence[Path]) -> Any:
    schemas = []
    for shard in shards:
        with arrow_errors(shard), open_parquet(shard) as file:
            schemas.append(file.schema_arrow)
        first, latest = schemas[0], schemas[-1]
        if set(latest.names) != set(first.names):
            raise DeixisError(f"{shard}: its columns are not those of {shards[0]}; name one data set's file or folder")
        if class_names(_features(latest, shard)) != class_names(_features(first, shards[0])):
            raise DeixisError(f"{shard}: its classes are not those of {shards[0]}; name one data set's file or folder")
    return schemas[0]


def _features(schema: Any, path: Path) -> dict[str, Any]:
    """What the `datasets` library noted about the columns."""
    noted = parse_json((schema.metadata or {}).get(b"huggingface", b"{}"), path)
    return noted.get("info", {}).get("features") or {}


def _records(
    shards: Sequence[Path], splits: Sequence[str | None], columns: Sequence[str], picture_column: str | None
) -> Iterator[Record]:
    index = PictureIndex(PictureReader())
    number = 0
    for shard, split in zip(shards, splits, strict=True):
        with arrow_errors(shard), open_parquet(shard) as file:
            for row, record in enumerate(rows_of(file, columns), 1):
                number += 1
                if picture_column:
                    place = shard, picture_column, row
                    record[picture_column] = index_picture(record[picture_column], index, place, shard, row)
                yield number, ({"split": split} | record if split else record)


FORMAT = Format("parquet", _recognises, _read, TABLE_OPTIONS)
