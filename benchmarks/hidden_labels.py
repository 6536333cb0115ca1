"""Whether a tag carries its object: python -m benchmarks.hidden_labels DATA WORK

"What is [thing2]?", on COCO's own boxes with every label hidden. The choices are things in the same photo.
"""

import sys
from pathlib import Path
from random import Random

from benchmarks.pptmco_runs import report, trained
from recipes.choice_questions import about_hidden_labels
from recipes.coco import read_photos, write_rows

TRAINING_PHOTOS, DRAWS, EPOCHS = 2000, 3, 3  # each draw asks about other boxes, with other wrong choices


def written(path, photos, ways, absent=()):
    random = Random(0)
    rows = [row for photo in photos for row in about_hidden_labels(photo, random, ways=ways, absent=absent)]
    return write_rows(path, rows)


def main(data, work):
    train, val = (
        [photo for photo in read_photos(data / f"coco/labels_{split}.jsonl") if len(photo.labels) > 1]
        for split in ("train", "val")
    )
    questions = written(work / "hidden-train.jsonl", DRAWS * train[:TRAINING_PHOTOS], ways=2)
    model = trained(questions, work / "hidden", EPOCHS)
    report("two choices", written(work / "hidden-val-2.jsonl", val, ways=2), model, knock_out=True)
    report("four choices, all in the photo", written(work / "hidden-val-4.jsonl", val, ways=4), model)
    labels = sorted({label for photo in train for label in photo.labels})
    report("four choices, in the photo if it has enough", written(work / "hidden-val-any.jsonl", val, 4, labels), model)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
