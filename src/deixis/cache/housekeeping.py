"""Listing and clearing the cache. `DEIXIS_CACHE` may be a folder that also holds a user's own files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deixis.cache.shards import is_shard
from deixis.digests import is_memo
from deixis.files import is_partial
from deixis.locations import cache_root, existing_import, imported_folder, imported_names
from deixis.outputs import was_written_by_deixis

# All of these can be made again.
DERIVED = ("scenes", "sketches", "parses", "sentences", "looks", "answers", "networks", "digests")


class Holding(NamedTuple):
    name: str
    imported: bool
    bytes: int


def holdings() -> list[Holding]:
    folders = [(cache_root() / name, False) for name in DERIVED]
    folders += [(imported_folder(name), True) for name in imported_names()]
    return [
        Holding(folder.name, imported, sum(path.stat().st_size for path in _files(folder)))
        for folder, imported in folders
        if folder.is_dir()
    ]


def clear(names: list[str]) -> None:
    """Remove the named imports or parts of the cache; with no names, all but the imports."""
    imports = imported_names()
    named = [
        cache_root() / name if name in DERIVED and name not in imports else existing_import(name) for name in names
    ]
    for folder in named or [cache_root() / name for name in DERIVED]:
        for path in list(_files(folder)):
            if _is_ours(path, folder):
                path.unlink()
                _remove_emptied_folders(path.parent, folder)


def _files(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (path for name in names if not (path := Path(parent, name)).is_symlink())


def _is_ours(path: Path, part: Path) -> bool:
    """Shards and memos prove it by their own digests. Downloaded networks are in the ledger."""
    is_download = part == cache_root() / "networks" and was_written_by_deixis(path)
    return is_download or is_shard(path) or is_memo(path) or is_partial(path)


def _remove_emptied_folders(folder: Path, top: Path) -> None:
    with suppress(OSError):  # the first that still holds something ends it
        while folder.is_relative_to(top):
            folder.rmdir()
            folder = folder.parent
