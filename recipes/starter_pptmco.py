"""Train the starter PPTMCO: python -m recipes.starter_pptmco DATA WORK

DATA holds coco/, rationales/ and rooms/. Share WORK with the STCGN recipe, whose first steps this one uses.
"""

import sys
from pathlib import Path
from random import Random

import deixis
from deixis.data.questions import read_questions
from recipes.choice_questions import about_tagged_boxes, as_choices, with_captions
from recipes.coco import is_held_out, read_rows, scenes_of, training_photos, write_rows
from recipes.packaging import package
from recipes.starter_stcgn import prepared

SOURCES = ("coco/choices_train.jsonl", "rationales/train.jsonl", "rooms/train.jsonl")
COLUMNS = ("image", "question", "choices", "label", "rationales", "rationale_label")


def as_row(example):
    boxes = None if example.boxes is None else [box._asdict() for box in example.boxes]
    return {name: getattr(example, name) for name in COLUMNS} | {"boxes": boxes}


def prepare(data, work):
    random, photos = Random(0), training_photos(data)
    given = [as_row(example) for source in SOURCES for example in read_questions(data / source).examples]
    write_rows(work / "choices_held_out.jsonl", [row for row in given if is_held_out(row["image"])])
    human, made = read_rows(work / "human.jsonl"), read_rows(work / "generated.jsonl")
    generated = [
        # Each of people's questions comes three times, with other wrong choices.
        *with_captions(as_choices(2 * human, random), photos, random),
        *as_choices(human, random),
        *as_choices(random.sample(made, len(made) // 8), random),
        *about_tagged_boxes(photos, scenes_of(photos), random),
    ]
    write_rows(work / "choices.jsonl", [row for row in given if not is_held_out(row["image"])] + generated)


def main(data, work):
    concepts, hook = prepared(data, work)
    if not (work / "choices.jsonl").exists():
        prepare(data, work)
    questions, held_out, out = work / "choices.jsonl", work / "choices_held_out.jsonl", work / "pptmco"
    settings = {"frozen": ["concepts"], "batch_size": 96, "dropout": 0.15}
    print(
        deixis.train(
            "pptmco", questions, out, val=held_out, start=concepts, epochs=2, settings=settings, customise=hook
        )
    )
    package(out, "pptmco")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
