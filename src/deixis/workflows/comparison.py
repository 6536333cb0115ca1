"""`compare`: several models, or files of their predictions, on the same questions."""

import os
import statistics
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from deixis.data.example import Example, Questions
from deixis.data.questions import DataSource, FilePath
from deixis.data.sheets import write_sheet
from deixis.outputs import check_output, open_output
from deixis.progress import note
from deixis.scoring.answers import match_key
from deixis.scoring.intervals import paired_test
from deixis.scoring.metrics import Outcome, grouped, percent, question_type
from deixis.scoring.predictions import read_outcome
from deixis.types import DeixisError
from deixis.workflows.returns import Compared, Comparison, Scores
from deixis.workflows.sources import Source, expected_answer, in_split, labelled, sheet_suffix

if TYPE_CHECKING:
    from deixis.workflows.loading import ModelChoice
    from deixis.workflows.respondent import Respondent

TIMED_PICTURES, TIMED_QUESTIONS_A_PICTURE = 8, 10
MOST_TYPES, FEWEST_OF_A_TYPE = 12, 5
OTHER_TYPES = "(all others)"


def compare(
    data: DataSource,
    models: "Sequence[ModelChoice]",
    *,
    out: FilePath | None = None,
    split: str | None = None,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
    force: bool = False,
) -> Comparison:
    """Each is a model or a predictions file, and is tested against the first. `out` lists where they differ."""
    if isinstance(models, str | Path) or len(models) < 2:
        raise DeixisError("give at least two models or predictions files to compare")
    everything = Source(data, images, annotations, None, columns, questions).read()
    examples = [example for example in labelled(in_split(everything, split).examples) if example.counted]
    if out:
        check_output(Path(out), force, [everything.path, *filter(_is_file, models)])  # type: ignore[list-item]
    names = _distinct(
        [getattr(model, "name", "") if not isinstance(model, str | Path) else str(model) for model in models]
    )
    outcomes, rows = dict[str, Outcome](), list[Compared]()
    for name, model in zip(names, models, strict=True):
        outcomes[name], milliseconds = _outcome(model, everything, examples)
        test = paired_test(outcomes[name].earned, outcomes[names[0]].earned, [example.image for example in examples])
        scores, against_first = cast(Scores, outcomes[name].scores), test._asdict() if rows else None
        rows.append({"name": name, "scores": scores, "milliseconds": milliseconds, "against_first": against_first})
    differing = _differing(examples, outcomes)
    if out:
        _write_differing(Path(out), differing, names, force)
    return {"models": rows, "by_question_type": _by_type(examples, outcomes), "differing": differing}


def _is_file(model: Any) -> bool:
    return isinstance(model, str | Path) and os.path.isfile(model)


def _distinct(names: list[str]) -> list[str]:
    names = [name or "starter" for name in names]
    return [f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


def _outcome(model: Any, questions: Questions, examples: list[Example]) -> tuple[Outcome, float | None]:
    if _is_file(model):
        return read_outcome(questions, Path(model), examples), None
    from deixis.workflows.loading import load_for, task_of  # files alone are compared without torch
    from deixis.workflows.results import outcome_of

    loaded = load_for(model, task_of(questions))
    note(f"== {loaded.name}")
    return outcome_of(examples, loaded.results(examples)), _milliseconds(loaded, examples)


def _milliseconds(model: "Respondent", examples: Sequence[Example]) -> float | None:
    """For each answer, on the first few pictures, with no cache. The very first only warms up."""
    from deixis.data.images import read_picture

    if not model.reads_pictures:
        return None
    by_picture: dict[str, list[Example]] = {}
    for example in examples:
        by_picture.setdefault(example.image, []).append(example)
    groups = [group[:TIMED_QUESTIONS_A_PICTURE] for group in list(by_picture.values())[: TIMED_PICTURES + 1]]
    looking, asking = [], []
    for group in groups * (2 if len(groups) == 1 else 1):
        start = time.perf_counter()
        seen = model.perceive(read_picture(group[0].picture), group[0].boxes)
        looking.append(time.perf_counter() - start)
        for example in (example for example in group if example.boxes == group[0].boxes):
            start = time.perf_counter()
            model.choose(seen, example.question, example.choices) if example.choices else model.ask(
                seen, example.question
            )
            asking.append(time.perf_counter() - start)
    seconds = statistics.median(looking[1:]) * len(by_picture) / len(examples) + statistics.median(asking)
    return round(1000 * seconds, 1)


def _by_type(examples: Sequence[Example], outcomes: Mapping[str, Outcome]) -> dict[str, dict[str, Any]]:
    types = [question_type(example) for example in examples]
    common = [name for name, count in Counter(types).most_common(MOST_TYPES) if count >= FEWEST_OF_A_TYPE]
    types = [name if name in common else OTHER_TYPES for name in types]
    groups = {model: grouped(types, outcome.earned) for model, outcome in outcomes.items()}
    return {
        name: {"questions": types.count(name), "scores": {model: percent(groups[model][name]) for model in groups}}
        for name in [*common, *[OTHER_TYPES] * (OTHER_TYPES in types)]
    }


def _differing(examples: Sequence[Example], outcomes: Mapping[str, Outcome]) -> list[dict[str, Any]]:
    rows = []
    for index, example in enumerate(examples):
        answers = {name: outcome.predicted[index] for name, outcome in outcomes.items()}
        if len(set(map(match_key, answers.values()))) > 1:
            about = {"id": example.id, "row": example.row, "image": example.image, "question": example.question}
            rows.append(about | {"expected": expected_answer(example), "answers": answers})
    return rows


def _write_differing(path: Path, differing: list[dict[str, Any]], names: Sequence[str], force: bool) -> None:
    headings = ["id", "row", "image", "question", "expected"]
    rows = (
        {name: row[name] for name in headings} | {f"answer of {n}": a for n, a in row["answers"].items()}
        for row in differing
    )
    with open_output(path, force) as file:
        write_sheet(file, sheet_suffix(path), [*headings, *(f"answer of {name}" for name in names)], rows)
