"""VQA's official questions and annotations files."""

import functools
import os
import re
import sys
from pathlib import Path

import msgspec

from deixis.data.example import Example
from deixis.data.limits import check_text
from deixis.data.records import parse_json, read_text
from deixis.types import DeixisError


class _Question(msgspec.Struct, gc=False):
    question_id: int
    image_id: int
    question: str


class _Questions(msgspec.Struct):
    questions: list[_Question]
    data_subtype: str = ""


class _Answer(msgspec.Struct, gc=False):
    answer: str


class _Annotation(msgspec.Struct, gc=False):
    question_id: int
    answers: list[_Answer]
    answer_type: str | None = None
    question_type: str | None = None


class _Annotations(msgspec.Struct):
    annotations: list[_Annotation]


def read_vqa(text: str, path: Path, images: Path | None, annotations: Path | None) -> tuple[list[Example], str]:
    """The examples, and the name of the split."""
    file = parse_json(text, path, _Questions)
    beside = path.with_name(re.sub("OpenEnded_|MultipleChoice_", "", path.name).replace("questions", "annotations"))
    annotations = annotations or (beside if beside != path and beside.exists() else None)
    by_id = {}
    if annotations:
        by_id = {a.question_id: a for a in parse_json(read_text(annotations), annotations, _Annotations).annotations}
    split = file.data_subtype.replace("-dev", "")  # test-dev's images are test's
    locate = functools.cache(lambda image_id: _locate(image_id, split, os.path.abspath(images or path.parent)))
    examples, source = [], str(path)
    for number, entry in enumerate(file.questions, 1):
        try:
            question = check_text(entry.question, "question")
        except DeixisError as error:
            raise DeixisError(f"{path}, row {number}: {error}") from error
        known = by_id.pop(entry.question_id, None)
        if annotations and not known:
            raise DeixisError(f"{path}, row {number}: {annotations} has no answers for question {entry.question_id}")
        answers = tuple(sys.intern(answer.answer) for answer in known.answers) if known else ()
        types = (known.answer_type, known.question_type) if known else (None, None)
        examples.append(Example(entry.question_id, locate(entry.image_id), question, source, number, answers, *types))
    return examples, file.data_subtype


def _locate(image_id: int, split: str, folder: str) -> str:
    official = f"COCO_{split}_{image_id:012d}.jpg"
    names = (f"{split}/{official}", official, f"{image_id}.jpg", f"{image_id:012d}.jpg")
    paths = [os.path.join(folder, name) for name in names]
    return next(filter(os.path.exists, paths), paths[0])
