"""What training tells the user before it starts."""

from collections.abc import Sequence

import numpy as np

from deixis.checkpoint.description import Description
from deixis.data.example import Example
from deixis.progress import note
from deixis.scoring.answers import Targets
from deixis.workflows.returns import Overlap
from deixis.workflows.sources import right_option_line
from deixis.workflows.training.data import Rows, TrainingData


def summarise_data(
    rows: Rows,
    data: TrainingData,
    description: Description,
    overlap: Overlap,
    ignored_columns: Sequence[str],
    switched_off: Sequence[str],
) -> None:
    train, held = data.train.examples, data.held
    lines = {"Training": f"{len(train):,} questions on {len(set(data.pictures_of(data.train))):,} images"}
    if data.rehearsed.examples:
        lines["Rehearsed"] = f"{len(data.rehearsed.examples):,} of those are the starting model's own"
    if held:
        lines["Validation"] = f"{len(held):,} questions on {data.held_out_pictures():,} images"
        lines["Validation"] += " of those, held out for cross-validation" * data.cross_validated
        lines["Images shared"] = f"{overlap['images']:,} between training and validation"
    if overlap["groups"] is not None:
        lines["Groups shared"] = f"{overlap['groups']:,} between training and validation"
    if rows.tests:
        lines["Not used"] = f"{len(rows.tests):,} rows, by their split"
    if rows.unlabelled:
        lines["Unlabelled"] = f"{rows.unlabelled:,} rows, whose answers are blank"
    if description.answers:
        sides = {"training": train} | ({"validation": held} if data.validation else {})
        covered = [f"{_covered(examples, description.answers):.1f}% of {name}" for name, examples in sides.items()]
        lines["Answers"] = f"{len(description.answers):,}, covering {' and '.join(covered)}"
    if line := right_option_line(train):
        lines["Taken as right"] = line
    if switched_off:
        lines["Switched off"] = f"all that reads {' or '.join(switched_off)}, which this perception does not give"
    lines["Ignored columns"] = ", ".join(ignored_columns) or "none"
    left_out = f"{len(data.unreadable)}, whose {data.left_out} questions are left out"
    lines["Unreadable files"] = "\n  ".join([left_out, *data.unreadable]) if data.unreadable else "none"
    for name, text in lines.items():
        note(f"{name + ':':<18}{text}")


def _covered(examples: Sequence[Example], answers: Sequence[str]) -> float:
    targets = Targets(answers)
    return 100 * float(np.mean([bool(targets(example.answers)) for example in examples]))
