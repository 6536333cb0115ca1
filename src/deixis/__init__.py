"""Deixis answers questions about a picture and shows why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deixis.api.ablation import Variant, ablate
    from deixis.api.answerer import Answer, Answerer
    from deixis.api.chooser import Choice, Chooser
    from deixis.api.evaluation import evaluate, predict
    from deixis.api.exporting import export
    from deixis.api.extraction import extract
    from deixis.api.files_only import import_features, score
    from deixis.api.loading import load
    from deixis.api.training import train
    from deixis.types import Box, DeixisError, Scene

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
    "api.ablation": ("Variant", "ablate"),
    "api.answerer": ("Answer", "Answerer"),
    "api.chooser": ("Choice", "Chooser"),
    "api.evaluation": ("evaluate", "predict"),
    "api.exporting": ("export",),
    "api.extraction": ("extract",),
    "api.files_only": ("import_features", "score"),
    "api.loading": ("load",),
    "api.training": ("train",),
    "types": ("Box", "DeixisError", "Scene"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"deixis.{module}"), name)
    raise AttributeError(f"module 'deixis' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
