"""Put a trained model in the package."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import torch

import deixis
from deixis.checkpoint import folder
from deixis.files import write_json
from deixis.locations import STARTER
from deixis.perception.settings import DEPTH_HEAD_FILE
from deixis.tasks.wording import checksums
from recipes.coco import read_lines
from recipes.retire import round_file
from recipes.wording_calibration import fit_wording_calibration

FEWEST_USES = 5  # of a word, for it to be familiar


def package(work, name, answer_run=None):
    """Unlike an export, the starter keeps its curves and its list of training images.

    `answer_run` trained the answer network further.
    """
    run, target = work / name, STARTER / name
    description = folder.read_description(run)
    runs, images = dict.fromkeys(description.subtasks, run), folder.read_trained_images(run, description)
    if answer_run:
        later, runs["answer"] = folder.read_description(answer_run), answer_run
        images = replace(images, digests=images.digests | folder.read_trained_images(answer_run, later).digests)
        description = replace(description, calibration=description.calibration | later.calibration, scores=None)
    if description.family.task == "open":
        by_wording = fit_wording_calibration(deixis.load(run), work / "held_out.jsonl")
        description = replace(description, wording_calibration=by_wording)
    weights = {subtask: _smaller(folder.weights_path(source, subtask)) for subtask, source in runs.items()}
    # Landmarks cannot cover all that people ask of any photo, so a starter goes by its words.
    familiar = {"pictures": folder.read_familiar(run, description)["pictures"]}
    questions = (
        row["question"]
        for file in ("human", "borrowed", "made", "derived")
        for row in read_lines(work / f"{file}.jsonl")
    )
    uses = Counter(word for question in questions for word in checksums(question))
    words = tuple(sorted(word for word, count in uses.items() if count >= FEWEST_USES))
    # Sketches are thumbnails, and the photos are not ours to distribute.
    images = replace(images, sketches=None)
    shutil.rmtree(target, ignore_errors=True)
    folder.write_model(target, folder.Contents(replace(description, familiar_words=words), weights, familiar, images))
    _shrink(target)


def _smaller(path):
    weights = folder.read_weights(path).items()
    return {
        name: each.to(torch.float8_e4m3fn if name == "answers.vectors" else torch.float16) for name, each in weights
    }


def _shrink(target):
    """The landmarks are rounded, and the starters share one depth head."""
    stored = json.loads((target / folder.DESCRIPTION_FILE).read_bytes())
    stored["files"][folder.FAMILIAR_FILE] = round_file(target / folder.FAMILIAR_FILE)
    stored["extractors"]["depth"]["folder"] = "../depth"
    del stored["files"][DEPTH_HEAD_FILE]
    write_json(target / folder.DESCRIPTION_FILE, stored)
    (target / DEPTH_HEAD_FILE).unlink()
