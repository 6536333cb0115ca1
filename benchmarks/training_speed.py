"""Training at `paper` size against the plain models: python -m benchmarks.training_speed

Whole steps of the real loop, on random data shaped like VQA v2's and VCR's. It needs no pretrained network.
"""

import functools
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import synthetic
from benchmarks.measuring import Row, matmul_rate, print_table, seconds
from benchmarks.plain_pptmco import PlainPptmco
from benchmarks.plain_stcgn import PlainStcgn
from deixis.cache.codec import record_scene, scene_record
from deixis.cache.shards import Store
from deixis.hardware import best_device, fast_dtype
from deixis.models.catalog import CATALOG
from deixis.models.inputs import Sizes
from deixis.tasks.batches import batch_order
from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer

SIZES = Sizes(features=2048, words=300, sentences=768, tags=50, relations=46, answers=3129)
FULL_SIZE = {"STCGN": 443_757, "PPTMCO": 212_923}
CPU_PLAIN_BATCH = {"STCGN": 32, "PPTMCO": 16}  # a full plain batch takes a CPU a minute; the optimiser is timed apart


def skewed(random, least, mean, most, count):
    return np.clip(least + random.gamma(2, (mean - least) / 2, count), least, most).round().astype(int)


def vqa_like(random, images=200):
    scenes = [synthetic.scene(random, 1 + count, SIZES.features, 1) for count in skewed(random, 10, 32, 100, images)]
    owners = np.repeat(np.arange(images), skewed(random, 3, 5.4, 30, images))
    batcher = synthetic.batcher(best_device(), SIZES.words, SIZES.sentences)
    return scenes, synthetic.open_task(
        random, scenes, owners, skewed(random, 3, 7.2, 24, len(owners)), SIZES.answers, batcher
    )


def vcr_like(random, images=160):
    """Q->A: questions of 6.6 words and answers of 7.5, each with its full stop; 2.65 questions an image."""
    scenes = [synthetic.scene(random, 1 + count, SIZES.features, 128) for count in skewed(random, 2, 12, 40, images)]
    owners = np.repeat(np.arange(images), skewed(random, 1, 2.65, 6, images))
    lengths = [[*skewed(random, 3, 7.6, 25, 1), *skewed(random, 2, 8.5, 40, 4)] for _ in owners]
    return scenes, synthetic.choice_task(
        random, scenes, owners, lengths, synthetic.batcher(best_device(), SIZES.words, SIZES.sentences)
    )


def through_store(scenes, task, folder):
    (store := Store(folder)).write((str(number), scene_record(scene)) for number, scene in enumerate(scenes))
    positions = store.find(map(str, range(len(scenes)))).tolist()
    return replace(task, scene=lambda image: record_scene(store.read(positions[image]), ""))


def timed_steps(network, task, config, batch_size, steps):
    """Questions a second, the share of time spent making batches, and useful operations a second."""
    trainer = Trainer(network, task, config)
    batches = batch_order(task.images, config.questions_together, 0, 0)[: len(task) // batch_size * batch_size].reshape(
        -1, batch_size
    )
    batches = [batches[step % len(batches)] for step in range(steps)]
    with FlopCounterMode(display=False) as counter:  # this also warms up: kernels are compiled once for each shape
        for batch in batches:
            trainer.step(trainer.pieces(batch), batch_size)
    # Attention's products are left out whole, as some of them are padding.
    operations = sum(
        count
        for op, count in counter.get_flop_counts()["Global"].items()
        if "bmm" not in str(op) and "attention" not in str(op)
    )
    times, waits, loaded = [], [], trainer.loaded(batches)
    for _ in batches:
        start = time.perf_counter()
        _, pieces = next(loaded)
        waits.append(time.perf_counter() - start)
        times.append(waits[-1] + seconds(lambda: trainer.step(pieces, batch_size), repeats=1, warm_up=0))  # noqa: B023
    # A short batch pays the optimiser more often than the paper's batch would.
    excess = seconds(trainer.optimizer.step, repeats=1, warm_up=0) * (1 - batch_size / config.batch_size)
    return batch_size / (np.mean(times) - excess), sum(waits) / sum(times), operations / sum(times)


def compare(name, plains, task):
    family = CATALOG[name.lower()]
    paper = family.presets["paper"]
    build = functools.partial(family.build, SIZES, paper.model)
    config = TrainingConfig(
        **{key.removeprefix("training."): value for key, value in paper.changes.items() if key.startswith("training.")}
    )
    on_gpu = best_device().type == "cuda"
    steps, exact = 20 if on_gpu else 2, replace(config, precision="fp32")
    plain_batch = config.batch_size if on_gpu else CPU_PLAIN_BATCH[name]
    baselines = {
        label: timed_steps(plain(build()), task, exact, plain_batch, steps)[0] for label, plain in plains.items()
    }
    for dtype in dict.fromkeys([fast_dtype(best_device()), torch.float32]):
        precision = "fp32" if dtype == torch.float32 else "bf16"
        rate, waiting, operations = timed_steps(
            build(), task, replace(config, precision=precision), config.batch_size, steps
        )
        title, limit = f"{name} training, {precision}", matmul_rate(dtype)
        for label, baseline in baselines.items():
            yield Row(title, f"{rate:.1f} questions/s", f"{baseline:.2f}, {label}", f"{rate / baseline:.1f}x")
        yield Row(
            f"{title}: arithmetic",
            f"{operations / 1e9:.0f} GFLOP/s",
            f"{limit / 1e9:.0f}, the limit",
            f"{operations / limit:.0%}",
        )
        yield Row(f"{title}: waiting for data", f"{waiting:.1%} of a step", "", "")
        yield Row(f"{title}: implied epoch of {FULL_SIZE[name]:,}", f"{FULL_SIZE[name] / rate / 60:.0f} min", "", "")


def rows():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        task = through_store(*vqa_like(random), Path(folder, "vqa"))
        yield from compare("STCGN", {"plain": PlainStcgn}, task)
        task = through_store(*vcr_like(random), Path(folder, "vcr"))
        plains = {"plain": PlainPptmco, "plain with objects shared by choices": lambda model: PlainPptmco(model, True)}
        yield from compare("PPTMCO", plains, task)


if __name__ == "__main__":
    print_table(rows())
