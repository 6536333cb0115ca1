"""What training tells the user before it starts."""

from collections.abc import Sequence

import numpy as np

from deixis.checkpoint.description import Description
from deixis.progress import note
from deixis.scoring.answers import Targets
from deixis.workflows.splits import Split, picture_keys


def summarise_data(split: Split, description: Description, ignored_columns: Sequence[str], left_out: str) -> None:
    train, validation = picture_keys(split.train), picture_keys(split.validation)
    lines = {"Training": f"{len(train):,} questions on {len(set(train)):,} images"}
    if validation:
        lines["Validation"] = f"{len(validation):,} questions on {len(set(validation)):,} images"
        lines["Images shared"] = f"{len(set(train) & set(validation)):,} between training and validation"
    if split.unused:
        lines["Not used"] = f"{split.unused:,} rows, by their split"
    if description.answers:
        targets = Targets(description.answers)
        covered = [
            f"{100 * np.mean([bool(targets(example.answers)) for example in side.examples]):.1f}% of {name}"
            for name, side in (("training", split.train), ("validation", split.validation))
            if side.examples
        ]
        lines["Answers"] = f"{len(description.answers):,}, covering {' and '.join(covered)}"
    lines["Ignored columns"] = ", ".join(ignored_columns) or "none"
    lines["Unreadable files"] = left_out or "none"
    for name, line in lines.items():
        note(f"{name + ':':<18}{line}")
