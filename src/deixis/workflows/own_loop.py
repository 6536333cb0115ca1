"""Deixis as a library: a network, a Dataset and a way to save, for a training loop of your own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.data import Dataset

from deixis.cache.scenes import SceneCache
from deixis.checkpoint.description import FORMAT
from deixis.checkpoint.folder import read_trained_images
from deixis.data.example import Example
from deixis.data.questions import DataSource, FilePath
from deixis.hardware import best_device
from deixis.models.catalog import family_named
from deixis.types import DeixisError
from deixis.workflows.loading import check_task, load_for, task_of
from deixis.workflows.model import Model
from deixis.workflows.respondent import Asking
from deixis.workflows.settings import Circumstances, Request, resolve_settings
from deixis.workflows.sources import Source, labelled
from deixis.workflows.training.data import units_of
from deixis.workflows.training.finishing import calibrated, learn_familiar, publish, trained_images
from deixis.workflows.training.fitting import Method


class QuestionDataset(Dataset[int]):
    """Labelled questions, perceived once and cached. An item is a question's number; `collate` makes the batch.

    A picture is held once in a batch however many questions it has, so items cannot be made one by one.
    """

    def __init__(self, model: Model, data: DataSource, subtask: str = "answer", **reading: Any) -> None:
        asked = Source(data, **reading).read()
        load_for(model, task_of(asked))
        self.scenes = model.scenes_of(labelled(asked.examples))
        task = model.task(self.scenes, subtask) if subtask in model.networks else None
        if task is None:
            raise DeixisError(f"{asked.path} and {model.name} do not both have the subtask {subtask!r}")
        self.task = task

    def __len__(self) -> int:
        return len(self.task)

    def __getitem__(self, index: int) -> int:
        return range(len(self))[index]

    @property
    def examples(self) -> Sequence[Example]:
        return self.task.examples

    def collate(self, indices: Sequence[int]) -> tuple[Any, Tensor]:
        """The network's input and the targets, both on the network's device."""
        return self.task.inputs(np.array(indices)), self.task.targets(np.array(indices))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The model's own loss, as a mean over the batch."""
        return self.task.judge(logits.float(), targets).losses.mean()


def create(
    kind: str,
    data: DataSource,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    features: str | None = None,
    **reading: Any,
) -> Model:
    """An untrained model whose sizes and answers suit `data`. `reading` takes `images`, `columns` and the like."""
    asked = Source(data, **reading).read()
    examples = labelled(asked.examples)
    circumstances = Circumstances(has_boxes=any(example.boxes for example in examples))
    chosen = resolve_settings(Request.of(kind, preset, None, settings, features=features), circumstances).settings
    method = Method(kind, FORMAT, chosen)
    check_task(asked, family_named(kind).task)
    model = method.untrained(SceneCache(examples, chosen.perception).everything())
    for network in model.networks.values():
        network.to(best_device())
    return model


def save(
    model: Model, out: FilePath, *, trained_on: QuestionDataset, held_out: QuestionDataset, force: bool = False
) -> Path:
    """Calibrate a model on `held_out`, and write it as a folder that every command reads."""
    folder = Path(out)
    if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not force)):
        raise DeixisError(f"{out}: is not empty; choose a new folder, or pass force=True")
    for network in model.networks.values():
        network.eval()
    train, held = trained_on.scenes, held_out.scenes
    finished = calibrated(model, held.examples, model.guesses(held, Asking()), len(held.pictures()))
    finished = finished.changed(
        scores=None,
        history={},
        familiar_words=(),
        wording_calibration=(),
        ignores_negation=False,
        training_questions=len(train.examples),
        finished=True,
    )
    keys = dict(zip(train.picture_digests(), train.picture_keys(), strict=True))
    finished.familiar = learn_familiar(finished, train, units_of(train, keys))
    inherited = read_trained_images(model.folder, model.description) if model.folder else None
    publish(folder, finished, trained_images(train, inherited))
    return folder
