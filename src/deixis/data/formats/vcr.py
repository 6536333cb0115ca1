"""VCR's JSON Lines. Only the fields named here are read, so those that leak the label never reach a model."""

import functools
import os
from pathlib import Path

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, Source, check_label, examples_of
from deixis.data.limits import MAX_BOXES, check_choices, check_text
from deixis.data.reading import Reading
from deixis.data.records import json_records, parse_json, read_bytes, read_text
from deixis.types import Box, DeixisError, box_names

Tokens = list[str | list[int]]


class _Row(msgspec.Struct):
    annot_id: str
    img_fn: str
    metadata_fn: str
    objects: list[str]
    question: Tokens
    answer_choices: list[Tokens]
    rationale_choices: list[Tokens] = []
    answer_label: int | None = None
    rationale_label: int | None = None


class _Metadata(msgspec.Struct):
    boxes: list[list[float]]


def _recognises(source: Source) -> bool:
    return "img_fn" in source.keys and bool(source.keys & {"annot_id", "metadata_fn", "answer_choices"})


def _read(path: Path, reading: Reading) -> Questions:
    folder = Path(os.path.abspath(reading.images or path.parent / "vcr1images"))
    if reading.images and (folder / "vcr1images").is_dir():
        folder /= "vcr1images"
    boxes_of = functools.cache(lambda name, labels: _read_boxes(folder / name, labels))

    def example(number: int, record: object) -> Example:
        row = msgspec.convert(record, _Row)
        names = box_names(row.objects)
        choices = check_choices([_text(tokens, names) for tokens in row.answer_choices], "answer")
        rationales = [_text(tokens, names) for tokens in row.rationale_choices]
        return Example(
            id=row.annot_id,
            image=os.path.join(folder, row.img_fn),
            question=check_text(_text(row.question, names), "question"),
            source=str(path),
            row=number,
            choices=choices,
            label=check_label(row.answer_label, choices),
            rationales=check_choices(rationales, "rationale") if rationales else (),
            rationale_label=check_label(row.rationale_label, rationales),
            boxes=boxes_of(row.metadata_fn, tuple(row.objects)) if reading.with_boxes else None,
        )

    return Questions(path, FORMAT.name, examples_of(json_records(read_text(path), path), example, path))


def _text(tokens: Tokens, names: list[str]) -> str:
    """A tag of several objects becomes one tag each. Literal brackets are kept from looking like tags."""
    words = []
    for token in tokens:
        if isinstance(token, str):
            words.append(token.replace("[", "(").replace("]", ")"))
        elif all(0 <= index < len(names) for index in token):
            words += [f"[{names[index]}]" for index in token]
        else:
            raise DeixisError(f"tag {token} is not among its {len(names)} objects")
    return " ".join(words)


def _read_boxes(path: Path, labels: tuple[str, ...]) -> tuple[Box, ...]:
    boxes = parse_json(read_bytes(path), path, _Metadata).boxes
    if len(boxes) != len(labels) or any(len(box) < 4 for box in boxes):
        raise DeixisError(f"{path} does not hold a box for each of the row's {len(labels)} objects")
    if len(boxes) > MAX_BOXES:
        raise DeixisError(f"{len(boxes):,} boxes; the limit is {MAX_BOXES}")
    return tuple(Box(label, (box[0], box[1], box[2], box[3])) for label, box in zip(labels, boxes, strict=True))


FORMAT = Format("vcr", _recognises, _read)
