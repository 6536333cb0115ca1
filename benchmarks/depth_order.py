"""How often the depth head orders two points rightly: python -m benchmarks.depth_order FOLDER...

A folder holds NAME.jpg and NAME.depth.png (0: no measurement, 255: nearest).
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import deixis


def order_accuracy(z, truth, random, pairs=5000):
    """The share of random pairs, a tenth of the range apart or more, that `z` puts in the true order."""
    nearness = -np.asarray(Image.fromarray(z.astype(np.float32)).resize(truth.shape[::-1], Image.Resampling.BILINEAR))
    nearness, truth = nearness[truth > 0], truth[truth > 0].astype(float)
    first, second = random.integers(len(truth), size=(2, pairs))
    gap = truth[first] - truth[second]
    clear = np.abs(gap) > np.ptp(truth) / 10
    return np.mean(((nearness[first] - nearness[second]) * gap > 0)[clear])


def main(folders):
    model = deixis.load()
    for folder in folders:
        random = np.random.default_rng(0)
        scores = []
        for path in sorted(Path(folder).glob("*.jpg")):
            truth = np.asarray(Image.open(path.with_suffix(".depth.png")))
            scores.append(order_accuracy(model.perceive(path, boxes=[]).depth, truth, random))
        print(f"{folder}: {100 * np.mean(scores):.1f}% of pairs, {len(scores)} pictures")


if __name__ == "__main__":
    main(sys.argv[1:])
