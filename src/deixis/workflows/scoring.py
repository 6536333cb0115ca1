"""`score` and `import`: the calls that need neither a model nor torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from deixis.cache.importers import import_files
from deixis.data.questions import DataSource, FilePath
from deixis.scoring.predictions import read_outcome
from deixis.workflows.returns import Scores
from deixis.workflows.sources import Source, each_source, in_split, labelled


def score(
    data: DataSource,
    predictions: FilePath,
    *,
    split: str | None = None,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
) -> Scores:
    """Score a predictions file against a questions file."""
    everything = Source(data, images, annotations, None, columns, questions).read(with_boxes=False)
    asked = in_split(everything, split).examples
    scored = labelled(asked)
    scores = read_outcome(everything, Path(predictions), scored).scores
    return cast(Scores, scores | ({"unlabelled": len(asked) - len(scored)} if len(scored) < len(asked) else {}))


def import_features(files: FilePath | Sequence[FilePath], name: str) -> dict[str, int]:
    """Take in published features, or CoNLL-U parses, under `name`."""
    return import_files([Path(path) for path in each_source(files)], name)
