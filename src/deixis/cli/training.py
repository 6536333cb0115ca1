"""Commands that train."""

from typing import Annotated

from typer import BadParameter

import deixis
from deixis.cli import options as o
from deixis.cli.output import show, training_lines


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
    columns: o.Columns = None,
    questions: o.Questions = None,
    trackers: o.Trackers = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Train a model. The same command again resumes."""
    result = deixis.train(**o.keywords(locals()))
    show(result, as_json, training_lines(result))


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
    columns: o.Columns = None,
    questions: o.Questions = None,
    trackers: o.Trackers = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Train the paper's variants, and write their table and plots."""
    arguments = o.keywords(locals())
    arguments["variants"] = _variants(variants or [])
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
