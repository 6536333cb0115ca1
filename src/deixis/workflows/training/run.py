"""A run from the moment that its folder is claimed: choose how to train, fit, judge, and put the model in place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import torch

from deixis.checkpoint.description import Description
from deixis.checkpoint.folder import DESCRIPTION_FILE, TrainedImages, read_description, read_weights, weights_path
from deixis.data.example import Questions
from deixis.outputs import was_written_by_deixis
from deixis.processes import is_main
from deixis.progress import note
from deixis.scoring.baselines import blind_scores
from deixis.scoring.metrics import Outcome
from deixis.training.run_folder import RunFolder
from deixis.workflows.beliefs import write_beliefs
from deixis.workflows.model import Guess, Model
from deixis.workflows.respondent import Asking
from deixis.workflows.results import Result, outcome_of, picks_of
from deixis.workflows.returns import Overlap, Scores, Training
from deixis.workflows.training.data import Split, TrainingData, units_of
from deixis.workflows.training.finishing import calibrated, learn_familiar, publish, sample_of, trained_images
from deixis.workflows.training.fitting import Fitted, Method
from deixis.workflows.training.lookups import lookup_scores
from deixis.workflows.training.plan import Plan
from deixis.workflows.training.trials import Trials
from deixis.workflows.training.update import compare_with_start, refuse_loss

REPORT_FILE = "report.html"
INTERIM_QUESTIONS = 1000  # calibrate the best model so far, which may be needed after every epoch


@dataclass
class Run:
    folder: RunFolder
    plan: Plan
    questions: Questions  # the first file's
    overlap: Overlap
    trackers: Sequence[str]

    @property
    def data(self) -> TrainingData:
        return self.plan.data

    def carry_out(self) -> Training:
        method, fitted, guesses = self._fit()
        model = calibrated(fitted.model, self.data.held, guesses, self.data.held_out_pictures())
        start = self.plan.method.start
        old = start.load(method.customise) if start else None
        if old and self.data.rehearsed.examples:
            model = _with_the_better_calibration(model, old.description)
        results = [model.result(e.question, guess, Asking()) for e, guess in zip(self.data.held, guesses, strict=True)]
        outcome = outcome_of(self.data.held, results) if results else None
        result = self._result(model, outcome)
        if old and start:
            result["update"] = compare_with_start(old, model, self.data, outcome)
            if not self.folder.force:
                refuse_loss(result["update"], start)
        model = model.changed(scores=outcome and outcome.scores)
        if self._keeps_model_there(model):
            note(f"This training gave no better model than the one in {self.folder.out}, which is kept.")
            return cast(Training, self.folder.record.get("result", result))
        model.familiar = learn_familiar(model, self.data.train, units_of(self.data.train, self.data.picture_keys))
        publish(self.folder.out, model, self._trained_images(method))
        self.folder.update({"replaces_model": False})
        if is_main():
            write_beliefs(self.folder.out, self.data.train, fitted.beliefs)
            if outcome:
                result["report"] = self._write_report(model, outcome, results, result)
        return result

    def _fit(self) -> tuple[Method, Fitted, list[Guess]]:
        """The method that was used, its model, and its guesses at the held-out questions."""
        data, method, inner = self.data, self.plan.method, self.folder.inner
        if not (data.cross_validated or self.plan.other_starts or self.plan.chooses_schedule):
            fitted = method.fit(data.train, data.validation, inner, on_best=self._offer_epoch, trackers=self.trackers)
            return method, fitted, fitted.model.guesses(data.validation, Asking()) if data.validation else []
        starts = {"from the given model" if method.start else "from scratch": method} | self.plan.other_starts
        epochs = method.settings.training.suited_to(len(data.train.examples)).epochs or 1
        trials = Trials(data, self.folder, method.untrained(data.train), self._offer, self.trackers)
        best = trials.best(starts, epochs, self.plan.chooses_schedule)
        note(f"Chosen: {best.method.settings.training.epochs} epochs {best.name}.")
        if not data.cross_validated:  # that trial is the model, and has only to be read back
            return best.method, best.method.fit(data.train, data.validation, best.folder, trial=True), best.guesses
        if self.folder.record.get("chosen") != best.folder.parent.name:  # a longer run may choose otherwise
            for subtask in ("answer", "rationale"):
                self.folder.discard_progress(inner / subtask)
            self.folder.update({"chosen": best.folder.parent.name})
        return best.method, best.method.fit(data.train, None, inner, trackers=self.trackers), best.guesses

    @cached_property
    def _model_there(self) -> Description | None:
        """A finished model never changes until a better one is whole."""
        if not (self.folder.out / DESCRIPTION_FILE).exists() or self.folder.replaces_model:
            return None
        description = read_description(self.folder.out)
        return description if description.finished else None

    @property
    def _shows_progress(self) -> bool:
        """Whether the best model so far is put in place as the run goes. An update must first pass its check."""
        is_update = bool(self.data.rehearsed.examples)
        return not (self._model_there or self.folder.replaces_model or is_update)

    def _offer_epoch(self, model: Model) -> None:
        if not self._shows_progress:
            return
        if validation := self.data.validation:
            held = validation.subset(sample_of(validation, INTERIM_QUESTIONS))
            self._offer(model, Split(self.data.train, held), model.guesses(held, Asking()))
        else:
            publish(self.folder.out, model.changed(finished=False), self._own_trained_images)

    def _offer(self, model: Model, split: Split, guesses: list[Guess]) -> None:
        if self._shows_progress:
            model = calibrated(model, split.held.examples, guesses, len(split.held.pictures()))
            publish(self.folder.out, model.changed(finished=False), self._own_trained_images)

    def _keeps_model_there(self, model: Model) -> bool:
        there = self._model_there
        if not there or there.subtasks != model.description.subtasks:
            return False
        if there.scores and model.description.scores:
            return _headline(model.description.scores) < _headline(there.scores)
        return all(_has_weights(model, subtask, self.folder.out) for subtask in there.subtasks)

    @cached_property
    def _own_trained_images(self) -> TrainedImages:
        return self._trained_images(self.plan.method)

    def _trained_images(self, method: Method) -> TrainedImages:
        return trained_images(self.data.train, method.start.trained_images if method.start else None)

    def _result(self, model: Model, outcome: Outcome | None) -> Training:
        from deixis.explain.coverage import suggested_min_confidence

        splits = self.data.splits
        return {
            "model": str(self.folder.out),
            "scores": cast(Scores, outcome.scores) if outcome else None,
            "without_image": _blind_scores(splits) if outcome else None,
            "lookups": lookup_scores(model, splits) if outcome else {},
            "overlap": self.overlap if outcome else None,
            "min_confidence": suggested_min_confidence(outcome.confidences, outcome.earned) if outcome else None,
            "report": None,
        }

    def _write_report(self, model: Model, outcome: Outcome, results: list[Result], result: Training) -> str | None:
        from deixis.explain.report import write_report
        from deixis.workflows.evaluation import evaluation_of

        path = self.folder.out / REPORT_FILE
        if path.exists() and not (self.folder.force or was_written_by_deixis(path)):
            note(f"{path} has been changed or moved, so it is left as it is; it is not this model's report.")
            return None
        scores = evaluation_of(outcome, results, self.data.held_out_pictures(), self.overlap["images"])
        baselines = result["lookups"] | {"guessing without the image": _headline(dict(result["without_image"] or {}))}
        held = replace(self.questions, examples=self.data.held)
        write_report(
            path,
            held,
            dict(scores),
            outcome,
            None,
            model.description,
            force=True,
            baselines=baselines,
            picks=picks_of(results),
        )
        return str(path)


def _with_the_better_calibration(model: Model, old: Description) -> Model:
    """A rehearsed update stays near the old model, whose calibration may rest on many more pictures."""
    if (old.held_out_pictures or 0) <= (model.description.held_out_pictures or 0):
        return model
    return model.changed(
        calibration=model.description.calibration | old.calibration, held_out_pictures=old.held_out_pictures
    )


def _blind_scores(splits: list[Split]) -> Scores:
    """Each fold is guessed from its own training questions, and the scores are pooled."""
    each = [blind_scores(train.examples, held.examples) for train, held in splits]
    if len(each) == 1:
        return cast(Scores, each[0])
    pooled = {"questions": sum(scores["questions"] for scores in each), "rule": each[0]["rule"]}
    for name in each[0].keys() & {"accuracy", "q_a", "qa_r", "q_ar"}:
        known = [(scores[name], scores["questions"]) for scores in each if scores[name] is not None]
        pooled[name] = (
            round(sum(score * count for score, count in known) / sum(count for _, count in known), 2) if known else None
        )
    return cast(Scores, pooled)


def _headline(scores: dict) -> float:
    return float(scores["accuracy"] if "accuracy" in scores else scores["q_a"])


def _has_weights(model: Model, subtask: str, folder: Path) -> bool:
    stored = read_weights(weights_path(folder, subtask))
    return all(torch.equal(weight.cpu(), stored[name]) for name, weight in model.networks[subtask].state_dict().items())
