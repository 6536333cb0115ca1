"""`eval`: score a model, and say what the score rests on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from deixis.cache.copies import copy_groups
from deixis.checkpoint.folder import read_trained_images
from deixis.data.example import Example
from deixis.data.questions import DataSource, FilePath
from deixis.outputs import check_output
from deixis.processes import is_main
from deixis.progress import note
from deixis.scoring.calibration import calibration_error
from deixis.scoring.metrics import Outcome, percent
from deixis.types import DeixisError
from deixis.workflows.loading import ModelChoice, load_for, task_of
from deixis.workflows.model import Model
from deixis.workflows.respondent import Respondent
from deixis.workflows.results import Result, outcome_of, picks_of
from deixis.workflows.returns import Evaluation, KnockedOut, Scores
from deixis.workflows.sources import Source, in_split, labelled, right_option_line


def evaluate(
    data: DataSource,
    model: ModelChoice = None,
    *,
    report: FilePath | None = None,
    shuffled: bool = False,
    knock_out: bool = False,
    split: str | None = None,
    features: str | None = None,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
    force: bool = False,
) -> Evaluation:
    """`shuffled` adds the scores with each question put to another picture; `knock_out`, without each module."""
    asked = in_split(Source(data, images, annotations, None, columns, questions).read(), split)
    examples = labelled(asked.examples)
    if report:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise DeixisError(f"{report}: name a file ending in .html")
        check_output(Path(report), force, [asked.path])
    loaded = load_reading(model, task_of(asked), features)
    if not isinstance(loaded, Model) and (knock_out or report):
        raise DeixisError(f"--knock-out and --report are for Deixis's own models, and {loaded.name} is not one")
    if line := right_option_line(examples):
        note(f"Taken as right: {line}")

    pictures, trained_on = _count_pictures(loaded, examples)
    blinded = (
        outcome_of(examples, loaded.results(examples, shuffled=True)) if shuffled or (report and pictures > 1) else None
    )
    results = loaded.results(examples)
    outcome = outcome_of(examples, results)
    evaluation = evaluation_of(outcome, results, pictures, trained_on)
    if len(examples) < len(asked.examples):
        evaluation["unlabelled"] = len(asked.examples) - len(examples)
    if blinded:
        evaluation["shuffled"] = cast(Scores, blinded.scores)
    if isinstance(loaded, Model) and knock_out:
        evaluation["knocked_out"] = _knock_out_each(loaded, examples, outcome)
    if isinstance(loaded, Model) and report and is_main():
        from deixis.explain.report import write_report

        scored = replace(asked, examples=examples)
        write_report(
            Path(report),
            scored,
            dict(evaluation),
            outcome,
            blinded,
            loaded.description,
            force=force,
            picks=picks_of(results),
        )
    return evaluation


def evaluation_of(outcome: Outcome, results: Sequence[Result], pictures: int, trained_on: int | None) -> Evaluation:
    error = round(calibration_error(outcome.confidences, outcome.earned), 4) if outcome.confidences else None
    unsure = dict(Counter(result.unsure for result in results if result.unsure))
    added = {"calibration_error": error, "images": pictures, "images_trained_on": trained_on, "unsure": unsure}
    return cast(Evaluation, outcome.scores | added)


def load_reading(model: ModelChoice, task: str, features: str | None) -> Respondent:
    """A model for `task`, which must read the imported `features` if any are named."""
    loaded = load_for(model, task)
    extractors = loaded.description.extractors if isinstance(loaded, Model) else None
    if features and not (extractors and features == extractors.features):
        reads = f"[{extractors.vision}]" if extractors else "pictures"
        raise DeixisError(f"{loaded.name} reads {reads}, not the imported features {features!r}")
    return loaded


def _count_pictures(model: Respondent, examples: Sequence[Example]) -> tuple[int, int | None]:
    """How many there are, and how many of them, or copies of them, the model was trained on."""
    if not isinstance(model, Model):
        return len({example.image for example in examples}), None
    scenes = model.scenes_of(examples)
    trained = read_trained_images(model.folder, model.description) if model.folder else None
    if trained is None:
        return len(scenes.pictures()), None
    known = scenes.pictures() & trained.digests
    if trained.sketches is not None and (sketches := scenes.sketches()):
        groups = copy_groups(np.vstack([*sketches.values(), trained.sketches]))
        is_copy = np.isin(groups[: len(sketches)], groups[len(sketches) :])
        known |= {digest for digest, copied in zip(sketches, is_copy, strict=True) if copied}
    return len(scenes.pictures()), len(known)


def _knock_out_each(model: Model, examples: Sequence[Example], whole: Outcome) -> dict[str, KnockedOut]:
    table: dict[str, KnockedOut] = {}
    for name, maimed in model.knocked_out():
        outcome = outcome_of(examples, maimed.results(examples))
        changed = [float(before != after) for before, after in zip(whole.predicted, outcome.predicted, strict=True)]
        table[name] = {"scores": cast(Scores, outcome.scores), "answers_changed": percent(changed)}
    if not table:
        raise DeixisError(f"{model.name} names no module that can be knocked out")
    return table
