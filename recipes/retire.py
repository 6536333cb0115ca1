"""Keep a released starter at one byte a weight: python -m recipes.retire STARTER FOLDER"""

import json
import shutil
import sys
from os.path import relpath
from pathlib import Path

import torch

from deixis.checkpoint import folder
from deixis.checkpoint.retired import RELEASED_FILE, released_digest
from deixis.files import file_digest, write_json

FEWEST_ROUNDED = 4096  # weights in a tensor


def rounded(weights):
    for name, weight in weights.items():
        if weight.ndim != 2 or weight.numel() < FEWEST_ROUNDED or weight.element_size() == 1:
            yield name, weight
        else:
            steps = (weight.float().abs().amax(1, keepdim=True) / 127).clamp(min=1e-12)
            yield from ((name, (weight / steps).round().to(torch.int8)), (name + folder.STEP_SUFFIX, steps))


def round_file(path):
    """Returns its new digest."""
    folder.write_weights(path, dict(rounded(folder.read_weights(path))))
    return file_digest(path)


def retire(starter, target):
    description = folder.read_description(starter)
    released = {subtask: released_digest(starter, subtask) for subtask in description.subtasks}
    if target != starter:
        shutil.copytree(starter, target)
    stored = json.loads((target / folder.DESCRIPTION_FILE).read_bytes())
    for path in set(target.glob("*.safetensors")) - {target / folder.TRAINED_IMAGES_FILE}:
        digest = round_file(path)
        if "files" in stored:
            stored["files"][path.name] = digest
    stored["extractors"]["depth"]["folder"] = Path(relpath(description.extractors.depth.folder, target)).as_posix()
    write_json(target / folder.DESCRIPTION_FILE, stored)
    write_json(target / RELEASED_FILE, released)


if __name__ == "__main__":
    retire(*(Path(argument).resolve() for argument in sys.argv[1:]))
