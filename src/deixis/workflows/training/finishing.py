"""From trained networks to a model that can be trusted: calibrated, and knowing what is familiar to it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from deixis.cache.scenes import SceneSet
from deixis.checkpoint.folder import Contents, TrainedImages, write_model
from deixis.data.example import Example
from deixis.processes import is_main, join_processes
from deixis.tasks.familiarity import Familiar, learn_pictures, learn_questions, picture_vector, question_vectors
from deixis.workflows.model import Guess, Model

MOST_REMEMBERED = 5000  # questions, and pictures
VECTORS_AT_ONCE = 512


def calibrated(model: Model, examples: Sequence[Example], guesses: Sequence[Guess], pictures: int) -> Model:
    return model.changed(calibration=model.fit_calibration(examples, guesses), held_out_pictures=pictures)


def sample_of(scenes: SceneSet, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(len(scenes.examples))[:most])


def vectors_of(model: Model, scenes: SceneSet) -> tuple[np.ndarray, np.ndarray]:
    """For each example, its question's vector and its picture's."""
    task = model.task(scenes)
    assert task
    wordings = [task.wording(index) for index in range(len(task))]
    questions = [
        question_vectors(task.batcher, wordings[start : start + VECTORS_AT_ONCE])
        for start in range(0, len(wordings), VECTORS_AT_ONCE)
    ]
    distinct, places = np.unique(scenes.images, return_inverse=True)
    pictures = np.array([picture_vector(scenes.scene(image)) for image in distinct.tolist()])
    return np.concatenate(questions), pictures[places]


def learn_familiar(model: Model, train: SceneSet, units: np.ndarray) -> dict[str, Familiar]:
    sample = sample_of(train, MOST_REMEMBERED)
    questions, pictures = vectors_of(model, train.subset(sample))
    firsts = np.unique(train.subset(sample).picture_digests(), return_index=True)[1]
    return {
        "pictures": learn_pictures(pictures[firsts], units[sample][firsts]),
        "questions": learn_questions(questions, units[sample]),
    }


def trained_images(train: SceneSet, inherited: TrainedImages | None) -> TrainedImages:
    sketches = list(train.sketches().values())
    if inherited and inherited.sketches is not None:
        sketches += list(inherited.sketches)
    digests = frozenset(train.pictures()) | (inherited.digests if inherited else frozenset())
    return TrainedImages(digests, np.unique(sketches, axis=0) if sketches else None)


def publish(out: Path, model: Model, images: TrainedImages | None) -> None:
    if is_main():
        weights = {subtask: network.state_dict() for subtask, network in model.networks.items()}
        write_model(out, Contents(model.description, weights, model.familiar, images))
    join_processes().wait_for_everyone()
