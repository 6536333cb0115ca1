"""Finding and loading a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import nn

from deixis.checkpoint.description import Description
from deixis.checkpoint.folder import read_description, read_weights, weights_path
from deixis.data.questions import FilePath
from deixis.hardware import best_device
from deixis.locations import STARTER
from deixis.types import DeixisError
from deixis.workflows.answerer import Answerer
from deixis.workflows.chooser import Chooser

Customise = Callable[[Any], None]


def locate_model(model: FilePath | None, kind: str = "stcgn") -> Path:
    """`kind` decides which starter None and "starter" mean. As a Path, any name is a folder."""
    if model in (None, "starter", "stcgn", "pptmco"):
        return STARTER / (kind if model in (None, "starter") else str(model))
    if isinstance(model, str) and model.startswith("hf:"):
        from huggingface_hub import snapshot_download

        try:
            return Path(snapshot_download(model.removeprefix("hf:"), ignore_patterns=["run/*"]))
        except (OSError, ValueError) as error:
            raise DeixisError(f"{model}: the Hugging Face Hub did not give it ({type(error).__name__})") from error
    return Path(model or "").expanduser()


def build_network(description: Description, customise: Customise | None) -> nn.Module:
    network = description.build()
    if customise:
        customise(network)
    elif description.customised_by:
        raise DeixisError(f"this model was changed by {description.customised_by}; pass that as `customise=`")
    return network


def load(model: FilePath | None = None, *, customise: Customise | None = None) -> Any:
    """An `Answerer` or a `Chooser`, from "stcgn" (the default), "pptmco", a model folder or "hf:OWNER/NAME"."""
    folder = locate_model(model)
    description = read_description(folder)
    networks = {}
    for subtask in description.subtasks:
        network = build_network(description, customise)
        try:
            network.load_state_dict(read_weights(path := weights_path(folder, subtask)))
        except RuntimeError as error:
            raise DeixisError(f"{path}: these weights do not fit the model that model.json describes") from error
        networks[str(subtask)] = network.to(best_device()).eval().requires_grad_(False)
    return (Answerer if description.kind == "stcgn" else Chooser)(folder, description, networks)


def load_kind(model: "FilePath | Answerer | Chooser | None", kind: str) -> Any:
    loaded = model if isinstance(model, Answerer | Chooser) else load(locate_model(model, kind))
    if loaded.description.kind != kind:
        does = {"stcgn": "answers open questions", "pptmco": "picks among choices"}
        raise DeixisError(
            f"{loaded.folder} {does[loaded.description.kind]}; this needs a model that {does[kind]} ({kind})"
        )
    return loaded
