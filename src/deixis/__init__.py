"""Deixis answers questions about a picture and shows why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deixis.types import Box, DeixisError, Scene
    from deixis.workflows.ablation import Variant, ablate
    from deixis.workflows.answerer import Answerer
    from deixis.workflows.chooser import Chooser
    from deixis.workflows.comparison import compare
    from deixis.workflows.evaluation import evaluate
    from deixis.workflows.exporting import export
    from deixis.workflows.extraction import extract
    from deixis.workflows.loading import load
    from deixis.workflows.own_loop import QuestionDataset, create, save
    from deixis.workflows.prediction import predict
    from deixis.workflows.results import Answer, Choice, Evidence
    from deixis.workflows.reviewing import review
    from deixis.workflows.scoring import import_features, score
    from deixis.workflows.training.train import train

__version__ = "0.4.0"
__all__ = [
    "Answer",
    "Answerer",
    "Box",
    "Choice",
    "Chooser",
    "DeixisError",
    "Evidence",
    "QuestionDataset",
    "Scene",
    "Variant",
    "ablate",
    "compare",
    "create",
    "evaluate",
    "export",
    "extract",
    "import_features",
    "load",
    "predict",
    "review",
    "save",
    "score",
    "train",
]

# Imported on first use: torch takes seconds, and `--help` and `score` do without it.
_HOMES = {
    "types": ("Box", "DeixisError", "Scene"),
    "workflows.ablation": ("Variant", "ablate"),
    "workflows.answerer": ("Answerer",),
    "workflows.chooser": ("Chooser",),
    "workflows.comparison": ("compare",),
    "workflows.evaluation": ("evaluate",),
    "workflows.exporting": ("export",),
    "workflows.extraction": ("extract",),
    "workflows.loading": ("load",),
    "workflows.own_loop": ("QuestionDataset", "create", "save"),
    "workflows.prediction": ("predict",),
    "workflows.results": ("Answer", "Choice", "Evidence"),
    "workflows.reviewing": ("review",),
    "workflows.scoring": ("import_features", "score"),
    "workflows.training.train": ("train",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"deixis.{module}"), name)
    raise AttributeError(f"module 'deixis' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
