"""Limits on input, set above what people really bring. Past them Deixis refuses; it never cuts."""

import re
import unicodedata

from deixis.types import DeixisError

MAX_PIXELS = 120_000_000
MAX_WORDS = 200
MAX_TOKENS = 400
MAX_CHARACTERS = 2_000
MAX_CELL_CHARACTERS = 1_000_000  # in any cell of a workbook; Excel's own limit is far lower
MAX_CHOICES = 8
MAX_BOXES = 200
MAX_WORKBOOK_BYTES = 300_000_000  # of cells and their text, unpacked: about a million rows of four columns

WORD = re.compile(r"\w+|[^\w\s]")


def check_text(text: str, what: str) -> str:
    """`text` with its spacing and accents tidied, if it is neither empty nor too long."""
    if len(text) <= MAX_CELL_CHARACTERS:  # splitting takes twenty times a text's memory
        text = " ".join(text.split())
    if not text:
        raise DeixisError(f"the {what} is empty")
    if len(text) > MAX_CHARACTERS:
        raise DeixisError(f"the {what} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    if len(text) > MAX_WORDS and (words := len(text.split())) > MAX_WORDS:
        raise DeixisError(f"the {what} has {words} words; the limit is {MAX_WORDS}")
    if len(text) > MAX_TOKENS and (tokens := len(WORD.findall(text))) > MAX_TOKENS:
        raise DeixisError(f"the {what} has {tokens} words and marks; the limit is {MAX_TOKENS}")
    if not text.isascii() and re.search(r"[\ud800-\udfff]", text):
        raise DeixisError(f"the {what} is not valid Unicode")
    return unicodedata.normalize("NFC", text)


def check_choices(texts: list[str] | tuple[str, ...], what: str) -> tuple[str, ...]:
    if not 2 <= len(texts) <= MAX_CHOICES:
        raise DeixisError(f"give from 2 to {MAX_CHOICES} {what}s, not {len(texts)}")
    return tuple(check_text(text, what) for text in texts)
