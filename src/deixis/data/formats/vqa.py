"""VQA's official questions and annotations files. OK-VQA and the abstract scenes share their layout and rule."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from deixis.data.example import Example, Questions
from deixis.data.formats.format import Format, PictureFolders, Source, examples_of
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.data.records import parse_json, read_text
from deixis.types import DeixisError


class _Question(msgspec.Struct, gc=False):
    question_id: int
    image_id: int
    question: str


class _Questions(msgspec.Struct):
    questions: list[_Question]
    data_type: str = ""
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


def _recognises(source: Source) -> bool:
    """Annotations are recognised too, to say which file is wanted."""
    is_annotations = source.has_list("annotations") and "question" not in source.keys
    return (source.has_list("questions") or is_annotations) and "question_id" in source.keys


def _read(path: Path, reading: Reading) -> Questions:
    if not Source(path).has_list("questions"):
        raise DeixisError(f"{path}: these are VQA's annotations; give the questions file beside it")
    file = parse_json(read_text(path), path, _Questions)
    annotations = reading.annotations or _annotations_beside(path)
    by_id = {}
    if annotations:
        by_id = {a.question_id: a for a in parse_json(read_text(annotations), annotations, _Annotations).annotations}
    locate = _abstract_scenes if file.data_type.startswith("abstract") else _photos
    picture_of = locate(reading.images or path.parent, file)

    def example(number: int, entry: _Question) -> Example:
        known = by_id.pop(entry.question_id, None)
        if annotations and not known:
            raise DeixisError(f"{annotations} has no answers for question {entry.question_id}")
        return Example(
            id=entry.question_id,
            image=picture_of(entry.image_id),
            question=check_text(entry.question, "question"),
            source=str(path),
            row=number,
            answers=tuple(sys.intern(answer.answer) for answer in known.answers) if known else (),
            answer_type=known.answer_type if known else None,
            question_type=known.question_type if known else None,
        )

    examples = examples_of(enumerate(file.questions, 1), example, path)
    return Questions(path, FORMAT.name, examples, official_split=file.data_subtype)


def _annotations_beside(path: Path) -> Path | None:
    beside = path.with_name(re.sub("OpenEnded_|MultipleChoice_", "", path.name).replace("questions", "annotations"))
    return beside if beside != path and beside.exists() else None


def _photos(root: Path, file: _Questions) -> Callable[[int], str]:
    split = file.data_subtype.replace("-dev", "")  # test-dev's images are test's
    folders = PictureFolders(root, split)
    return lambda number: folders.find(f"COCO_{split}_{number:012d}.jpg", f"{number}.jpg", f"{number:012d}.jpg")


def _abstract_scenes(root: Path, file: _Questions) -> Callable[[int], str]:
    """The balanced scenes of 2017 kept 2015 in their files' names."""
    stem = f"{file.data_type}_{file.data_subtype}"
    folders = PictureFolders(root, f"scene_img_{stem}", file.data_subtype)
    stems = (stem, stem.replace("2017", "2015"))
    return lambda number: folders.find(*(f"{stem}_{number:012d}.png" for stem in stems), f"{number}.png")


FORMAT = Format("vqa", _recognises, _read, options=("images", "annotations"))
