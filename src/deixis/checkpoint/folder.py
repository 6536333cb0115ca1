"""Reading and writing model folders."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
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
from deixis.data.records import parse_json, read_bytes
from deixis.files import replacing, write_json
from deixis.perception.settings import (
    OWN_FILES,
    networks_of,
)
from deixis.types import DeixisError

DESCRIPTION_FILE = "model.json"
TRAINED_IMAGES_FILE = "trained_images.safetensors"


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        raise DeixisError(f"{folder}: not a model folder" + (f": it has no {path.name}" if folder.is_dir() else ""))
    data = read_bytes(path)
    version = parse_json(data, path, dict[str, Any]).get("format")
    if isinstance(version, int) and version > FORMAT:
        raise DeixisError(f"{path}: format {version} is newer than this Deixis, which reads up to {FORMAT}; upgrade")
    description: Description = parse_json(data, path, Description)
    located = {
        role: replace(network, folder=str((folder / network.folder).resolve()))
        for role, network in networks_of(description.extractors)
        if network.folder
    }
    return replace(description, extractors=replace(description.extractors, **located))  # type: ignore[arg-type]


def write_description(folder: Path, description: Description) -> None:
    carried = {}
    for role, network in networks_of(description.extractors):
        if network.name in OWN_FILES and network.folder:
            if not (target := folder / OWN_FILES[network.name]).exists():
                with replacing(target) as temporary:
                    shutil.copyfile(Path(network.folder) / target.name, temporary)
            carried[role] = replace(network, folder=".")
    extractors = replace(description.extractors, **carried)  # type: ignore[arg-type]
    write_json(folder / DESCRIPTION_FILE, msgspec.to_builtins(replace(description, extractors=extractors)))


def weights_path(folder: Path, subtask: str) -> Path:
    return folder / f"{subtask}.safetensors"


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise DeixisError(f"{path}: missing or damaged ({error})") from error


def write_weights(path: Path, weights: dict[str, Tensor], dtype: torch.dtype | None = None) -> None:
    with replacing(path) as temporary:
        save_file({name: value.to("cpu", dtype, copy=True).contiguous() for name, value in weights.items()}, temporary)


def read_trained_images(folder: Path) -> set[str] | None:
    """The digests of the images that the model was trained on; None for an export, which drops them."""
    if not (path := folder / TRAINED_IMAGES_FILE).exists():
        return None
    return {row.tobytes().hex() for row in numpy_files.load_file(path)["digests"]}


def write_trained_images(folder: Path, digests: Iterable[str]) -> None:
    with replacing(folder / TRAINED_IMAGES_FILE) as temporary:
        rows = np.frombuffer(bytes.fromhex("".join(sorted(digests))), np.uint8).reshape(-1, 16)
        numpy_files.save_file({"digests": rows}, temporary)
