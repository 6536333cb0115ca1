"""Finding and loading a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, overload

from torch import nn

from deixis.checkpoint.description import Description
from deixis.checkpoint.folder import read_description, read_familiar, read_weights, weights_path
from deixis.data.example import Questions
from deixis.data.questions import FilePath
from deixis.hardware import best_device
from deixis.locations import STARTER
from deixis.models.catalog import CATALOG
from deixis.progress import note
from deixis.types import DeixisError
from deixis.workflows.answerer import Answerer
from deixis.workflows.chooser import Chooser
from deixis.workflows.model import Model
from deixis.workflows.respondent import Respondent

Customise = Callable[[Any], None]
ModelChoice = FilePath | Respondent | None
MODELS: dict[str, type[Model]] = {"open": Answerer, "choice": Chooser}


@overload
def load(model: Literal["stcgn"] | None = None, *, customise: Customise | None = None) -> Answerer: ...
@overload
def load(model: Literal["pptmco"], *, customise: Customise | None = None) -> Chooser: ...
@overload
def load(model: FilePath, *, customise: Customise | None = None) -> Respondent: ...
def load(model: FilePath | None = None, *, customise: Customise | None = None) -> Respondent:
    """Load "stcgn" (the default), "pptmco", a model folder, or "hf:OWNER/NAME": ours, or a vision-language model."""
    from deixis.workflows.hub_model import HubModel, names_hub_model

    if not names_hub_model(model):
        return load_own(model, customise=customise)
    if customise:
        raise DeixisError(f"{model} is not one of Deixis's own models, so `customise` has no effect")
    return HubModel(str(model))


def load_own(model: FilePath | None = None, *, customise: Customise | None = None) -> Model:
    """One of Deixis's own models."""
    folder = locate_model(model)
    description = read_description(folder)
    networks: dict[str, nn.Module] = {}
    for subtask in description.subtasks:
        network = build_network(description, customise)
        try:
            network.load_state_dict(read_weights(path := weights_path(folder, subtask)))
        except RuntimeError as error:
            raise DeixisError(f"{path}: these weights do not fit the model that model.json describes") from error
        networks[subtask] = network.to(best_device()).eval().requires_grad_(False)
    if not description.finished:
        note(f"{folder}: its training was interrupted, so this is the best model so far. The same command carries on.")
    return MODELS[description.family.task](folder, description, networks, read_familiar(folder, description))


def load_for(model: ModelChoice, task: str) -> Respondent:
    """A model that can do `task`; by default, the starter that does."""
    if not isinstance(model, Respondent):
        model = load(starter_for(task) if model in (None, "starter") else model or "")
    if isinstance(model, Model) and model.description.family.task != task:
        raise DeixisError(f"{model.name} {model.does}; this needs a model that {MODELS[task].does}")
    return model


def task_of(questions: Questions) -> str:
    return "choice" if questions.has_choices else "open"


def check_task(file: Questions, task: str) -> None:
    if task_of(file) != task:
        kinds = " or ".join(kind for kind, family in CATALOG.items() if family.task == task_of(file))
        raise DeixisError(f"{file.path}: has {'choices' if file.has_choices else 'no choices'}, so it is for {kinds}")


def starters() -> list[str]:
    return [kind for kind in CATALOG if (STARTER / kind).is_dir()]


def starter_for(task: str) -> str:
    return next(kind for kind in starters() if CATALOG[kind].task == task)


def locate_model(model: FilePath | None, task: str = "open") -> Path:
    """`task` decides which starter None and "starter" mean. As a Path, any name is a folder."""
    if model in (None, "starter"):
        return STARTER / starter_for(task)
    if model in starters():
        return STARTER / str(model)
    if isinstance(model, str) and model.startswith("hf:"):
        return _download(model)
    return Path(model or "").expanduser()


def build_network(description: Description, customise: Customise | None) -> nn.Module:
    network = description.build()
    if customise:
        customise(network)
    elif description.customised_by:
        raise DeixisError(f"this model was changed by {description.customised_by}; pass that as `customise=`")
    return network


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        hf_hub_download(name.removeprefix("hf:"), "model.json")  # before gigabytes of some other kind of model
        return Path(snapshot_download(name.removeprefix("hf:"), ignore_patterns=["run/*"]))
    except Exception as error:  # a broken transfer raises its HTTP library's own errors
        cause = type(error).__name__
        raise DeixisError(f"{name}: the Hugging Face Hub gave no Deixis model of that name ({cause})") from error
