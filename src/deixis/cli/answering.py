"""Commands that answer many questions, and judge the answers."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import deixis
from deixis.cli import options as o
from deixis.cli.output import comparison_lines, evaluation_lines, score_lines, show


def predict(
    data: Annotated[str, Argument(metavar="DATA|FOLDER", help=f"A folder of pictures, with -q. {o.DATA_HELP}")],
    out: o.OutSheet,
    model: o.Model = None,
    questions: o.Questions = None,
    answers: o.OwnAnswers = None,
    min_confidence: Annotated[
        float | None, o.option("Mark answers below this as unsure. Default: 0.5.", metavar="P")
    ] = None,
    wide: Annotated[bool, o.option("A row for each picture, and columns for each question.", "--wide")] = False,
    features: o.Features = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    columns: o.Columns = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Write answers to a sheet; for official data, the server's file."""
    result = deixis.predict(**o.keywords(locals()))
    lines = [f"Wrote {result['questions']:,} predictions to {out}; {result['unsure']:,} are unsure."]
    if result["errors"]:
        lines.append(f"{result['errors']:,} could not be answered; the column 'error' says why.")
    show(result, as_json, lines)


def review(
    data: o.Data,
    out: o.OutSheet,
    model: o.Model = None,
    questions: o.Questions = None,
    images: o.Images = None,
    columns: o.Columns = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """List the rows to check, and those to label next."""
    result = deixis.review(**o.keywords(locals()))
    show(
        result,
        as_json,
        [f"Wrote {out}: first {result['to_check']:,} rows to check, then {result['to_label']:,} to label."],
    )


def evaluate(
    data: o.Data,
    model: o.Model = None,
    report: Annotated[
        Path | None, o.option("Write a page of scores, calibration and mistakes.", metavar="FILE.html")
    ] = None,
    shuffled: Annotated[bool, o.option("Also score with the images shuffled.", "--shuffled")] = False,
    knock_out: Annotated[bool, o.option("Also score with each module disabled in turn.", "--knock-out")] = False,
    split: o.Split = None,
    features: o.Features = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    columns: o.Columns = None,
    questions: o.Questions = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Score a model on a questions file."""
    result = deixis.evaluate(**o.keywords(locals()))
    show(result, as_json, evaluation_lines(result))


def score(
    data: o.Data,
    predictions: Annotated[Path, Argument(help="A file as `predict` writes it.")],
    split: o.Split = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    columns: o.Columns = None,
    questions: o.Questions = None,
    as_json: o.Json = False,
) -> None:
    """Score a predictions file. Needs no model and no images."""
    result = deixis.score(**o.keywords(locals()))
    show(result, as_json, score_lines(result))


def compare(
    data: o.Data,
    models: Annotated[list[str], Argument(metavar="A B...", help="Each a model or a predictions file.")],
    out: Annotated[
        Path | None, o.option("Write the questions on which they differ to a sheet.", metavar="FILE")
    ] = None,
    split: o.Split = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    columns: o.Columns = None,
    questions: o.Questions = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Compare models on the same questions."""
    result = deixis.compare(**o.keywords(locals()))
    show(result, as_json, comparison_lines(result))
