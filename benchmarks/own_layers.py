"""What our GRU saves STCGN on a CPU, against torch's: python -m benchmarks.own_layers [PRESET...]

Whole training steps on random data shaped like VQA v2's, in CPU time. The variants take turns, so that they meet the
same load, and each one's fastest quarter of steps is averaged, as other work only ever slows a step.
"""

import sys
import time
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from benchmarks.training_speed import SIZES, vqa_like
from deixis.models import layers
from deixis.models.catalog import CATALOG
from deixis.tasks.batches import batch_order
from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer

BATCH, REPEATS = 128, 24
VARIANTS = {
    "ours": nullcontext,
    "torch's GRU": lambda: patch.object(layers, "_recur_on_cpu", layers.recur_by_torch),
}


def step_seconds(preset, repeats=REPEATS):
    family, (_, task) = CATALOG["stcgn"], vqa_like(np.random.default_rng(0))
    trainer = Trainer(family.build(SIZES, family.presets[preset].model), task, TrainingConfig())
    pieces = trainer.pieces(batch_order(task.images, 6, 0, 0)[:BATCH])
    trainer.step(pieces, BATCH)  # compiles the kernels
    times = {name: [] for name in VARIANTS}
    for _ in range(repeats):
        for name, variant in VARIANTS.items():
            with variant():
                start = time.process_time()
                trainer.step(pieces, BATCH)
                times[name].append(time.process_time() - start)
    return {name: round(float(np.mean(sorted(seconds)[: repeats // 4])), 3) for name, seconds in times.items()}


if __name__ == "__main__":
    for preset in sys.argv[1:] or ["small", "paper"]:
        print(preset, step_seconds(preset), flush=True)
