"""Train the starter STCGN: python -m recipes.starter_stcgn DATA WORK

DATA holds coco/. WORK takes the generated questions and the runs; the same command again resumes.
"""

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
from recipes.distillation import taught_questions
from recipes.packaging import package
from recipes.unanswerable import unanswerable

SETTINGS = {
    "frozen": ["concepts"],
    "batch_size": 128,
    "pemrc": True,
    "dropout": 0.25,
    "classifier_dropout": 0.5,
    "classifier_width": 1024,
    "weight_decay": 0.2,
}
LESSONS = [(3, 2, 7e-4), (4, 1, 5e-4)]  # the student's: other photos for each question, epochs, and the rate


def skill_questions(photos, random):
    return [
        *box_questions.presence(photos, random, per_label=70),
        *box_questions.counts(photos, random, per_count=40),
        *box_questions.sides(photos, random),
        *box_questions.depths(photos, scenes_of(photos), random),
    ]


def generated_questions(data, human):
    random, photos = Random(0), training_photos(data)
    return [
        *skill_questions(photos, random),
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

    def train(name, files, start, epochs, seed=0, **changes):
        settings = SETTINGS | {"data.answers": str(work / "answers.json")} | changes
        if start.is_dir():  # each stage names all that it learns from
            settings["data.rehearsed"] = 0
        files, options = [work / f"{file}.jsonl" for file in files], {"val": work / "held_out.jsonl", "customise": hook}
        print(
            deixis.train(
                "stcgn", files, work / name, start=start, epochs=epochs, seed=seed, settings=settings, **options
            )
        )
        return work / name

    pretrained = train("pretrained", ["generated", "human"], concepts, 2)
    # Teachers that differ in more than their seed make different mistakes.
    teachers = [
        train("teacher-tuned", ["human"], pretrained, 4, rate=7e-4),
        train("teacher-plain", ["human"], concepts, 6),
        train("teacher-shallow", ["human"], concepts, 6, seed=1, tcn=False, rounds=1),
    ]
    student, photos = teachers[0], training_photos(data)
    for lesson, (copies, epochs, rate) in enumerate(LESSONS):
        taught, rehearsed = f"taught-{lesson}", f"rehearsed-{lesson}"
        if not (work / f"{taught}.jsonl").exists():
            # Half of the generated skills are rehearsed, so that they are not forgotten.
            skills = skill_questions(photos, Random(lesson))
            write_rows(work / f"{rehearsed}.jsonl", Random(1).sample(skills, len(skills) // 2))
            models, human = [deixis.load(path, customise=hook) for path in teachers], read_rows(work / "human.jsonl")
            write_rows(work / f"{taught}.jsonl", taught_questions(models, human, photos, Random(3 + lesson), copies))
        files, changes = ["human", taught, rehearsed, "unanswerable"], {"dropout": 0.15, "classifier_dropout": 0.3}
        student = train(f"student-{lesson}", files, student, epochs, rate=rate, **changes)
        teachers[0] = student
    package(student, "stcgn")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
