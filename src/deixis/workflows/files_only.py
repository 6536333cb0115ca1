"""The calls that need neither a model nor torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deixis.cache.importers import import_files
from deixis.data.questions import FilePath, read_questions
from deixis.scoring.submissions import score_file


def paths_of(data: FilePath | Sequence[FilePath]) -> list[Path]:
    return [Path(path) for path in data] if isinstance(data, list | tuple) else [Path(data)]  # type: ignore[arg-type]


def score(data: FilePath, predictions: FilePath, *, annotations: FilePath | None = None) -> dict[str, Any]:
    """Score a predictions file against a questions file."""
    return score_file(read_questions(data, annotations=annotations, with_boxes=False), Path(predictions))


def import_features(files: FilePath | Sequence[FilePath], name: str) -> dict[str, int]:
    """Take in published features, or CoNLL-U parses, under `name`."""
    return import_files(paths_of(files), name)
