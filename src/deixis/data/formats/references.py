"""A sheet from `predict` may name pictures that lie inside a Parquet or TSV file, as in `shard.parquet#12`."""

import functools
import os
from dataclasses import replace
from pathlib import Path

from deixis.data.example import Example
from deixis.data.formats import parquet_pictures, vlmevalkit
from deixis.data.formats.embedded import NAME, StoredPicture
from deixis.data.formats.format import Source


def attach_embedded(examples: list[Example]) -> list[Example]:
    """A name that leads to no picture is left as it is, and reported like any missing file."""
    pictures_in = functools.cache(functools.partial(_pictures_in, reader=parquet_pictures.PictureReader()))

    def attach(example: Example) -> Example:
        named = NAME.fullmatch(example.image) if "#" in example.image and not example.embedded else None
        if not named or os.path.exists(example.image):
            return example
        return replace(example, embedded=pictures_in(Path(named["file"])).get(int(named["row"])))

    return [attach(example) for example in examples]


def _pictures_in(path: Path, reader: parquet_pictures.PictureReader) -> dict[int, StoredPicture]:
    source = Source(path)
    if source.start.startswith(parquet_pictures.MAGIC):
        return parquet_pictures.pictures_by_row(path, reader)
    return vlmevalkit.pictures_by_row(path) if vlmevalkit.FORMAT.recognises(source) else {}
