"""The training photos with their labels, and the share that every recipe holds out for stopping and calibration."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

from deixis.cache.scenes import SceneCache
from deixis.data.example import Example
from deixis.files import write_bytes
from deixis.perception.pinning import pinned
from deixis.perception.settings import Extractors

HELD_OUT_PERCENT = 5


@dataclass(frozen=True)
class Photo:
    image: str
    objects: list[dict]  # label, and box as fractions
    captions: list[str]

    def boxes(self, label):
        return [entry["box"] for entry in self.objects if entry["label"] == label]

    @property
    def labels(self):
        return sorted({entry["label"] for entry in self.objects})


def read_lines(path):
    """The rows of a JSON Lines file, without a last one that was cut short."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def read_rows(path):
    """A JSON Lines file's rows, with absolute image paths."""
    folder = Path(path).parent.resolve()
    return [row | {"image": os.path.normpath(folder / row["image"])} for row in read_lines(Path(path))]


def row(photo, question, answer):
    return {"image": photo.image, "question": question, "answer": {True: "yes", False: "no"}.get(answer, answer)}


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, "".join(json.dumps(row | {"id": number}) + "\n" for number, row in enumerate(rows)).encode())
    return path


def read_photos(path):
    return [Photo(**row) for row in read_rows(path)]


def is_held_out(image):
    """By COCO id, so a photo is on the same side in every file that has it.

    So is every Visual Genome photo: theirs are the only real questions in GQA's manner, which calibration needs.
    """
    if Path(image).parent.name == "genome":
        return True
    return zlib.crc32(Path(image).stem.lstrip("0").encode()) % 100 < HELD_OUT_PERCENT


def training_photos(data):
    return [photo for photo in read_photos(data / "coco/labels_train.jsonl") if not is_held_out(photo.image)]


def scenes_of(photos, extractors=None):
    """Each photo's scene, through the cache."""
    examples = [Example(number, photo.image, "") for number, photo in enumerate(photos)]
    scenes = SceneCache(examples, pinned(extractors or Extractors())).everything()
    return [scenes.scene(image) for image in scenes.images.tolist()]
