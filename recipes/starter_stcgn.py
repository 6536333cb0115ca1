"""Train the starter STCGN: python -m recipes.starter_stcgn DATA WORK

DATA holds coco/. WORK takes the generated questions and the runs; the same command again resumes.
"""

import functools
import json
import sys
from pathlib import Path
from random import Random

import deixis
from deixis.scoring.answers import build_vocabulary
from recipes import box_questions
from recipes.answer_claims import answer_claims
from recipes.caption_questions import caption_questions
from recipes.coco import is_held_out, read_rows, scenes_of, training_photos, write_rows
from recipes.concepts import FOLDS, cross_fitted, train_concepts
from recipes.packaging import package
from recipes.unanswerable import unanswerable

REHEARSED = 0.2  # of the generated questions stay in the second stage, so that it does not forget them


def generated_questions(data, human):
    random, photos = Random(0), training_photos(data)
    return [
        *box_questions.presence(photos, random, per_label=70),
        *box_questions.counts(photos, random, per_count=40),
        *box_questions.sides(photos, random),
        *box_questions.depths(photos, scenes_of(photos), random),
        *box_questions.kinds(photos, random),
        *caption_questions(photos, random),
        *answer_claims(human, random),
    ]


def prepare(data, work):
    human = read_rows(data / "coco/train.jsonl")
    write_rows(work / "held_out.jsonl", [row for row in human if is_held_out(row["image"])])
    human = [row for row in human if not is_held_out(row["image"])]
    generated = generated_questions(data, human)
    answers = build_vocabulary([row.get("answers") or [row["answer"]] for row in human], 2)
    answers += [
        answer for answer in build_vocabulary([[row["answer"]] for row in generated], 12) if answer not in answers
    ]
    (work / "answers.json").write_text(json.dumps(answers))
    known = set(answers)
    generated = [row for row in generated if row["answer"] in known]
    write_rows(work / "human.jsonl", human)
    write_rows(work / "rehearsed.jsonl", Random(1).sample(generated, int(REHEARSED * len(generated))))
    write_rows(work / "unanswerable.jsonl", unanswerable(training_photos(data), Random(2), 1200))
    write_rows(work / "generated.jsonl", generated)


def prepared(data, work):
    """Make the questions and pre-train the concepts, unless that is done. Returns their file and hook."""
    if not (work / "generated.jsonl").exists():
        prepare(data, work)
    folds = [work / f"concepts-without-{fold}.safetensors" for fold in range(FOLDS)]
    for fold, path in [(None, concepts := work / "concepts.safetensors"), *enumerate(folds)]:
        if not path.exists():
            train_concepts(data, path, without_fold=fold)
    return concepts, cross_fitted(folds)


def main(data, work):
    concepts, hook = prepared(data, work)
    human, generated, rehearsed, unknown, held_out = (
        work / f"{name}.jsonl" for name in ("human", "generated", "rehearsed", "unanswerable", "held_out")
    )
    settings = {"data.answers": str(work / "answers.json"), "frozen": ["concepts"], "batch_size": 128, "pemrc": True}
    train = functools.partial(deixis.train, "stcgn", val=held_out, epochs=3, customise=hook)
    first, second = work / "stcgn-pretrained", work / "stcgn"
    train([generated, human], first, start=concepts, settings=settings)
    print(train([human, rehearsed, unknown], second, start=first, settings=settings | {"rate": 5e-4}))
    package(second, "stcgn")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
