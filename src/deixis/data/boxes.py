"""Given boxes, and the tags in text that point at them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.data.limits import MAX_BOXES, WORD, check_text
from deixis.data.records import parse_json, read_text
from deixis.types import Box, DeixisError, Tagged, region_names

TOKEN = re.compile(rf"\[\s*[^\W\d][^\[\]]{{0,80}}?\d\s*\]|\[\w+\d\]|{WORD.pattern}")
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
        label = check_text(str(entry["label"] or ""), f"label of box {number}")
        left, top, right, bottom = corners = tuple(map(float, entry["box"]))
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
    typed = TOKEN.findall(text)
    words, regions = list(typed), [0] * len(typed)
    for position, token in enumerate(typed):
        if token[0] != "[" or len(token) == 1:
            continue
        names = region_names(labels)
        name = "".join(token[1:-1].casefold().split())
        region = names.index(name) if name in names else 0
        if not labels[region]:
            known = " ".join(f"[{name}]" for name, label in zip(names, labels, strict=True) if label)
            raise DeixisError(f"{token} names no box; " + (f"the boxes are {known}" if known else "there are none"))
        regions[position], words[position] = region, labels[region]
        if labels[region].casefold() == "person":
            words[position] = PERSON_NAMES[(int(name.removeprefix("person")) - 1) % len(PERSON_NAMES)]
    return Tagged(tuple(typed), tuple(words), tuple(regions))
