"""Whether STCGN's signals start at a usable size, and learn a relation: python -m benchmarks.partners

A scene has six objects of different colours, in three pairs of one shape. A question names a colour, and the answer
is the colour of that object's partner. Picking one object cannot answer it, so it needs messages.
It uses no pretrained network.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks import synthetic
from deixis.data.example import Example
from deixis.models.catalog import CATALOG
from deixis.models.inputs import Sizes
from deixis.scoring.answers import Targets
from deixis.tasks.open import OpenTask
from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer
from deixis.types import Parse

COLOURS = ["red", "green", "blue", "yellow", "brown", "gray", "cyan", "purple"]
SHAPES, OBJECTS = 4, 6
SIZES = Sizes(features=len(COLOURS) + SHAPES, words=32, tags=50, relations=46, answers=len(COLOURS))


def partner_task(questions, seed):
    random = np.random.default_rng(seed)
    blank = synthetic.scene(random, OBJECTS, SIZES.features, depth_side=1)
    scenes, parses, examples = [], [], []
    for row in range(questions):
        colours = random.permutation(len(COLOURS))[:OBJECTS]
        shapes = random.permutation(SHAPES)[: OBJECTS // 2].repeat(2)  # so the first two objects are partners
        features = np.hstack([np.eye(len(COLOURS))[colours], np.eye(SHAPES)[shapes]])
        scenes.append(replace(blank, features=features, boxes=np.full((OBJECTS, 4), 0.5)))
        words = COLOURS[colours[0]], "object", "partner"
        parses.append(Parse(words, ("T0", "T1", "T1"), (1, 2, -1), ("r0", "r1", "r2")))
        examples.append(Example(row, "", " ".join(words), "partners", row, (COLOURS[colours[1]],)))
    batcher = replace(synthetic.batcher(torch.device("cpu"), SIZES.words, 1), sentences=None)
    images = np.arange(questions)
    return OpenTask(examples, images, scenes.__getitem__, batcher, parses.__getitem__, COLOURS, Targets(COLOURS))


def accuracy_after_training(config, training, questions, seed=0):
    """In percent, on 500 new scenes."""
    torch.manual_seed(seed)
    trainer = Trainer(CATALOG["stcgn"].build(SIZES, config), partner_task(questions, seed), training)
    with tempfile.TemporaryDirectory() as folder:
        trainer.fit(None, Path(folder), lambda *_: None, trial=True)
    return trainer.validate(partner_task(500, seed + 1))[1]


def preset(name):
    """A preset's model and training settings."""
    chosen = CATALOG["stcgn"].presets[name]
    changes = {
        key.removeprefix("training."): value for key, value in chosen.changes.items() if key.startswith("training.")
    }
    return chosen.model, TrainingConfig(**changes)


def first_signals(config):
    """For each stage of an untrained network: how much its output varies between random words, regions or questions."""
    torch.manual_seed(0)
    random, sizes = np.random.default_rng(0), Sizes(features=2048, words=300, tags=50, relations=46, answers=3129)
    scenes = [synthetic.scene(random, 32, sizes.features, 1) for _ in range(16)]
    batcher = synthetic.batcher(torch.device("cpu"), sizes.words, 1)
    task = synthetic.open_task(random, scenes, np.arange(16), np.full(16, 7), sizes.answers, batcher)
    network, seen = CATALOG["stcgn"].build(sizes, config).eval(), {}
    for name, module in network.named_modules():
        module.register_forward_hook(lambda _, inputs, output, name=name: seen.update({name: (inputs[0], output)}))
    with torch.no_grad():
        network(task.inputs(np.arange(16)))
    signals = {
        "words": seen["words"][1],
        "phrases (Eq. 4)": seen["tree"][1],
        "q (Eq. 6)": seen["sequence"][1][1],
        "instructions (Eq. 7)": seen["instruction"][1][0],
        "v (Eq. 8)": seen["regions"][1],
        "messages (Eq. 10)": seen["messages.exchange"][1][0],
        "attended vector (Eq. 13)": seen["w17"][0][:, : config.context_width],
    }
    return {name: round(float(rows.var(0).mean().sqrt()), 2) for name, rows in signals.items()}


def main():
    config, training = preset("paper")
    print(first_signals(config), flush=True)
    # A quarter of each width, and five epochs of 80 steps, which reach the paper's highest rate.
    widths = "tag_width", "conv_width", "phrase_width", "gru_width", "context_width", "classifier_width"
    config = replace(config, **{name: getattr(config, name) // 4 for name in widths})
    print(accuracy_after_training(config, replace(training, epochs=5, batch_size=64), 80 * 64))


if __name__ == "__main__":
    main()
