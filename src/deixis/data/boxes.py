"""Given boxes, and the tags in text that point at them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.data.cells import cell_text
from deixis.data.limits import MAX_BOXES, WORD, check_text
from deixis.data.records import parse_json, read_text
from deixis.types import Box, DeixisError, Tagged, region_names

TOKEN = re.compile(rf"\[[^\[\]]{{1,90}}\]|{WORD.pattern}")
NUMBERED_TAG = re.compile(r"\[\s*[^\W\d].*\d\s*\]|\[\w+\d\]", re.DOTALL)
SHORTEST_THING = 3  # letters; a shorter word in brackets is a unit or an option's letter
NOT_THINGS = frozenset({"sic", "blank", "image", "unclear", "illegible", "optional", "redacted", "unknown"})
# A sentence encoder makes more of a name than of "person", and these say nothing of gender.
PERSON_NAMES = ("alex", "sam", "jordan", "taylor", "morgan", "robin", "jamie", "drew", "blake", "dana", "lee", "chris")


def read_boxes(entries: Any) -> tuple[Box, ...]:
    """Check a list of `label` and `box`."""
    if not isinstance(entries, list | tuple):
        raise DeixisError('boxes must be a list like [{"label": "dog", "box": [left, top, right, bottom]}]')
    if len(entries) > MAX_BOXES:
        raise DeixisError(f"{len(entries):,} boxes; the limit is {MAX_BOXES}")
    boxes = tuple(_read_box(entry, number) for number, entry in enumerate(entries, 1))
    for number, (_, corners) in enumerate(boxes, 1):
        if max(corners) <= 1.01:
            raise DeixisError(f"box {number}, {list(corners)}, looks like fractions; give its corners in pixels")
    return boxes


def read_boxes_file(path: Path, size: tuple[int, int]) -> tuple[Box, ...]:
    entries = parse_json(read_text(path), path)
    try:
        box_fractions(boxes := read_boxes(entries), size)
    except DeixisError as error:
        raise DeixisError(f"{path}: {error}") from error
    return boxes


def _read_box(entry: Any, number: int) -> Box:
    entry = entry._asdict() if isinstance(entry, Box) else entry
    try:
        entry = {key.strip().casefold(): value for key, value in entry.items()}
        label = check_text(cell_text(entry["label"]), f"label of box {number}")
        if isinstance(entry["box"], str | bytes):
            raise TypeError("each digit of a text would be taken for a corner")
        left, top, right, bottom = corners = tuple(map(float, entry["box"]))
    except OverflowError as error:
        raise DeixisError(f"box {number} has a corner far too large for any picture") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DeixisError(f"box {number} needs a 'label' and a 'box' of four numbers") from error
    if not (all(map(math.isfinite, corners)) and left < right and top < bottom):
        raise DeixisError(f"box {number}, {list(corners)}, is inverted or empty; give left, top, right, bottom")
    return Box(label, (left, top, right, bottom))


def box_fractions(boxes: Sequence[Box], size: tuple[int, int]) -> np.ndarray:
    """K x 4 corners as fractions. Overhang is trimmed; a box whose middle is off the picture is refused."""
    fractions = np.array([box.box for box in boxes], np.float64).reshape(-1, 4) / np.tile(size, 2)
    outside = (np.abs((fractions[:, :2] + fractions[:, 2:]) / 2 - 0.5) > 0.55).any(1)
    if outside.any():
        index = int(outside.argmax())
        raise DeixisError(f"box {index + 1}, {list(boxes[index].box)}, lies outside the {size[0]}x{size[1]} picture")
    return fractions.clip(0, 1).astype(np.float32)


def resolve_tags(text: str, labels: tuple[str, ...]) -> Tagged:
    """Split `text` into words, and tie each tag to its region. `labels` are the scene's."""
    typed: list[str] = []
    regions: list[int] = []
    for token in TOKEN.findall(text):
        region = _tagged_region(token, labels) if token[0] == "[" and len(token) > 1 else 0
        pieces = [token] if region else WORD.findall(token)
        typed += pieces
        regions += [region] * len(pieces)
    words = [_word_for(region, labels) if region else token for token, region in zip(typed, regions, strict=True)]
    return Tagged(tuple(typed), tuple(words), tuple(regions))


def _tagged_region(token: str, labels: tuple[str, ...]) -> int:
    """The region that bracketed text tags, or 0 if it is plainly no tag, as `[sic]` and `[in metres]` are."""
    name = _squeezed(token[1:-1])
    names = region_names(labels)
    boxes = [region for region in range(1, len(labels)) if labels[region]]
    matches = [region for region in boxes if names[region] == name]
    matches = matches or [region for region in boxes if _squeezed(labels[region]) == name]
    if len(matches) == 1:
        return matches[0]
    if not matches and not _looks_like_tag(token):
        return 0
    known = " ".join(f"[{names[region]}]" for region in boxes)
    fault = f"could be any of {len(matches)} boxes" if matches else "names no box"
    raise DeixisError(f"{token} {fault}; " + (f"the boxes are {known}" if known else "there are none"))


def _looks_like_tag(token: str) -> bool:
    word = token[1:-1].strip()
    names_a_thing = word.isalpha() and len(word) >= SHORTEST_THING and word.casefold() not in NOT_THINGS
    return NUMBERED_TAG.fullmatch(token) is not None or (names_a_thing and not word.isupper())


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())


def _word_for(region: int, labels: tuple[str, ...]) -> str:
    if labels[region].casefold() != "person":
        return labels[region]
    number = int(region_names(labels)[region].removeprefix("person"))
    return PERSON_NAMES[(number - 1) % len(PERSON_NAMES)]
