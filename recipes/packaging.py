"""Put a trained model in the package."""

import shutil
from dataclasses import replace

import torch

from deixis.checkpoint import folder
from deixis.locations import STARTER


def package(run, name):
    """Weights are halved to fp16. Unlike an export, the starter keeps its curves and its list of training images."""
    target, description = STARTER / name, folder.read_description(run)
    (target / folder.DEPTH_HEAD_FILE).unlink(missing_ok=True)
    for subtask in description.subtasks:
        weights = folder.read_weights(folder.weights_path(run, subtask))
        folder.write_weights(folder.weights_path(target, subtask), weights, torch.float16)
    folder.write_description(target, replace(description, customised_by=None))  # the hook acts only in training
    shutil.copyfile(run / folder.TRAINED_IMAGES_FILE, target / folder.TRAINED_IMAGES_FILE)
