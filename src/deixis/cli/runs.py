"""Commands that train and score."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter

import deixis
from deixis.cli import options as o
from deixis.cli.output import score_lines, show


def train(
    kind: o.Kind,
    data: o.DataFiles,
    out: o.OutFolder,
    val: o.Val = None,
    epochs: o.Epochs = None,
    seed: o.Seed = None,
    start: o.Start = None,
    preset: o.Preset = None,
    config: o.Config = None,
    settings: o.Changes = None,
    features: o.Features = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    group_by: o.GroupBy = None,
    as_json: o.Json = False,
) -> None:
    """Train a model. The same command again resumes."""
    arguments: dict[str, Any] = locals() | {"settings": o.assignments(settings)}
    del arguments["as_json"]
    result = deixis.train(**arguments)
    scores = (
        score_lines(result["scores"], result["without_image"], "guessing without the image") if result["scores"] else []
    )
    show(result, as_json, [*scores, f"The model is in {out}."])


def ablate(
    kind: o.Kind,
    data: o.DataFiles,
    out: o.OutFolder,
    seeds: Annotated[int, o.option("Runs of each variant. Default: 3.", metavar="N")] = 3,
    variants: Annotated[
        list[str] | None, o.option("Add a variant; repeat a name to set more.", "--variant", metavar="NAME:KEY=VALUE")
    ] = None,
    only: Annotated[list[str] | None, o.option("Run just this variant; may be repeated.", metavar="NAME")] = None,
    val: o.Val = None,
    epochs: o.Epochs = None,
    seed: o.Seed = None,
    start: o.Start = None,
    preset: o.Preset = None,
    config: o.Config = None,
    settings: o.Changes = None,
    features: o.Features = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    group_by: o.GroupBy = None,
    as_json: o.Json = False,
) -> None:
    """Train the paper's variants, and write their table and plots."""
    arguments: dict[str, Any] = locals() | {
        "settings": o.assignments(settings),
        "variants": _variants(variants or []),
        "only": only or (),
    }
    del arguments["as_json"]
    rows = deixis.ablate(**arguments)
    from deixis.explain.ablation_table import markdown

    show(rows, as_json, [markdown(rows), f"The tables and plots are in {out}."])


def _variants(texts: list[str]) -> dict[str, "deixis.Variant"]:
    changes: dict[str, list[str]] = {}
    for text in texts:
        name, colon, change = text.partition(":")
        if not colon:
            raise BadParameter(f"{text!r} is not NAME:KEY=VALUE")
        changes.setdefault(name, []).append(change)
    return {name: deixis.Variant(o.assignments(each)) for name, each in changes.items()}


def evaluate(
    data: o.Data,
    model: o.Model = None,
    report: Annotated[
        Path | None, o.option("Write a page of scores, calibration and mistakes.", metavar="FILE.html")
    ] = None,
    shuffled: Annotated[bool, o.option("Also score with the images shuffled.", "--shuffled")] = False,
    split: Annotated[str | None, o.option("Score only the rows with this split.", metavar="NAME")] = None,
    features: o.Features = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on a questions file."""
    result = deixis.evaluate(
        data,
        model,
        report=report,
        shuffled=shuffled,
        split=split,
        features=features,
        images=images,
        annotations=annotations,
    )
    lines = [
        *score_lines(result, result.get("shuffled"), "images shuffled"),
        f"Calibration error {result['calibration_error']:.3f}.",
    ]
    if (trained := result["images_trained_on"]) is None:
        lines.append("An exported model does not record which images it was trained on.")
    else:
        lines.append(f"The model was trained on {trained:,} of these {result['images']:,} images.")
    show(result, as_json, lines)


def predict(
    data: o.Data,
    out: Annotated[Path, o.option("The file to write.", metavar="FILE")],
    model: o.Model = None,
    features: o.Features = None,
    images: o.Images = None,
    annotations: o.Annotations = None,
    as_json: o.Json = False,
) -> None:
    """Write predictions: the server's file for official data, else JSON Lines."""
    result = deixis.predict(data, out, model, features=features, images=images, annotations=annotations)
    show(result, as_json, [f"Wrote {result['questions']:,} predictions to {out}."])


def score(
    data: o.Data,
    predictions: Annotated[Path, Argument(help="A file as `predict` writes it.")],
    annotations: o.Annotations = None,
    as_json: o.Json = False,
) -> None:
    """Score a predictions file. Needs no model and no images."""
    result = deixis.score(data, predictions, annotations=annotations)
    show(result, as_json, score_lines(result))
