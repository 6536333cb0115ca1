"""A cell's value as text or as a list, whichever program or library it came from."""

import ast
import json
import math
import re
import unicodedata
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from deixis.data.records import parse_json
from deixis.types import DeixisError

QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
LIST_OF_ANSWERS = re.compile(r"""\s*\[\s*(["'{].*|[\d.]+\s*)?\]\s*""", re.DOTALL)
LONGEST_PYTHON_LIST = 100_000  # characters; Python's parser needs hundreds of bytes for each


@dataclass(frozen=True)
class BadCell:
    """A spreadsheet's cell with no usable value. It is refused only if its column is used."""

    shown: str
    complaint: str

    def __str__(self) -> str:
        return self.shown


def is_blank(value: Any) -> bool:
    if value is None:
        return True
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return type(value).__name__ in ("NAType", "NaTType")  # pandas has empty cells of its own


def is_embedded(value: Any) -> bool:
    # The class is asked first, as a picture's digest may take a read of the file.
    return hasattr(value, "read") and (hasattr(type(value), "digest") or hasattr(value, "digest"))


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def cell_text(value: Any) -> str:
    """A single value as text: JSON's 2.0 is "2", and its true is "true"."""
    if isinstance(value, str):
        return value.strip()
    if is_blank(value):
        return ""
    if isinstance(value, BadCell):
        raise DeixisError(value.complaint)
    if is_list(value) or isinstance(value, dict | bytes) or is_embedded(value):
        raise DeixisError(f"expected text or a number, not {any_text(value)[:40] or 'binary data'}")
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


def any_text(value: Any) -> str:
    """Any cell as text to copy to another sheet. Binary data has none."""
    if value is None or isinstance(value, str):
        return cell_text(value)
    if isinstance(value, BadCell):
        return value.shown
    if isinstance(value, bytes) or is_embedded(value):
        return ""
    if is_list(value) or isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=_for_json)
    return cell_text(value)


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else any_text(value)


def name_text(value: Any) -> str:
    """An id, a group or a picture's number. A spreadsheet may write 12 as 12.0."""
    text = cell_text(value)
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def folded(text: str) -> str:
    """For telling whether two cells say the same, whatever their case, spacing, or the width of their letters."""
    return " ".join(unicodedata.normalize("NFKC", name_text(text)).casefold().split())


def cell_list(value: Any, name: str) -> list[Any]:
    """A list, or its text as JSON or pandas writes it."""
    if isinstance(value, BadCell):
        raise DeixisError(value.complaint)
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = _parse_list(value.strip(), name)
    if not is_list(value):
        columns = "" if name == "boxes" else f", or numbered columns: {name[:-1]}_1"
        raise DeixisError(f"{name!r} must be a JSON list{columns}")
    return list(value)


def _parse_list(text: str, name: str) -> Any:
    try:
        return parse_json(text, repr(name))
    except DeixisError as not_json:
        # NumPy prints a list without commas, and Python would join its texts into one.
        if len(text) > LONGEST_PYTHON_LIST or re.search(r"''\s*''", QUOTED.sub("''", text)):
            raise
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise not_json from None


def answer_texts(value: Any, is_plural: bool) -> list[str]:
    """The answers in a cell. Under a singular heading, `[10, 20]` and `[person1]` are each one answer."""
    if isinstance(value, str) and value.lstrip().startswith("[") and (is_plural or LIST_OF_ANSWERS.fullmatch(value)):
        value = cell_list(value, "answers")
    items = value if is_list(value) else [value]
    return [cell_text(item["answer"] if isinstance(item, dict) and "answer" in item else item) for item in items]
