"""The ways in which a cell can point at an option: by its number, its letter or its text."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from deixis.data.cells import folded
from deixis.data.headings import Numbering
from deixis.types import DeixisError

MOST_LETTERS = 10
ROWS_TO_SUSPECT_LABELS = 20  # labels with no 0 among them could be chance below this many rows
NUMBER = re.compile(r"([0-9]{1,9})([.,]0*)?")
# B, (b), Option B, or "B. dog"
LETTER = re.compile(r"(?:(?:option|choice|answer)[ _]?)?\(?(?P<letter>[a-j])(?:[.):]\s*(?P<text>.*))?", re.IGNORECASE)
Way = Callable[[str, Sequence[str]], int | None]  # of reading a cell: the option that it then names, if any


class Pointer(NamedTuple):
    """A cell that names one of its row's options."""

    row: int
    text: str
    options: Sequence[str]


class RowError(DeixisError):
    """A mistake found by looking at many rows, in one of them."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def counted_from_0(text: str, options: Sequence[str]) -> int | None:
    match = NUMBER.fullmatch(folded(text))
    return int(match[1]) if match and int(match[1]) < len(options) else None


def counted_from_1(text: str, options: Sequence[str]) -> int | None:
    match = NUMBER.fullmatch(folded(text))
    return int(match[1]) - 1 if match and 1 <= int(match[1]) <= len(options) else None


def by_letter(text: str, options: Sequence[str]) -> int | None:
    if not (match := LETTER.fullmatch(text)):
        return None
    index = ord(match["letter"].casefold()[0]) - ord("a")
    if index >= len(options) or (match["text"] and folded(match["text"]) != folded(options[index])):
        return None
    return index


def by_text(text: str, options: Sequence[str]) -> int | None:
    if text in options:
        return options.index(text)
    matches = [index for index, option in enumerate(options) if folded(option) == folded(text)]
    return matches[0] if len({options[index] for index in matches}) == 1 else None


def by_text_or_letter(text: str, options: Sequence[str]) -> int | None:
    """Someone who corrects a sheet may type either."""
    named = {by_text(text, options), by_letter(text, options)} - {None}
    return named.pop() if len(named) == 1 else None


def read_labels(pointers: Sequence[Pointer], heading: str) -> list[int]:
    """A column of labels. Numbers count from 0, whatever the options are."""
    for way in (counted_from_0, by_letter):
        if (labels := _read_all(pointers, way)) is not None:
            return labels if way is counted_from_0 else _unless_rivalled(labels, pointers, heading, [by_text])
    if (labels := _read_all(pointers, by_text)) is not None:
        return _unless_rivalled(labels, pointers, heading, [counted_from_1])
    raise _first_misfit(pointers, heading, [counted_from_0, by_letter, by_text])


def read_answers(pointers: Sequence[Pointer], heading: str, numbering: Numbering | None, is_text: bool) -> list[int]:
    """A column of answers is read in the one way that suits all its rows. A list in one cell has no `numbering`.

    `is_text` settles for the text where options are themselves letters or numbers.
    """
    as_headed: dict[Numbering | None, list[Way]] = {
        "letters": [by_letter],
        "from 1": [counted_from_1],
        "from 0": [counted_from_0],
        None: [counted_from_0, by_letter],
    }
    if (labels := _read_all(pointers, by_text)) is not None:
        return labels if is_text else _unless_rivalled(labels, pointers, heading, as_headed[numbering])
    for way in (by_letter, by_text_or_letter):
        if (labels := _read_all(pointers, way)) is not None:
            return labels
    counts = [counted_from_0, counted_from_1] if numbering in ("letters", "from 1") else [counted_from_0]
    readings = [labels for way in counts if (labels := _read_all(pointers, way)) is not None]
    if len(readings) > 1:
        raise DeixisError(
            f"the numbers under {heading!r} could count from 0 or from 1. Give the right option's letter or text; "
            f"or, if they count from 0, add --column 'label={heading}'"
        )
    if not readings:
        raise _first_misfit(pointers, heading, [by_text_or_letter, *reversed(counts)])
    if len(counts) == 1:
        check_counted_from_0(pointers, heading)
    return readings[0]


def check_counted_from_0(pointers: Sequence[Pointer], heading: str) -> None:
    """Labels counted from 1 that never name the last option are all in range, and all wrong."""
    if len(pointers) >= ROWS_TO_SUSPECT_LABELS and all(counted_from_0(each.text, each.options) for each in pointers):
        raise DeixisError(
            f"no {heading} in {len(pointers)} rows is 0, so they look counted from 1. "
            "Count from 0; if they do, put the right option first in some row."
        )


def check_agreement(answer: Pointer, label: int, numbering: Numbering | None) -> None:
    ways: list[Way] = [by_text, by_letter]
    if by_text(answer.text, answer.options) is None:
        ways += [counted_from_0, counted_from_1] if numbering == "from 1" else [counted_from_0]
    named = [way(answer.text, answer.options) for way in ways]
    right = answer.options[label]
    if right not in [answer.options[index] for index in named if index is not None] and answer.text != str(label):
        raise RowError(
            answer.row,
            f"the label names {right!r} but the answer is {answer.text!r}; they disagree (labels count from 0)",
        )


def _read_all(pointers: Sequence[Pointer], way: Way) -> list[int] | None:
    labels = []
    for pointer in pointers:
        if (label := way(pointer.text, pointer.options)) is None:
            return None
        labels.append(label)
    return labels


def _unless_rivalled(labels: list[int], pointers: Sequence[Pointer], heading: str, rivals: Sequence[Way]) -> list[int]:
    for way in rivals:
        for pointer, label, other in zip(pointers, labels, _read_all(pointers, way) or (), strict=False):
            if pointer.options[label] != pointer.options[other]:
                raise RowError(
                    pointer.row,
                    f"{heading} {pointer.text!r} could mean the option {pointer.options[label]!r} or the option "
                    f"{pointer.options[other]!r}. If it is the option's text, add --column 'answer={heading}'; "
                    "otherwise give its number, from 0, under 'label'",
                )
    return labels


def _first_misfit(pointers: Sequence[Pointer], heading: str, ways: Sequence[Way]) -> RowError:
    """The first row that departs from the way that most rows follow."""
    misfits = min(([each for each in pointers if way(each.text, each.options) is None] for way in ways), key=len)
    row, text, options = misfits[0]
    if NUMBER.fullmatch(text) and counted_from_1(text, options) == len(options) - 1:
        return RowError(
            row, f"{heading} is {text} but there are {len(options)} options; labels count from 0, not from 1"
        )
    return RowError(
        row,
        f"{heading} is {text!r}; it must be the right option's number (from 0), letter or text, given as in the other "
        f"rows. The options are {', '.join(map(repr, options))}",
    )
