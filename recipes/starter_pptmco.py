"""Train the starter PPTMCO: python -m recipes.starter_pptmco DATA WORK

It needs `recipes.teacher_labels` to have run in WORK, and turns STCGN's questions into choices.
The same command again resumes.
"""

import sys
from itertools import product
from pathlib import Path
from random import Random

import deixis
from deixis.checkpoint.folder import weights_path
from deixis.data.questions import read_questions
from recipes import choice_questions, starter_questions
from recipes.coco import is_held_out, read_rows, scenes_of, training_photos, write_rows
from recipes.packaging import package
from recipes.rationale_questions import with_captions, with_reasons
from recipes.starter_questions import some
from recipes.statements import answer_of

SOURCES = {"coco/choices_train.jsonl": 1, "rationales/train.jsonl": 3, "rooms/train.jsonl": 1}  # and their repeats
COLUMNS = ("image", "question", "choices", "label", "rationales", "rationale_label")
TAUGHT, BORROWED, MADE, TWO_WAY = 30_000, 15_000, 6000, 10_000
WITH_CAPTIONS, WITH_REASONS = 8000, 14_000
TAGGED_SHARE = 0.25
EPOCHS = 2
SETTINGS = {"optimizer": "muon", "rate": 3e-3, "noam_peak": None, "batch_size": 192, "questions_together": 4}
TAUGHT_AGAIN, REHEARSED = 55_000, 40_000
SECOND_SETTINGS = {"rate": 1.5e-3, "dropout": 0.2, "weight_decay": 0.1}


def as_row(example):
    boxes = None if example.boxes is None else [box._asdict() for box in example.boxes]
    return {name: getattr(example, name) for name in COLUMNS} | {"boxes": boxes}


def from_open_questions(work, photos, random):
    human, taught, borrowed, made = (
        read_rows(work / f"{name}.jsonl") for name in ("human", "taught", "borrowed", "made")
    )
    taught = [row | {"answer": answer} for row in taught if (answer := answer_of(row))]
    captioned = some(choice_questions.as_choices(human, random), WITH_CAPTIONS, random)
    return [
        *with_captions(captioned, photos, random),
        *some(with_reasons(choice_questions.as_choices(human + taught, random), photos, random), WITH_REASONS, random),
        *choice_questions.as_choices(human, random),
        *some(choice_questions.as_choices(taught, random), TAUGHT, random),
        *some(choice_questions.as_choices(borrowed, random), BORROWED, random),
        *some(choice_questions.as_choices(made, random), MADE, random),
        *some(choice_questions.as_two_ways(human + some(made, len(human), random), random), TWO_WAY, random),
    ]


def about_boxes(photos, scenes, random):
    labels = sorted({label for photo in photos for label in photo.labels})
    yield from choice_questions.about_tagged_boxes(2 * photos, 2 * scenes, random)
    for photo, scene in zip(photos, scenes, strict=True):
        yield from choice_questions.about_detected_labels(photo, scene, labels, random)
    for photo, ways in product((photo for photo in photos if len(photo.labels) > 1), (2, 4)):
        yield from choice_questions.about_hidden_labels(photo, random, 4, ways, labels, reworded=True)


def prepare(data, work):
    random, photos = Random(0), training_photos(data)
    scenes = scenes_of(photos)
    given = {source: list(map(as_row, read_questions(data / source).examples)) for source in SOURCES}
    write_rows(work / "choices_held_out.jsonl", [r for rows in given.values() for r in rows if is_held_out(r["image"])])
    rows = [
        row for source, repeats in SOURCES.items() for row in repeats * given[source] if not is_held_out(row["image"])
    ]
    by_image = {photo.image: scene for photo, scene in zip(photos, scenes, strict=True)}
    for row in from_open_questions(work, photos, random):
        is_tagged = row["image"] in by_image and random.random() < TAGGED_SHARE
        rows.append(choice_questions.with_tags(row, by_image[row["image"]]) if is_tagged else row)
    write_rows(work / "choices.jsonl", [*rows, *about_boxes(photos, scenes, random)])


def prepare_second_lesson(data, work):
    """More of the teacher's answers, and people's with new wrong choices, beside a share of the first lesson's."""
    random, (human, taught) = Random(1), (read_rows(work / f"{name}.jsonl") for name in ("human", "taught"))
    taught = [row | {"answer": answer} for row in taught if (answer := answer_of(row))]
    rows = [
        *some(choice_questions.as_choices(taught, random), TAUGHT_AGAIN, random),
        *choice_questions.as_choices(human, random),
        *(row for row in read_rows(data / "coco/choices_train.jsonl") if not is_held_out(row["image"])),
        *some(read_rows(work / "choices.jsonl"), REHEARSED, random),
    ]
    for name, table in {"second": rows, "second_held_out": read_rows(work / "choices_held_out.jsonl")}.items():
        without_rationales = ({key: row[key] for key in (*COLUMNS[:4], "boxes") if key in row} for row in table)
        write_rows(work / f"{name}.jsonl", without_rationales)


def second_lesson(data, work):
    """For the answer network alone."""
    if not (work / "second_held_out.jsonl").exists():
        prepare_second_lesson(data, work)
    options = {"val": work / "second_held_out.jsonl", "epochs": 1, "settings": SETTINGS | SECOND_SETTINGS}
    start = weights_path(work / "pptmco", "answer")
    print(deixis.train("pptmco", work / "second.jsonl", work / "second", start=start, **options))


def main(data, work):
    if not (work / "answers.json").exists():
        starter_questions.prepare(data, work)
    if not (work / "choices.jsonl").exists():
        prepare(data, work)
    options = {"val": work / "choices_held_out.jsonl", "epochs": EPOCHS, "settings": SETTINGS}
    print(deixis.train("pptmco", work / "choices.jsonl", work / "pptmco", **options))
    second_lesson(data, work)
    package(work, "pptmco", answer_run=work / "second")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
