"""Presence, counting and sides, in wordings that training never used: python -m benchmarks.skills DATA [MODEL]"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

import deixis
from recipes import box_questions
from recipes.coco import read_photos, write_rows

PRESENCE = ["Does this image contain {a}?", "Can you spot {a} anywhere?", "Is {a} present?", "Are any {many} in view?"]
COUNTS = [
    "How many {many} appear in this shot?",
    "How many {many} do you count?",
    "What number of {many} can be found here?",
]
SIDES = ["Does the {one} appear on the left or on the right?", "Which half holds the {one}, right or left?"]
SIDE_CLAIMS = ["Is the {one} located toward the {side}?"]
PAIR_SIDES = ["Does the {one} sit left or right of the {other}?"]
PAIR_CLAIMS = ["Is the {one} positioned {side} of the {other}?"]


def balanced(rows, random):
    """As many of each answer as the rarest has."""
    by_answer = defaultdict(list)
    for row in rows:
        by_answer[row["answer"]].append(row)
    return [row for group in by_answer.values() for row in random.sample(group, min(map(len, by_answer.values())))]


def main(data, model=None):
    random, photos = Random(0), read_photos(Path(data) / "coco/labels_val.jsonl")
    sides = list(box_questions.sides(photos, random, (SIDES, SIDE_CLAIMS, PAIR_SIDES, PAIR_CLAIMS)))
    skills = {
        "presence": box_questions.presence(photos, random, 12, PRESENCE),
        "counts from 0 to 5": box_questions.counts(photos, random, 1000, COUNTS, most=5),
        "left or right": [row for row in sides if row["answer"] in ("left", "right")],
        "left or right, as yes or no": [row for row in sides if row["answer"] in ("yes", "no")],
    }
    model = deixis.load(model)
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in skills.items():
            result = deixis.evaluate(write_rows(Path(folder, "skill.jsonl"), balanced(rows, random)), model)
            print(f"{name}: {result['accuracy']:.1f}% of {result['questions']}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
