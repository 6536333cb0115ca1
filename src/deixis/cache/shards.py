"""A store of records in immutable, memory-mapped safetensors shards.

A record is a few named arrays. A shard holds each name's rows end to end, their offsets, and the records' keys.
A shard is named by its own digest, so damage shows, and writers need no lock: they never touch each other's files.
"""

import hashlib
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from deixis.digests import file_digests
from deixis.files import is_partial, write_bytes
from deixis.progress import note

Record = dict[str, np.ndarray]
SHARD_BYTES = 64 << 20
SHARD_SECONDS = 15  # the most work that a killed process loses
ABANDONED_SECONDS = 3600
SHARD_NAMES = "[0-9a-f]" * 32 + ".safetensors"
OFFSETS = ".offsets"


def text_array(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)


def array_text(array: np.ndarray) -> str:
    return array.tobytes().decode()


def is_shard(path: Path) -> bool:
    return path.match(SHARD_NAMES) and file_digests([str(path)])[str(path)] == path.stem


def _hashed(keys: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(key.encode(), digest_size=16).digest() for key in keys), "S16")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes wrote, and drop what is damaged."""
        self._paths = []
        for name, digest in file_digests(map(str, sorted(self.folder.glob(SHARD_NAMES)))).items():
            if digest == Path(name).stem:
                self._paths.append(name)
            elif isinstance(digest, PermissionError):
                raise digest
            elif isinstance(digest, str):
                note(f"Dropping a damaged part of the cache: {name}")
                Path(name).unlink(missing_ok=True)
        # All are mapped now, so that another command's clearing the cache cannot pull one away.
        self._files = [safe_open(path, "np") for path in self._paths]
        self._fields: dict[int, list[tuple[str, Any, np.ndarray]]] = {}
        keys = [file.get_tensor("keys").view("S16")[:, 0] for file in self._files]
        self._starts = np.cumsum([0, *map(len, keys)])
        every = np.concatenate([np.empty(0, "S16"), *keys])
        self._order = np.argsort(every, kind="stable").astype(np.int32)
        self._sorted = every[self._order]

    def __len__(self) -> int:
        return len(self._sorted)

    def find(self, keys: Iterable[str]) -> np.ndarray:
        """Each key's position, or -1. Positions hold until the next refresh."""
        wanted = _hashed(keys)
        if not len(self):
            return np.full(len(wanted), -1)
        nearest = np.minimum(np.searchsorted(self._sorted, wanted), len(self) - 1)
        return np.where(self._sorted[nearest] == wanted, self._order[nearest], -1)

    def missing(self, keys: Iterable[str]) -> list[str]:
        distinct = list(dict.fromkeys(keys))
        return [key for key, position in zip(distinct, self.find(distinct).tolist(), strict=True) if position < 0]

    def read(self, position: int, only: Collection[str] | None = None) -> Record:
        if position < 0:
            raise KeyError(f"a record vanished from {self.folder}")
        shard = int(self._starts.searchsorted(position, "right")) - 1
        row = position - int(self._starts[shard])
        if shard not in self._fields:
            file = self._files[shard]
            names = [name.removesuffix(OFFSETS) for name in list(file.keys()) if name.endswith(OFFSETS)]
            self._fields[shard] = [(name, file.get_slice(name), file.get_tensor(name + OFFSETS)) for name in names]
        return {
            name: rows[int(offsets[row]) : int(offsets[row + 1])]
            for name, rows, offsets in self._fields[shard]
            if only is None or name in only
        }

    def write(self, records: Iterable[tuple[str, Record]]) -> int:
        """Store records as they come, keeping those already made if the stream fails. Returns their number."""
        self._sweep()
        pending: dict[str, Record] = {}
        size, count, started = 0, 0, time.monotonic()
        try:
            for key, record in records:
                pending[key] = record
                size, count = size + sum(array.nbytes for array in record.values()), count + 1
                if size > SHARD_BYTES or time.monotonic() - started > SHARD_SECONDS:
                    full, pending, size, started = pending, {}, 0, time.monotonic()
                    self._write_shard(full)
        finally:
            if pending:
                self._write_shard(pending)
        self.refresh()
        return count

    def _write_shard(self, records: dict[str, Record]) -> None:
        tensors = {"keys": _hashed(records).view(np.uint8).reshape(-1, 16)}
        for name in next(iter(records.values())):
            arrays = [record[name] for record in records.values()]
            tensors[name] = np.ascontiguousarray(np.concatenate(arrays))
            tensors[name + OFFSETS] = np.cumsum([0, *map(len, arrays)])
        data = save(tensors)
        write_bytes(self.folder / f"{hashlib.sha256(data).hexdigest()[:32]}.safetensors", data)

    def _sweep(self) -> None:
        for path in filter(is_partial, self.folder.glob(".*")):
            try:
                if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()
            except FileNotFoundError:  # its writer has just renamed it
                continue
