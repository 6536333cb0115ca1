"""Whether depth does its job: python -m benchmarks.nearer DATA WORK

"Which is nearer?" is labelled by the Kinect's depth, while the models see only predicted depth.
"""

import sys
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

import deixis
from deixis.data.boxes import box_fractions
from deixis.data.questions import read_questions
from deixis.types import box_names
from recipes.coco import write_rows

PAIRS_AN_IMAGE, CLEAR_GAP = 12, 0.1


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


def hide_appearance(network):
    """The depth head reads only DINOv2's features, so a model that sees those has the same depth to learn from."""
    network.enhancer.appearance.register_forward_pre_hook(lambda _, inputs: 0 * inputs[0])


def main(data, work):
    train, val = (
        write_rows(work / f"nearer-{split}.jsonl", questions(data, split, Random(0))) for split in ("train", "val")
    )
    for seen, customise in {"": None, "-no-appearance": hide_appearance}.items():
        for name, settings in {"2d": {"positions": "2d", "depth_attention": False}, "full": {}}.items():
            out, options = work / f"nearer-{name}{seen}", {"settings": settings, "customise": customise}
            deixis.train("pptmco", train, out, preset="small-paper", epochs=6, **options)
            result = deixis.evaluate(val, deixis.load(out, customise=customise))
            print(f"{name}{seen}: {result['q_a']:.1f}% of {result['questions']:,}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
