"""`evaluate` and `predict`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deixis.cache.scenes import SceneCache, SceneSet
from deixis.checkpoint.folder import read_trained_images
from deixis.data.example import Example
from deixis.data.questions import FilePath, Questions, holds_questions, read_questions
from deixis.data.table import SPLITS
from deixis.processes import is_main
from deixis.progress import note
from deixis.scoring import metrics
from deixis.scoring.calibration import calibration_error
from deixis.scoring.metrics import Outcome, Pick
from deixis.scoring.submissions import BY_ANSWER, check_submittable, write_predictions
from deixis.tasks.task import ChoiceTask, Task
from deixis.types import DeixisError
from deixis.workflows.answerer import Answer, Answerer
from deixis.workflows.chooser import Choice, Chooser
from deixis.workflows.loading import load_kind
from deixis.workflows.tasks import asked_of, choice_task, open_task

ModelChoice = FilePath | Answerer | Chooser | None
VQA_TEST_QUESTIONS = 447_793


def evaluate(
    data: FilePath,
    model: ModelChoice = None,
    *,
    report: FilePath | None = None,
    shuffled: bool = False,
    split: str | None = None,
    features: str | None = None,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
) -> dict[str, Any]:
    """Score a model. `shuffled` adds the scores with each question put to another question's picture."""
    questions = read_questions(data, images, annotations)
    if split:
        if not (
            kept := [example for example in questions.examples if example.split == SPLITS.get(split.casefold(), split)]
        ):
            raise DeixisError(f"{data}: no row's split is {split!r}")
        questions = replace(questions, examples=kept)
    metrics.require_references(questions.examples)
    if report:
        _check_target(Path(report), questions, (".html", ".htm"))
    loaded, scenes = _perceived(questions, model, features)
    outcome = outcome_of(loaded, scenes)
    trained, pictures = read_trained_images(loaded.folder), scenes.pictures()
    result = outcome.scores | {
        "calibration_error": round(calibration_error(outcome.confidences, outcome.earned), 4),
        "images": len(pictures),
        "images_trained_on": None if trained is None else len(trained & pictures),
    }
    if shuffled or report:
        blinded = outcome_of(loaded, scenes, shuffled=True)
        result["shuffled"] = blinded.scores
        if report and is_main():
            from deixis.explain.report import write_report

            write_report(Path(report), questions, result, outcome, blinded, loaded.description)
    return result


def predict(
    data: FilePath,
    out: FilePath,
    model: ModelChoice = None,
    *,
    features: str | None = None,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
) -> dict[str, Any]:
    """Write a model's predictions: the server's file for official data, else JSON Lines."""
    questions = read_questions(data, images, annotations)
    _check_target(Path(out), questions, None)
    check_submittable(questions)
    loaded, scenes = _perceived(questions, model, features)
    if questions.official_split.startswith("test") and len(questions.examples) != VQA_TEST_QUESTIONS:
        note(f"The VQA server needs answers to all {VQA_TEST_QUESTIONS:,} test2015 questions, even for test-dev.")
    if isinstance(loaded, Answerer):
        rows = [answer.to_dict() for answer in _answers(loaded, scenes, False)]
    else:
        rows = [_choice_row(pick) for pick in _picks(loaded, scenes, every_answer=True)]
    if is_main():
        write_predictions(Path(out), questions, rows)
    return {"questions": len(rows), "file": str(out)}


def outcome_of(model: Answerer | Chooser, scenes: SceneSet, shuffled: bool = False) -> Outcome:
    examples = scenes.examples
    if isinstance(model, Answerer):
        answers = _answers(model, scenes, shuffled)
        texts, confidences = [answer.answer for answer in answers], [answer.confidence for answer in answers]
        return Outcome(
            metrics.score_open(examples, texts), texts, confidences, {"accuracy": metrics.open_scores(examples, texts)}
        )
    picks = _picks(model, scenes, shuffled=shuffled)
    texts = [example.choices[pick.answer] for example, pick in zip(examples, picks, strict=True)]
    confidences = [max(pick.answer_probabilities) for pick in picks]
    return Outcome(metrics.score_choices(examples, picks), texts, confidences, metrics.choice_scores(examples, picks))


def blind_scores(train: Sequence[Example], examples: Sequence[Example]) -> dict[str, Any]:
    guesses = metrics.blind_guesses(train, examples)
    if examples[0].choices:
        return metrics.score_choices(examples, [Pick(guess, (), {}) for guess in guesses])
    return metrics.score_open(examples, guesses)


def _check_target(path: Path, questions: Questions, suffixes: tuple[str, ...] | None) -> None:
    if path.is_dir() or (suffixes and path.suffix.lower() not in suffixes):
        raise DeixisError(f"{path}: name a file" + (f" ending in {suffixes[0]}" if suffixes else ", not a folder"))
    if path.exists() and (path.samefile(questions.path) or holds_questions(path)):
        raise DeixisError(f"{path}: holds questions or annotations, so it is not overwritten; name another file")


def _perceived(questions: Questions, model: ModelChoice, features: str | None) -> tuple[Any, SceneSet]:
    loaded = load_kind(model, "pptmco" if questions.has_choices else "stcgn")
    extractors = loaded.description.extractors
    if features and features != extractors.features:
        raise DeixisError(f"{loaded.folder} reads [{extractors.vision}], not the imported features {features!r}")
    scenes = SceneCache(questions.examples, extractors).everything()
    if (width := scenes.scene(0).features.shape[1]) != loaded.description.sizes.features:
        raise DeixisError(
            f"[{extractors.vision}] is now {width} wide, but {loaded.folder} read {loaded.description.sizes.features}"
        )
    return loaded, scenes


def _answers(model: Answerer, scenes: SceneSet, shuffled: bool) -> list[Answer]:
    task = open_task(scenes, model.description, model.words)
    return model.answer_all(_with_other_images(task) if shuffled else task)


def _picks(model: Chooser, scenes: SceneSet, every_answer: bool = False, shuffled: bool = False) -> list[Pick]:
    results: list[dict[int | None, list[float]]] = [{} for _ in scenes.examples]
    for subtask in model.networks:
        if asked := asked_of(scenes.examples, subtask, every_answer):
            task: Task = choice_task(scenes, asked, model.description, model.words)
            probabilities = model.probabilities(subtask, _with_other_images(task) if shuffled else task)
            for (index, given), row in zip(asked, probabilities, strict=True):
                results[index][given] = row
    return [
        Pick(int(np.argmax(rows[None])), rows[None], {given: row for given, row in rows.items() if given is not None})
        for rows in results
    ]


def _choice_row(pick: Pick) -> dict[str, Any]:
    rationales = [list(row) for row in pick.rationales.values()]
    chosen = rationales[pick.answer] if rationales else None
    row = Choice(pick.answer, pick.rationale(pick.answer), list(pick.answer_probabilities), chosen).to_dict()
    return row | ({BY_ANSWER: rationales} if rationales else {})


def _with_other_images(task: Task) -> Task:
    """Each picture's questions go to the next picture of a random cycle, so that none keeps its own."""
    cycle = np.random.default_rng(0).permutation(np.unique(task.images))
    following = np.zeros(cycle.max() + 1, int)
    following[cycle] = np.roll(cycle, -1)
    moved = replace(task, images=following[task.images])
    if not isinstance(moved, ChoiceTask):
        return moved
    original = moved

    def texts(index: int) -> Any:
        """Tags wrap around where the other picture has fewer regions."""
        count = len(original.scene(int(original.images[index])).labels)
        query, options = original.texts(index)
        query, *options = (
            text._replace(regions=tuple(region % count for region in text.regions)) for text in (query, *options)
        )
        return query, options

    return replace(original, texts=texts)
