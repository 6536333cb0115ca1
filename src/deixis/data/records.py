"""A file's bytes, its text, and the records of JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chardet
import msgspec

from deixis.types import DeixisError, printable

Record = tuple[int, Any]  # the row's number as an editor shows it, and its value
BYTE_ORDER_MARK = "\ufeff"
# What Excel and Notepad save, the world over. Among all encodings, a short Western file is often taken for a rare one.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "cp949", "gb18030", "big5"),
)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise DeixisError(f"{printable(str(path))}: {getattr(error, 'strerror', error)}") from error


def to_text(data: bytes) -> str:
    guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    return data.decode(guess["encoding"] or "utf-8", errors="replace")


def read_text(path: Path) -> str:
    return to_text(read_bytes(path))


def parse_json(text: str | bytes, where: str | Path, shape: Any = Any) -> Any:
    """With a `shape`, msgspec checks it, and skips other fields without building them."""
    try:
        if shape is not Any:
            return msgspec.json.decode(text, type=shape)
        return json.loads(text, parse_constant=lambda _: None)  # pandas leaves NaN in an empty cell
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in error.doc.strip() else ""
        raise DeixisError(f"{where}{line}: not valid JSON ({error.msg}, at column {error.colno})") from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise DeixisError(f"{where}: {error}") from error


def is_json(text: str) -> bool:
    """Also where a comment or a code fence comes first, so that the error is about JSON and not about CSV."""
    return re.match(r'\s*((#|//|/\*|```).*\n\s*)*(\{\s*["}\']|\[\s*[{\]])', text[:2000]) is not None


def json_records(text: str, path: Path) -> Iterator[Record]:
    """The entries of an array, or the lines of JSON Lines. A lone object is one record."""
    if re.match(r"\s*\[", text):
        yield from enumerate(parse_json(text, path), 1)
    elif re.match(r"\s*\{\s*[\r\n]", text):
        yield 1, parse_json(text, path)
    else:
        # Not splitlines: JSON strings may hold U+2028.
        for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
            line = line.removeprefix(BYTE_ORDER_MARK)  # files that were joined keep theirs
            if line.strip():
                yield number, parse_json(line, f"{path}, row {number}")
