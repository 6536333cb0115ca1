"""What each addition gives STCGN: python -m benchmarks.additions DATA WORK [people] [skills]

DATA holds coco/. WORK takes the tables and the runs; the same command again resumes.
`people` trains `small` on people's questions, and knocks out each part of it in turn.
`skills` trains it on a few questions of the kinds that the slightest additions are for, leaving out one at a time.
"""

import sys
import zlib
from pathlib import Path
from random import Random

import deixis
from recipes import box_questions
from recipes.coco import read_photos, read_rows, scenes_of, write_rows

PLAIN_RUN = {"data.folds": 1}
PEOPLE_SETTINGS, PEOPLE_EPOCHS = PLAIN_RUN | {"training.batch_size": 128}, 2
SKILL_ADDITIONS = "colour", "counting"
QUESTIONS_A_SKILL, SKILL_EPOCHS, SEEDS = 600, 5, 1


def people(coco, work):
    out = work / "people"
    options = {"val": coco / "val.jsonl", "epochs": PEOPLE_EPOCHS, "settings": PEOPLE_SETTINGS}
    deixis.train("stcgn", coco / "train.jsonl", out, **options)
    scores = deixis.evaluate(coco / "val.jsonl", out, knock_out=True)
    print("whole", scores["accuracy"], scores["by_answer_type"])
    for name, knocked_out in scores["knocked_out"].items():
        print(name, knocked_out["scores"]["accuracy"], f"{knocked_out['answers_changed']}% changed", flush=True)


def skill_questions(photos, asked):
    """About these photos: colour questions that people `asked`, and others made from COCO's boxes and from depth."""
    random, images = Random(0), {photo.image for photo in photos}
    kinds = {
        "presence": box_questions.presence(photos, random, per_label=10),
        "count": box_questions.counts(photos, random, per_count=10),
        "nearer": box_questions.depths(photos, scenes_of(photos), random),
        "colour": (row for row in asked if row["image"] in images and "what color" in row["question"].lower()),
    }
    for kind, generated in kinds.items():
        rows = list(generated)
        for row in random.sample(rows, min(QUESTIONS_A_SKILL, len(rows))):
            yield {key: row[key] for key in ("image", "question", "answer")} | {"question_type": kind}


def skills(coco, work):
    """Half of the training photos train, and the other half score."""
    photos, asked = read_photos(coco / "labels_train.jsonl"), read_rows(coco / "train.jsonl")
    tables = []
    for side in (0, 1):
        half = [photo for photo in photos if zlib.crc32(Path(photo.image).name.encode()) % 2 == side]
        tables.append(write_rows(work / f"skills-{side}.jsonl", list(skill_questions(half, asked))))
    variants = {"all": {}} | {f"no-{name}": {f"model.{name}": False} for name in SKILL_ADDITIONS}
    for seed in range(SEEDS):
        for name, changes in variants.items():
            options = {"val": tables[1], "epochs": SKILL_EPOCHS, "seed": seed, "settings": PLAIN_RUN | changes}
            scores = deixis.train("stcgn", tables[0], work / f"skills-{name}-{seed}", **options)["scores"]
            print(name, f"seed {seed}", scores["accuracy"], scores["by_question_type"], flush=True)


STUDIES = {"people": people, "skills": skills}

if __name__ == "__main__":
    data, work, *chosen = sys.argv[1:]
    for study in chosen or STUDIES:
        STUDIES[study](Path(data) / "coco", Path(work))
