"""Trains tiny models on random tasks, as a process that tests can start under torchrun or kill.

fit_tiny.py FOLDER SETTINGS_JSON [step|save:N]: the last kills this process at its Nth step or save.
"""

import json
import os
import signal
import sys
from pathlib import Path

import tiny
import torch

from deixis.checkpoint.folder import write_weights
from deixis.models.catalog import CATALOG
from deixis.processes import map_batches
from deixis.training import loop, state
from deixis.training.config import TrainingConfig

QUESTIONS = 81  # with batches of 16, the last has one question: fewer than there are processes


def fit(kind, folder, dropout=0, **settings):
    build, make_task = tiny.KINDS[kind]
    task = make_task(QUESTIONS)
    defaults = {"epochs": 2, "batch_size": 16, "pemrc": True, "c_sample": 0.1, "precision": "fp32", "noam_peak": 1e-3}
    network = build(dropout=dropout)
    trainer = loop.Trainer(network, task, TrainingConfig(**defaults | settings), CATALOG[kind].noam_weights(network))
    for group in trainer.optimizer.param_groups:
        group["eps"] = 1e-3  # or Adam would blow rounding noise up to whole steps wherever a gradient is truly 0
    trainer.fit(make_task(9, seed=1), folder, lambda *_: None)
    rows = map_batches(lambda indices: indices.tolist(), task.images, "", size=7)
    weights = {f"raw.{name}": value for name, value in trainer.network.state_dict().items()}
    return weights | dict(trainer.estimate.state_dict()) | {"rows": torch.tensor(rows)}


def die_at(owner, name, count):
    original, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(original(*arguments))
        if len(calls) == count:
            if name == "save_file":
                os.truncate(arguments[1], 1000)
            os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, counted)


if __name__ == "__main__":
    folder, settings, *death = sys.argv[1:]
    for place, count in (text.split(":") for text in death):
        die_at(*{"step": (loop.Trainer, "step"), "save": (state, "save_file")}[place], int(count))
    for kind in tiny.KINDS:
        result = fit(kind, Path(folder) / kind, **json.loads(settings))
        if os.environ.get("RANK", "0") == "0":
            write_weights(Path(folder) / f"{kind}.safetensors", result)
