"""Writing files so that a crash or a full disk leaves the old contents whole."""

import hashlib
import json
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name to write to, and rename it to `path` once it is all on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        temporary.touch()
        mode = (path if path.exists() else temporary).stat().st_mode
        temporary.chmod(mode | stat.S_IWUSR)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.chmod(mode)  # safetensors makes its files private, whatever the umask
        temporary.replace(path)
    except (OSError, SafetensorError) as error:
        raise OSError(
            getattr(error, "errno", None), getattr(error, "strerror", None) or str(error), str(path)
        ) from error
    finally:
        temporary.unlink(missing_ok=True)


def is_partial(path: Path) -> bool:
    """Whether this is a temporary name of `replacing`'s, which a killed process may leave behind."""
    return re.fullmatch(rf"\.[0-9a-f]{{16}}\{PARTIAL}", path.name) is not None


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode())


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
