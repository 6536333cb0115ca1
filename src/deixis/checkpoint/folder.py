"""Reading and writing model folders.

A model is several files, which must change together. New ones are first written under waiting names. Then model.json,
which lists their digests, is replaced: that is the moment of change. Whoever comes next gives them their real names.
"""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors import numpy as numpy_files
from safetensors.torch import load_file, save_file
from torch import Tensor

from deixis.checkpoint.description import FORMAT, Description
from deixis.checkpoint.format1.migration import upgrade_description
from deixis.data.records import parse_json, read_bytes
from deixis.files import file_digest, replacing, write_json
from deixis.perception.settings import OWN_FILES, networks_of
from deixis.tasks.familiarity import Familiar
from deixis.types import DeixisError

DESCRIPTION_FILE = "model.json"
TRAINED_IMAGES_FILE = "trained_images.safetensors"
FAMILIAR_FILE = "familiar.safetensors"
STEP_SUFFIX = ":step"  # beside a matrix that is packaged as whole numbers: what a 1 is worth in each row
Weights = Mapping[str, Tensor]


@dataclass(frozen=True)
class TrainedImages:
    digests: frozenset[str]
    sketches: np.ndarray | None = None  # see cache/copies.py; in no particular order


@dataclass(frozen=True)
class Contents:
    description: Description
    weights: Mapping[str, Weights]  # by subtask
    familiar: Mapping[str, Familiar] = field(default_factory=dict)  # "pictures" and "questions"
    trained_images: TrainedImages | None = None


def write_model(folder: Path, contents: Contents) -> None:
    """Stopped at any moment, this leaves either the model that was there or the new one, whole."""
    with suppress(DeixisError):
        read_description(folder)  # an earlier write may still have files waiting
    description = contents.description
    writers: dict[str, Callable[[Path], object]] = {
        weights_path(folder, subtask).name: partial(_save_weights, weights)
        for subtask, weights in contents.weights.items()
    }
    if contents.familiar:
        writers[FAMILIAR_FILE] = partial(_save_familiar, contents.familiar)
    if contents.trained_images:
        writers[TRAINED_IMAGES_FILE] = partial(_save_trained_images, contents.trained_images)
    carried: dict[str, Any] = {}
    for role, network in networks_of(description.extractors):
        if network.name in OWN_FILES and network.folder:
            name = OWN_FILES[network.name]
            carried[role] = replace(network, folder=".")
            if not ((folder / name).exists() and file_digest(folder / name) == file_digest(Path(network.folder, name))):
                writers[name] = partial(shutil.copyfile, Path(network.folder, name))
    for name, write in writers.items():
        with replacing(_waiting(folder, name)) as temporary:
            write(temporary)
    files = {name: file_digest(_waiting(folder, name)) for name in writers}
    extractors = replace(description.extractors, **carried)
    write_json(folder / DESCRIPTION_FILE, msgspec.to_builtins(replace(description, extractors=extractors, files=files)))
    _give_real_names(folder, files)


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        raise DeixisError(f"{folder}: not a model folder" + (f": it has no {path.name}" if folder.is_dir() else ""))
    stored = parse_json(read_bytes(path), path, dict[str, Any])
    version = stored.get("format", 1)
    if isinstance(version, int) and version > FORMAT:
        raise DeixisError(f"{path}: format {version} is newer than this Deixis, which reads up to {FORMAT}; upgrade")
    try:
        if version == 1:
            stored = upgrade_description(stored, folder)
        description = msgspec.convert(stored, Description)
    except (msgspec.ValidationError, KeyError, TypeError, AttributeError) as error:
        raise DeixisError(f"{path}: does not describe a Deixis model ({error})") from error
    _give_real_names(folder, description.files)
    located: dict[str, Any] = {
        role: replace(network, folder=str((folder / network.folder).resolve()))
        for role, network in networks_of(description.extractors)
        if network.folder
    }
    return replace(description, extractors=replace(description.extractors, **located))


def weights_path(folder: Path, subtask: str) -> Path:
    return folder / f"{subtask}.safetensors"


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        stored = load_file(path)
    except (OSError, SafetensorError) as error:
        raise DeixisError(f"{path}: missing or damaged ({error})") from error
    for name in [name for name in stored if name + STEP_SUFFIX in stored]:
        stored[name] = stored[name] * stored.pop(name + STEP_SUFFIX)
    return stored


def write_weights(path: Path, weights: Weights) -> None:
    with replacing(path) as temporary:
        _save_weights(weights, temporary)


def read_familiar(folder: Path, description: Description) -> dict[str, Familiar]:
    stored = read_weights(folder / FAMILIAR_FILE) if FAMILIAR_FILE in description.files else {}
    return {
        name: Familiar(landmarks.float().numpy(), float(stored[f"{name}.threshold"]))
        for name, landmarks in stored.items()
        if "." not in name
    }


def read_trained_images(folder: Path, description: Description) -> TrainedImages | None:
    """None for an export, which drops them."""
    if TRAINED_IMAGES_FILE not in description.files:
        return None
    stored = {name: rows.numpy() for name, rows in read_weights(folder / TRAINED_IMAGES_FILE).items()}
    return TrainedImages(frozenset(row.tobytes().hex() for row in stored["digests"]), stored.get("sketches"))


def _waiting(folder: Path, name: str) -> Path:
    return folder / f".{Path(name).name}.waiting"


def _give_real_names(folder: Path, files: Mapping[str, str]) -> None:
    for name, digest in files.items():
        with suppress(FileNotFoundError):  # as a rule, this was done long ago
            if file_digest(_waiting(folder, name)) == digest:
                _waiting(folder, name).replace(folder / Path(name).name)


def _save_weights(weights: Weights, path: Path) -> None:
    save_file({name: value.to("cpu", copy=True).contiguous() for name, value in weights.items()}, path)


def _save_familiar(familiar: Mapping[str, Familiar], path: Path) -> None:
    tensors = {name: torch.as_tensor(known.landmarks).half() for name, known in familiar.items()}
    _save_weights(tensors | {f"{name}.threshold": torch.tensor(f.threshold) for name, f in familiar.items()}, path)


def _save_trained_images(images: TrainedImages, path: Path) -> None:
    arrays = {"digests": np.frombuffer(bytes.fromhex("".join(sorted(images.digests))), np.uint8).reshape(-1, 16)}
    numpy_files.save_file(arrays | ({} if images.sketches is None else {"sketches": images.sketches}), path)
