"""`train`: read the questions, settle the settings, and claim the folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from deixis.checkpoint.folder import DESCRIPTION_FILE, weights_path
from deixis.checkpoint.format1.migration import upgrade_run
from deixis.data.example import Questions
from deixis.data.questions import DataSource, FilePath
from deixis.models.catalog import family_named
from deixis.processes import is_main
from deixis.progress import note
from deixis.training.log import check_trackers
from deixis.training.run_folder import RunFolder
from deixis.types import DeixisError
from deixis.workflows.loading import Customise, check_task, locate_model
from deixis.workflows.returns import Training
from deixis.workflows.settings import Request, portable
from deixis.workflows.sources import Source, each_source
from deixis.workflows.training.data import sort_rows
from deixis.workflows.training.plan import Plan, make_plan
from deixis.workflows.training.run import Run
from deixis.workflows.training.start import SOURCES_FILE, Start
from deixis.workflows.training.summary import summarise_data
from deixis.workflows.training.update import refuse_blind_update


def train(
    kind: str,
    data: DataSource | Sequence[DataSource],
    out: FilePath,
    *,
    val: DataSource | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    start: FilePath | None = None,
    preset: str | None = None,
    config: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    features: str | None = None,
    images: FilePath | None = None,
    annotations: FilePath | None = None,
    group_by: str | None = None,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
    trackers: Sequence[str] = (),
    customise: Customise | None = None,
    force: bool = False,
    variant: Mapping[str, Any] | None = None,
) -> Training:
    """Train "stcgn" or "pptmco" into the folder `out`; the same call again resumes. `start` is `--from`.

    `variant` is for `ablate`: settings that are applied last, and may switch off what others set.
    """
    task, folder = family_named(kind).task, RunFolder(Path(out), force)
    check_trackers(trackers)
    origin = Start(locate_model(start, task)) if start else None
    if origin and folder.out.resolve() == (origin.path if origin.description else origin.path.parent).resolve():
        raise DeixisError(f"--from and --out are both {out}; an update needs a new folder, so that the old model stays")
    request = Request.of(kind, preset, config, settings, epochs=epochs, seed=seed, features=features)

    sources = [Source(each, images, annotations, group_by, columns, questions) for each in each_source(data)]
    files = [source.read() for source in sources]
    validates, validation = not (isinstance(val, str) and val == "none"), None
    if validates and val is not None:
        sources.append(replace(sources[0], data=val, annotations=None))
        validation = _read_validation(sources[-1])
    for file in filter(None, [*files, validation]):
        check_task(file, task)
    rows = sort_rows(files, validation, use_val_rows=validates)

    plan = make_plan(folder, replace(request, variant=variant or {}), rows, origin, validates, customise)
    origin = plan.method.start
    if origin and origin.is_update and plan.resolved.settings.data.rehearsed and not (force or folder.record):
        refuse_blind_update(origin, plan.data)
    overlap = plan.data.overlap(origin.trained_images.digests if origin and origin.trained_images else frozenset())
    ignored = sorted({name for file in files for name in file.ignored_columns})
    summarise_data(rows, plan.data, plan.description, overlap, ignored, plan.resolved.switched_off)

    planned_epochs = plan.resolved.settings.training.suited_to(len(plan.data.train.examples)).epochs or 0
    with folder.claimed(plan.identity, planned_epochs):
        if _has_finished(folder, plan):
            note("This run has already finished.")
            return cast(Training, folder.record["result"] | {"model": str(folder.out)})
        if folder.began_with == 1 and is_main():
            upgrade_run(folder.out)
        _record_inputs(folder, plan, sources)
        result = Run(folder, plan, files[0], overlap, trackers).carry_out()
        folder.update({"result": result, "finished": True})
        return result


def _read_validation(source: Source) -> Questions:
    try:
        return source.read()
    except DeixisError:
        if not source.group_by:
            raise
    validation = replace(source, group_by=None).read()
    note(f"{validation.path} does not give every row's {source.group_by!r}, so groups on both sides cannot be counted.")
    return validation


def _has_finished(folder: RunFolder, plan: Plan) -> bool:
    files = [folder.out / DESCRIPTION_FILE, *(weights_path(folder.out, name) for name in plan.description.subtasks)]
    return folder.record.get("finished", False) and all(path.exists() for path in files)


def _record_inputs(folder: RunFolder, plan: Plan, sources: Sequence[Source]) -> None:
    folder.write("settings.json", portable(plan.resolved.settings))
    held_out: dict[str, list[str | int]] = {}
    for example in plan.data.held:
        held_out.setdefault(example.source, []).append(example.id)
    folder.write("held_out.json", held_out)
    found = {entry["data"]: entry for source in sources if (entry := source.to_json())}
    if plan.method.start and plan.data.rehearsed.examples:  # so that the next update rehearses those too
        found |= {entry["data"]: entry for entry in plan.method.start.sources if entry["data"] not in found}
    folder.write(SOURCES_FILE, list(found.values()))
