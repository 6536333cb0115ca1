"""Digests of files' contents, remembered so that a rerun does not read every image and shard again."""

import errno
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from deixis.files import file_digest, write_bytes
from deixis.locations import cache_root
from deixis.progress import track
from deixis.types import fingerprint

# File clocks are coarse: a file changed this recently could change again and keep its stamp.
SETTLED_SECONDS = 2


def file_digests(paths: Iterable[str]) -> dict[str, str | OSError]:
    """Each file's digest, or the error met in reading it."""
    by_folder: dict[str, list[str]] = {}
    for path in dict.fromkeys(paths):
        by_folder.setdefault(os.path.dirname(path), []).append(path)
    digests: dict[str, str | OSError] = {}
    for folder, members in by_folder.items():
        memo = cache_root() / "digests" / fingerprint(folder)
        known = _read_memo(memo)
        before = len(known)
        for path in track(members, "Checking files", len(members)) if len(members) > 2000 else members:
            try:
                digests[path] = _digest(path, known)
            except OSError as error:
                digests[path] = error
            except ValueError:  # a NUL, or text that no file system can hold
                digests[path] = OSError(errno.EINVAL, "not a possible file name")
        if len(known) > before:
            lines = "".join(stamp + digest for stamp, digest in known.items())
            with suppress(OSError):  # only a shortcut, so a read-only cache still works
                write_bytes(memo, (fingerprint(lines) + lines).encode())
    return digests


def is_memo(path: Path) -> bool:
    return path.parent == cache_root() / "digests" and len(path.name) == 32 and bool(_read_memo(path))


def _digest(path: str, known: dict[str, str]) -> str:
    status = os.stat(path)
    stamp = fingerprint(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    if stamp in known:
        return known[stamp]
    settled = time.time() - status.st_ctime > SETTLED_SECONDS
    digest = file_digest(path)
    if settled:
        known[stamp] = digest
    return digest


def _read_memo(path: Path) -> dict[str, str]:
    """A checksum, then pairs of a file's stamp and its digest; each is 32 characters."""
    text = path.read_text("latin-1") if path.exists() else ""
    if text[:32] != fingerprint(text[32:]):
        return {}
    return {text[at : at + 32]: text[at + 32 : at + 64] for at in range(32, len(text), 64)}
