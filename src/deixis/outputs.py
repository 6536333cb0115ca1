"""The one way to write a file that a user has named.

Deixis keeps a ledger of the digests of what it wrote. A file is replaced only if the ledger still describes it.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from deixis.files import file_digest, replacing, write_bytes
from deixis.locations import cache_root
from deixis.types import DeixisError, fingerprint

LEDGER = "written"


def check_output(path: Path, force: bool = False, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse now, before any work, a file that could not be written later. Not even `force` replaces an input."""
    if path.is_dir():
        raise DeixisError(f"{path}: is a folder; name a file")
    if _is_stream(path):
        return
    nearest = next(place for place in _real(path).parents if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise DeixisError(f"{path}: cannot be written, as {nearest} is not a folder that you may write to")
    if not path.exists():
        return
    if any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise DeixisError(f"{path}: is an input of this command, so it is not overwritten; name another file")
    if not os.access(path, os.W_OK):
        raise DeixisError(f"{path}: is read-only; name another file")
    if not force and path.stat().st_size and not was_written_by_deixis(path):
        raise DeixisError(
            f"{path}: is not overwritten, as Deixis did not write it or it has changed since.\n"
            "Name another file, or add --force."
        )


@contextmanager
def open_output(path: Path, force: bool = False) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` only when it is whole. A link is written through."""
    check_output(path, force)
    if _is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    with replacing(_real(path)) as temporary:
        with temporary.open("wb") as file:
            yield file
        check_output(path, force)  # it may have been edited while the work ran
    remember_written(path)


def write_output(path: Path, data: bytes, force: bool = False) -> None:
    with open_output(path, force) as file:
        file.write(data)


def remember_written(path: Path) -> None:
    with suppress(OSError):  # with a read-only cache, the file is just treated as the user's own
        write_bytes(_ledger_entry(path), file_digest(path).encode())


def was_written_by_deixis(path: Path) -> bool:
    """Whether Deixis wrote this file, and nobody has changed it since."""
    entry = _ledger_entry(path)
    return entry.is_file() and entry.read_bytes() == file_digest(path).encode()


def _ledger_entry(path: Path) -> Path:
    return cache_root() / LEDGER / fingerprint(str(_real(path)))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device, or a name for an open descriptor, which may lead to a file that the shell has opened."""
    is_descriptor = str(path) in ("/dev/stdout", "/dev/stderr") or str(path.parent) in ("/dev/fd", "/proc/self/fd")
    return is_descriptor or (path.exists() and not stat.S_ISREG(path.stat().st_mode))
