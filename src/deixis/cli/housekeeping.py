"""Commands that fill, empty and pack up what is stored."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

import deixis
from deixis.cli import options as o
from deixis.cli.output import show


def extract(
    data: o.DataFiles,
    model: o.Model = None,
    preset: o.Preset = None,
    config: o.Config = None,
    settings: o.Changes = None,
    features: o.Features = None,
    images: o.Images = None,
    columns: o.Columns = None,
    questions: o.Questions = None,
    as_json: o.Json = False,
) -> None:
    """Fill the cache ahead of time."""
    done = deixis.extract(**o.keywords(locals()))
    show(
        done,
        as_json,
        [f"Cached {done['questions']:,} questions on {done['images']:,} images ({done['perceived']:,} new)."],
    )


def import_features(
    files: Annotated[
        list[Path], Argument(help="Bottom-up TSV, .npz files or a folder of them, BAN's HDF5, or CoNLL-U.")
    ],
    name: Annotated[str, o.option("What --features, or perception.parser, will call them.", "--name", metavar="NAME")],
    as_json: o.Json = False,
) -> None:
    """Take in published features or parses."""
    done = deixis.import_features(files, name)
    show(done, as_json, [f"Added {done['added']:,}; {name} now holds {done['total']:,}."])


def export(
    model: Annotated[str, Argument(help="A model folder, or stcgn or pptmco for a starter.")],
    out: o.OutFolder,
    with_extractors: Annotated[
        bool, o.option("Add the frozen networks, for use with no network.", "--with-extractors")
    ] = False,
    with_questions: Annotated[
        bool,
        o.option(
            "Keep what tells an unfamiliar question; training's wording could be guessed from it.", "--with-questions"
        ),
    ] = False,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Write a copy of a model that is safe to share."""
    deixis.export(**o.keywords(locals()))
    show({"model": str(out)}, as_json, [f"Exported to {out}."])


def cache(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="With --clear: just these parts or imports.")
    ] = None,
    clear: Annotated[bool, o.option("Remove what can be made again. Imports go only when named.", "--clear")] = False,
    as_json: o.Json = False,
) -> None:
    """Show what is cached, or clear it."""
    from deixis.cache import housekeeping
    from deixis.locations import cache_root

    if names and not clear:
        raise BadParameter("names go with --clear")
    if clear:
        housekeeping.clear(names or [])
    held, root = housekeeping.holdings(), cache_root()
    lines = [f"{part.bytes / 1e6:12,.1f} MB  {part.name}" + " (imported)" * part.imported for part in held]
    show(
        {"folder": str(root), "parts": [part._asdict() for part in held]}, as_json, [str(root), *(lines or ["(empty)"])]
    )
