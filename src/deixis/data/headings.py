"""The headings that people give their columns, and what each means."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Literal, NamedTuple


def _joined(firsts: str, seconds: str) -> tuple[str, ...]:
    return tuple(first + second for first, second in product(firsts.split(), seconds.split()))


PICTURE_WORDS = "image img picture pic photo"
# For each name, the keys of the headings that mean it. A heading of an earlier group wins over one of a later.
ALIASES: dict[str, Sequence[Sequence[str]]] = {
    "image": (
        ["image"],
        [*_joined(PICTURE_WORDS, "path file filename filepath name"), "filename", "filepath"],
        [*PICTURE_WORDS.split(), "images", "pictures", "photos", "filenames"],
        ["file", "path"],
        _joined(PICTURE_WORDS, "id"),
    ),
    "question": (["question"], ["questions", "questiontext"], ["query", "prompt"]),
    "answer": (["answer"], [*_joined("correct right true gt gold", "answer"), "groundtruth", "answertext"]),
    "label": (
        ["label"],
        [*_joined("answer label correct correctchoice correctoption correctanswer", "index idx"), "answerlabel"],
    ),
    "answers": (["answers"],),
    "choices": (["choices"], ["options", "answerchoices", "answeroptions", "candidates", "alternatives"]),
    "rationales": (["rationales"],),
    "rationale": (["rationale"],),
    "rationale_label": (["rationalelabel"],),
    **{name: ([name.replace("_", "")],) for name in ("id", "boxes", "split", "answer_type", "question_type")},
}
# These name the right option only where nothing else does: beside an answer, `correct` is someone's tick.
RIGHT_OPTION_KEYS = (*_joined("correct right", "option choice letter"), "answerkey", "correct", "solution", "gold")
# What comes before the number or the letter, in the headings of a list that has a column for each item.
STEMS = {
    "choices": ("choice", "choices", "option", "options", "opt", "answerchoice", "answeroption", "alternative"),
    "answers": ("answer", "answers", "ans"),
    "rationales": ("rationale", "rationales"),
}
NUMBERED = re.compile(r"(?P<stem>.*?)(?P<place>[0-9]{1,3}|[a-j])")
Numbering = Literal["from 0", "from 1", "letters"]


class Series(NamedTuple):
    """The columns of one list, such as option_1, option_2 and option_3."""

    names: tuple[str, ...]
    numbering: Numbering
    is_whole: bool = True  # no column is missing before its last


@functools.lru_cache(1024)
def column_name(heading: str) -> str:
    """What tells one column from another: its heading, whatever the case and spacing."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", heading).strip().casefold())


def heading_key(heading: str) -> str:
    """What a heading is looked up by, so that `Image file`, `imageFile` and `IMAGE_FILE:` are alike."""
    return re.sub(r"[\s_\-.:*#()]+", "", heading.casefold())


def best_matches(groups: Sequence[Sequence[str]], names: Iterable[str]) -> list[str]:
    """The columns in the first of `groups` that has any."""
    keys = {name: heading_key(name) for name in names}
    for group in groups:
        if matches := [name for name, key in keys.items() if key in group]:
            return matches
    return []


def find_series(names: Iterable[str]) -> dict[str, Series]:
    """Columns whose headings differ only in a last number or letter, by their stem. That of A, B, C is empty."""
    places: dict[tuple[str, bool], list[tuple[int, str]]] = defaultdict(list)
    for name in names:
        if not name.startswith("(column") and (match := NUMBERED.fullmatch(heading_key(name))):
            is_letter = match["place"].isalpha()
            place = ord(match["place"]) - ord("a") if is_letter else int(match["place"])
            places[match["stem"], is_letter].append((place, name))
    found = {}
    for (stem, is_letter), columns in places.items():
        numbers, ordered = zip(*sorted(columns), strict=True)
        if is_letter and numbers[:2] != (0, 1):
            continue  # most words end in some letter
        numbering: Numbering = "letters" if is_letter else "from 0" if numbers[0] == 0 else "from 1"
        first = 1 if numbering == "from 1" else 0
        found[stem] = Series(ordered, numbering, is_whole=numbers == tuple(range(first, first + len(numbers))))
    return found
