"""Deixis answers questions about a picture and shows why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deixis.types import Box, DeixisError, Scene
    from deixis.workflows.ablation import Variant, ablate
    from deixis.workflows.answerer import Answer, Answerer
    from deixis.workflows.chooser import Choice, Chooser
    from deixis.workflows.evaluation import evaluate, predict
    from deixis.workflows.exporting import export
    from deixis.workflows.extraction import extract
    from deixis.workflows.files_only import import_features, score
    from deixis.workflows.loading import load
    from deixis.workflows.training import train

__all__ = [
    "Answer",
    "Answerer",
    "Box",
    "Choice",
    "Chooser",
    "DeixisError",
    "Scene",
    "Variant",
    "ablate",
    "evaluate",
    "export",
    "extract",
    "import_features",
    "load",
    "predict",
    "score",
    "train",
]

# Imported on first use: torch takes seconds, and `--help` and `score` do without it.
_HOMES = {
    "workflows.ablation": ("Variant", "ablate"),
    "workflows.answerer": ("Answer", "Answerer"),
    "workflows.chooser": ("Choice", "Chooser"),
    "workflows.evaluation": ("evaluate", "predict"),
    "workflows.exporting": ("export",),
    "workflows.extraction": ("extract",),
    "workflows.files_only": ("import_features", "score"),
    "workflows.loading": ("load",),
    "workflows.training": ("train",),
    "types": ("Box", "DeixisError", "Scene"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"deixis.{module}"), name)
    raise AttributeError(f"module 'deixis' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
