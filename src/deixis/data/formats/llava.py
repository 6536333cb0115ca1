"""LLaVA's conversations. Each question and its reply become one example, without the turns before them."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import msgspec

from deixis.data.example import Questions
from deixis.data.formats.format import Format, Source
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.data.records import Record, json_records, read_text
from deixis.data.table import read_table
from deixis.progress import note
from deixis.types import DeixisError

# Meant for a language model, and no part of the question.
PROMPTING = re.compile(
    r"<image>|Answer the question using a single word or phrase\."
    r"|Answer with the option's letter from the given choices directly\."
)
OPTION = re.compile(r"^([A-H])\. +(.+)$", re.MULTILINE)


class _Turn(msgspec.Struct):
    speaker: Literal["human", "user", "gpt", "assistant", "system"] = msgspec.field(name="from")
    value: str | None = None


def _recognises(source: Source) -> bool:
    return {"conversations", "from", "value"} <= source.keys and "question" not in source.keys


def _read(path: Path, reading: Reading) -> Questions:
    rows = turns_of(json_records(read_text(path), path), path, "image")
    return Questions(path, FORMAT.name, *read_table(rows, path, reading))


def turns_of(conversations: Iterable[Record], path: Path, picture_column: str) -> list[Record]:
    """A table's rows. LLaVA's mixtures hold chats with no picture, and essays; those are left out, with a count."""
    rows: list[Record] = []
    without_picture = too_long = 0
    for number, conversation in conversations:
        try:
            turns = msgspec.convert(conversation["conversations"], list[_Turn])
        except (KeyError, TypeError, msgspec.ValidationError) as error:
            raise DeixisError(f"{path}, row {number}: 'conversations' is missing or malformed ({error})") from error
        picture = conversation.get(picture_column)
        picture = picture[0] if isinstance(picture, list) and len(picture) == 1 else picture
        if not picture:
            without_picture += 1
            continue
        for row in _exchanges(turns):
            if _within_limits(row):
                rows.append((number, row | {picture_column: picture, "split": conversation.get("split")}))
            else:
                too_long += 1
    if without_picture or too_long:
        note(f"{path}: left out {without_picture:,} conversations with no picture and {too_long:,} overlong turns.")
    if not all("choices" in row for _, row in rows):
        rows = [(number, _as_open(row)) for number, row in rows]
    return rows


def _exchanges(turns: list[_Turn]) -> Iterator[dict[str, Any]]:
    for asking, replying in pairwise([*turns, _Turn("gpt")]):
        if asking.speaker not in ("human", "user"):
            continue
        question = PROMPTING.sub("", asking.value or "").strip()
        reply = (replying.value or "").strip() if replying.speaker in ("gpt", "assistant") else ""
        options = dict(OPTION.findall(question))
        letter = reply.removesuffix(".")
        if len(options) > 1 and (letter in options or not reply):
            label = list(options).index(letter) if reply else None
            yield {"question": OPTION.sub("", question), "choices": list(options.values()), "label": label}
        else:
            yield {"question": question, "answers": [reply]}


def _within_limits(row: dict[str, Any]) -> bool:
    try:
        for text in filter(str.strip, [row["question"], *row.get("answers", ())]):
            check_text(text, "turn")
    except DeixisError:
        return False
    return True


def _as_open(row: dict[str, Any]) -> dict[str, Any]:
    """Among open questions, a letter would mean nothing, so the answer is the right option's text."""
    if "choices" not in row:
        return row
    choices, label = row.pop("choices"), row.pop("label")
    return row | {"answers": [] if label is None else [choices[label]]}


FORMAT = Format("llava", _recognises, _read)
