"""Put a trained model in the package."""

from dataclasses import replace

from deixis.checkpoint import folder
from deixis.locations import STARTER


def package(run, name):
    """Weights are halved to fp16. Unlike an export, the starter keeps its curves and its list of training images."""
    description = replace(folder.read_description(run), customised_by=None)  # the hook acts only in training
    weights = {
        subtask: {key: value.half() for key, value in folder.read_weights(folder.weights_path(run, subtask)).items()}
        for subtask in description.subtasks
    }
    # Sketches are thumbnails, and the photos are not ours to distribute.
    images = replace(folder.read_trained_images(run, description), sketches=None)
    folder.write_model(
        STARTER / name, folder.Contents(description, weights, folder.read_familiar(run, description), images)
    )
