"""`predict`: answer a table of questions, or the same questions about a folder of pictures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from deixis.data.example import Example, Questions
from deixis.data.questions import DataSource, FilePath
from deixis.data.sheets import SUFFIXES, write_sheet
from deixis.outputs import check_output, open_output
from deixis.processes import is_main
from deixis.scoring.submissions import Submission, submission_for
from deixis.types import DeixisError
from deixis.workflows.evaluation import load_reading
from deixis.workflows.loading import ModelChoice, task_of
from deixis.workflows.respondent import Asking, Respondent, checked_answers
from deixis.workflows.results import MIN_CONFIDENCE, Fault
from deixis.workflows.returns import Predictions
from deixis.workflows.sheet_rows import Pair, SheetRows, prediction_of
from deixis.workflows.sources import Source, sheet_suffix


def predict(
    data: DataSource,
    out: FilePath,
    model: ModelChoice = None,
    *,
    questions: Sequence[str] = (),
    answers: Sequence[str] = (),
    min_confidence: float | None = None,
    wide: bool = False,
    features: str | None = None,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
    force: bool = False,
) -> Predictions:
    """Write a sheet, in the format of `out`'s suffix; for data with an evaluation server, that server's file."""
    asked, path = Source(data, images, annotations, None, columns, questions).read(), Path(out)
    check_output(path, force, _inputs(asked, annotations) if path.exists() else ())
    submission = _submission(asked, path)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise DeixisError(f"--min-confidence runs from 0 to 1, so {min_confidence:g} cannot be one")
    if answers and asked.has_choices:
        raise DeixisError(f"{asked.path}: has its own choices, so -a has no effect")
    if submission and (wide or min_confidence is not None):
        raise DeixisError("--wide and --min-confidence have no effect on a server's file; name an .xlsx for a sheet")
    asking = Asking(
        answers=checked_answers(answers),
        min_confidence=MIN_CONFIDENCE if min_confidence is None else min_confidence,
        evidence=not submission and not wide,
        every_answer=True,
        tolerant=not submission,
    )
    examples = _by_picture(asked.examples) if wide else asked.examples
    sheet = SheetRows(examples, path)
    headings = [] if submission else sheet.wide_columns() if wide else sheet.long_columns()
    loaded = load_reading(model, task_of(asked), features)
    if submission and submission.needs_rationales and not loaded.picks_rationales:
        raise DeixisError(f"{loaded.name} was trained without rationales, and the leaderboard's file needs them")

    totals: Predictions = {"questions": len(examples), "file": str(out), "unsure": 0, "errors": 0}
    pairs = _answered(loaded, examples, asking, totals)
    if not is_main():
        for _ in pairs:  # this process still does its share
            pass
        return totals
    with open_output(path, force) as file:
        if submission:
            submission.write(
                file, asked, [prediction_of(result) for _, result in pairs if not isinstance(result, Fault)]
            )
        else:
            write_sheet(file, sheet_suffix(path), headings, sheet.wide_rows(pairs) if wide else sheet.long_rows(pairs))
    return totals


def _submission(asked: Questions, path: Path) -> Submission | None:
    """A suffix that names another format than the server's asks for a sheet."""
    submission, suffix = submission_for(asked), path.suffix.lower()
    if submission is None or (suffix != submission.suffix and suffix in SUFFIXES and suffix != ".jsonl"):
        return None
    submission.check(asked)
    return submission


def _inputs(asked: Questions, annotations: FilePath | None) -> Iterable[str | Path]:
    return {asked.path, Path(annotations or asked.path), *(example.image for example in asked.examples)}


def _by_picture(examples: Sequence[Example]) -> list[Example]:
    first: dict[str, int] = {}
    return sorted(examples, key=lambda example: first.setdefault(example.image, len(first)))


def _answered(model: Respondent, examples: Sequence[Example], asking: Asking, totals: Predictions) -> Iterator[Pair]:
    for example, result in zip(examples, model.respond(examples, asking), strict=True):
        if isinstance(result, Fault):
            totals["errors"] += 1
        elif result.unsure:
            totals["unsure"] += 1
        yield example, result
