"""Hugging Face's image folder: pictures beside a `metadata` table, in one folder or in one for each split."""

from dataclasses import replace
from pathlib import Path

from deixis.data.example import Example, Questions
from deixis.data.formats import parquet, tables
from deixis.data.formats.format import Format, splits_of
from deixis.data.reading import Reading
from deixis.types import DeixisError

NAMES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
PLACES = ("", "*/", "data/*/")


def _metadata_files(folder: Path) -> list[Path]:
    found = (file for place in PLACES for name in NAMES for file in folder.glob(place + name))
    return sorted(file for file in found if not file.relative_to(folder).parts[0].startswith("."))


def _read(path: Path, reading: Reading) -> Questions:
    files = _metadata_files(path)
    examples: list[Example] = []
    ignored: dict[str, None] = {}
    for file, split in zip(files, splits_of(files, path), strict=True):
        if examples and Path(examples[-1].source).parent == file.parent:
            raise DeixisError(f"{file.parent}: holds more than one metadata file; name the one to read")
        part = (parquet if file.suffix == ".parquet" else tables).FORMAT.read(file, reading)
        ids_count_rows = all(example.id == index for index, example in enumerate(part.examples))
        for example in part.examples:
            identifier = len(examples) if ids_count_rows else example.id
            examples.append(replace(example, id=identifier, split=example.split or split))
        ignored |= dict.fromkeys(part.ignored_columns)
    return Questions(path, FORMAT.name, examples, list(ignored))


FORMAT = Format(
    "image folder",
    lambda source: source.path.is_dir() and bool(_metadata_files(source.path)),
    _read,
    options=("images", "group_by", "columns"),
)
