"""Whether depth does its job: python -m benchmarks.nearer DATA WORK

"Which is nearer?" is labelled by the Kinect's depth, while the models see only predicted depth.
"""

import sys
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from benchmarks.pptmco_runs import report, trained
from deixis.data.boxes import box_fractions
from deixis.data.questions import read_questions
from deixis.types import box_names
from recipes.coco import write_rows

PAIRS_AN_IMAGE, CLEAR_GAP, EPOCHS = 12, 0.1, 3
VARIANTS = {
    "eq10-as-published": {"training.pemrc_quick_start": False},
    "no-pemrc": {"training.pemrc": False},
    "no-depth": {"model.positions": "2d", "model.depth_attention": False},
}


def nearness(depth, box):
    """The median of the measured points in a box, from 0 to 1; NaN where there are none."""
    left, top, right, bottom = (box * np.tile(depth.shape[::-1], 2)).astype(int)
    inside = depth[top : bottom + 1, left : right + 1]
    return np.median(inside[inside > 0]) / 255 if inside.any() else np.nan


def questions(data, split, random):
    for image, boxes in {e.image: e.boxes for e in read_questions(data / f"rooms/{split}.jsonl").examples}.items():
        depth = np.asarray(Image.open(data / f"depth/nyu-test/image{int(Path(image).stem)}.depth.png"))
        values = [nearness(depth, box) for box in box_fractions(boxes, Image.open(image).size)]
        tags = [f"[{name}]" for name in box_names(box.label for box in boxes)]
        pairs = [(a, b) for a, b in combinations(range(len(boxes)), 2) if abs(values[a] - values[b]) > CLEAR_GAP]
        for pair in random.sample(pairs, min(PAIRS_AN_IMAGE, len(pairs))):
            a, b = random.sample(pair, 2)
            about = {
                "image": image,
                "boxes": [box._asdict() for box in boxes],
                "question": f"which is nearer, {tags[a]} or {tags[b]}?",
            }
            yield about | {"choices": [tags[a], tags[b]], "label": int(values[b] > values[a])}


def main(data, work):
    train, val = (
        write_rows(work / f"nearer-{split}.jsonl", questions(data, split, Random(0))) for split in ("train", "val")
    )
    report("full", val, trained(train, work / "nearer", EPOCHS), knock_out=True)
    for name, settings in VARIANTS.items():
        report(name, val, trained(train, work / f"nearer-{name}", EPOCHS, settings=settings))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
