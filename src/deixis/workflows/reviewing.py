"""`review`: the rows most likely to be mislabelled, and the unlabelled ones most worth labelling next."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.data.example import Example
from deixis.data.questions import DataSource, FilePath
from deixis.data.sheets import write_sheet
from deixis.outputs import check_output, open_output
from deixis.processes import is_main, map_batches
from deixis.types import DeixisError
from deixis.workflows.beliefs import read_beliefs
from deixis.workflows.loading import ModelChoice, load_for, task_of
from deixis.workflows.model import Model
from deixis.workflows.respondent import Asking
from deixis.workflows.results import Fault, Result
from deixis.workflows.returns import Review
from deixis.workflows.sheet_rows import REVIEW_COLUMNS, SheetRows, answer_text
from deixis.workflows.sources import Source, expected_answer, is_labelled, sheet_suffix

# A label is put forward to be checked when it is doubted several times as much as most are. A long training on few
# rows leaves all doubts small, and hard data leaves all large, so that bar is kept within bounds.
TIMES_THE_MEDIAN, LOWEST_BAR, HIGHEST_BAR = 5, 0.25, 0.7


def review(
    data: DataSource,
    out: FilePath,
    model: ModelChoice = None,
    *,
    images: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
    force: bool = False,
) -> Review:
    """Write all of `data` again, in order of urgency. Corrected and filled in, that sheet trains as it is."""
    asked, path = Source(data, images, None, None, columns, questions).read(), Path(out)
    check_output(path, force, [asked.path])
    sheet, examples = SheetRows(asked.examples, path), asked.examples
    loaded = load_for(model, task_of(asked))
    if not isinstance(loaded, Model):
        raise DeixisError(f"review needs one of Deixis's own models, and {loaded.name} is not one")
    results = list(loaded.respond(examples, Asking(tolerant=True)))
    answered = {row: result for row, result in enumerate(results) if not isinstance(result, Fault)}
    doubts = _doubts(loaded, examples, [row for row in answered if is_labelled(examples[row])])
    by_doubt = sorted(doubts, key=lambda row: -doubts[row])
    bar = np.clip(TIMES_THE_MEDIAN * np.median([*doubts.values()] or [0]), LOWEST_BAR, HIGHEST_BAR)
    to_check = [row for row in by_doubt if doubts[row] >= bar]
    to_label = _by_worth(examples, {row: result for row, result in answered.items() if row not in doubts})
    unreadable = [row for row in range(len(examples)) if row not in answered]
    order = [("check", to_check), ("label", to_label), (None, by_doubt[len(to_check) :]), (None, unreadable)]

    def cells(advice: str | None, row: int) -> dict[str, Any]:
        example = examples[row]
        found = {"review": advice, "row": example.row, "doubt": doubts.get(row)} | _result_cells(example, results[row])
        return sheet.input_cells(example) | _label_cells(example) | found

    if is_main():
        added = (
            (*REVIEW_COLUMNS, "rationale_label") if any(example.rationales for example in examples) else REVIEW_COLUMNS
        )
        with open_output(path, force) as file:
            rows = (cells(advice, row) for advice, rows in order for row in rows)
            write_sheet(file, sheet_suffix(path), sheet.long_columns(added), rows)
    return {"file": str(out), "to_check": len(to_check), "to_label": len(to_label)}


def _doubts(model: Model, examples: Sequence[Example], rows: list[int]) -> dict[int, float]:
    """A model ends by believing whatever it was trained on, so for those rows its belief along the way is used."""
    if not rows:
        return {}
    scenes = model.scenes_of([examples[row] for row in rows])
    task = model.task(scenes)
    assert task

    def believe(indices: np.ndarray) -> list[float]:
        return task.judge(model.network(task.inputs(indices)).logits.float(), task.targets(indices)).belief.tolist()

    now, in_training = map_batches(believe, task.images, "Checking labels"), read_beliefs(model.folder, scenes)
    beliefs = np.where(np.isnan(in_training), now, in_training)
    return dict(zip(rows, (1 - beliefs.astype(float)).round(4).tolist(), strict=True))


def _by_worth(examples: Sequence[Example], results: dict[int, Result]) -> list[int]:
    """Least confident first, but taking turns among the suggested answers, so that no one kind fills the list."""
    turns, ranks = Counter[str](), {}
    for place, row in enumerate(sorted(results, key=lambda row: results[row].confidence or 0)):
        suggested = answer_text(examples[row], results[row])
        turns[suggested] += 1
        ranks[row] = turns[suggested], place
    return sorted(ranks, key=ranks.__getitem__)


def _label_cells(example: Example) -> dict[str, Any]:
    answer = json.dumps(example.answers, ensure_ascii=False) if len(example.answers) > 1 else expected_answer(example)
    return {"answer": answer} | ({"rationale_label": example.rationale_label} if example.rationales else {})


def _result_cells(example: Example, result: Result | Fault) -> dict[str, Any]:
    if isinstance(result, Fault):
        return {"error": result.message}
    confidence = None if result.confidence is None else round(result.confidence, 4)
    return {"suggested": answer_text(example, result), "confidence": confidence, "unsure": result.unsure}
