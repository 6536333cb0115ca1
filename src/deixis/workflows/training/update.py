"""Updating a user's model with new rows, without its forgetting the old ones."""

from collections.abc import Sequence

from deixis.data.example import Example
from deixis.scoring.metrics import Outcome, percent
from deixis.types import DeixisError
from deixis.workflows.model import Model
from deixis.workflows.results import outcome_of
from deixis.workflows.returns import Change, Update
from deixis.workflows.training.data import LITTLE_DATA, TrainingData
from deixis.workflows.training.start import Start

LARGEST_LOSS = 2  # points, on the old questions
ASSUMED_QUESTIONS = 200  # for a model that does not record how many it learnt from


def refuse_blind_update(start: Start, data: TrainingData) -> None:
    """A few rows alone would make a model forget, and nothing would show it."""
    assert start.description
    learnt_from = min(start.description.training_questions or ASSUMED_QUESTIONS, LITTLE_DATA)
    if len(data.train.examples) < learnt_from / 2:
        raise DeixisError(
            f"the questions that {start.path} learnt from cannot be found, and {len(data.train.examples)} rows alone "
            "would make it forget them.\nGive its table too, beside the new one; or add --force to go on without."
        )


def compare_with_start(old: Model, new: Model, data: TrainingData, held_out: Outcome | None) -> Update:
    """`held_out` is how the new training did on the new rows that it held out."""
    old_rows = data.old_tests.examples or data.rehearsed.examples
    return {
        "new_data": _change(_outcome(old, data.held), held_out) if held_out else None,
        "old_data": _change(_outcome(old, old_rows), _outcome(new, old_rows)) if old_rows else None,
        "old_data_was_trained_on": not data.old_tests.examples,
    }


def refuse_loss(update: Update, start: Start) -> None:
    if (change := update["old_data"]) and change["before"] - change["after"] > LARGEST_LOSS:
        raise DeixisError(
            f"this update is refused: on {change['questions']:,} questions of {start.path}, the score would fall from "
            f"{change['before']:.1f} to {change['after']:.1f}.\n"
            "Check the new rows with `deixis review`, or add --force to keep the update."
        )


def _outcome(model: Model, examples: Sequence[Example]) -> Outcome:
    return outcome_of(examples, model.results(examples))


def _change(before: Outcome, after: Outcome) -> Change:
    return {"questions": len(before.earned), "before": percent(before.earned), "after": percent(after.earned)}
