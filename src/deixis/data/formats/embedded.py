"""Pictures that stay inside a data file. One pass notes each one's digest and place, and keeps none of its bytes."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deixis.types import DeixisError

NAME = re.compile(r"(?P<file>.+)#(?P<row>[0-9]+)( \([^/\\]*\))?")  # shard.parquet#12 (cat.jpg)


def bytes_digest(data: bytes) -> str:
    """Equal to `files.file_digest` of a file of these bytes, so that a picture is cached once wherever it lies."""
    return hashlib.sha256(data).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class StoredPicture:
    digest: str
    name: str
    order: int
    fetch: Callable[[Any], bytes] = field(compare=False, repr=False)
    place: Any = field(compare=False, repr=False)  # whatever `fetch` needs

    def read(self) -> bytes:
        data = self.fetch(self.place)
        if bytes_digest(data) != self.digest:
            raise DeixisError(f"{self.name}: the file changed while it was being read")
        return data


class PictureIndex:
    """A source's distinct pictures. Data sets repeat a picture for each question about it."""

    def __init__(self, fetch: Callable[[Any], bytes]) -> None:
        self._fetch = fetch
        self._by_digest: dict[str, StoredPicture] = {}

    def add(self, data: bytes, place: Any, name: str) -> StoredPicture:
        digest = bytes_digest(data)
        if digest not in self._by_digest:
            self._by_digest[digest] = StoredPicture(digest, name, len(self._by_digest), self._fetch, place)
        return self._by_digest[digest]


def picture_name(file: Path | str, row: int, own_name: str | None = None) -> str:
    """Reads as a path, so a sheet can name it like any other picture."""
    shown = re.split(r"[/\\]", " ".join((own_name or "").split()))[-1]
    where = os.path.abspath(file) if isinstance(file, Path) else file
    return f"{where}#{row} ({shown})" if shown else f"{where}#{row}"
