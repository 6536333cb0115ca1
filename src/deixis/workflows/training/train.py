"""`train`: read the questions, settle the settings, and claim the folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from deixis.checkpoint.description import Description
from deixis.checkpoint.folder import DESCRIPTION_FILE
from deixis.checkpoint.format1.migration import upgrade_run
from deixis.data.example import Questions
from deixis.data.questions import DataSource, FilePath
from deixis.files import file_digest
from deixis.models.catalog import family_named
from deixis.processes import is_main
from deixis.progress import note
from deixis.training.arithmetic import probe
from deixis.training.log import check_trackers
from deixis.training.run_folder import RunFolder
from deixis.types import DeixisError
from deixis.workflows.loading import Customise, build_network, check_task, locate_model, starters
from deixis.workflows.returns import Training
from deixis.workflows.settings import Circumstances, Request, Resolved, portable, resolve_settings
from deixis.workflows.sources import Source, each_source
from deixis.workflows.training.data import LITTLE_DATA, TrainingData, gather, sort_rows
from deixis.workflows.training.fitting import Method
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
    if (
        origin
        and folder.out.exists()
        and folder.out.resolve() in (origin.path.resolve(), *origin.path.resolve().parents)
    ):
        raise DeixisError(
            f"--from and --out are both {out}; an update goes to a new folder, so that the old model stays"
        )
    request = Request.of(kind, preset, config, settings, epochs=epochs, seed=seed, features=features)
    request = replace(request, variant=variant or {})

    sources = [Source(each, images, annotations, group_by, columns, questions) for each in each_source(data)]
    without_validation = isinstance(val, str) and val == "none"
    files = [source.read() for source in sources]
    val_source = None if val is None or without_validation else replace(sources[0], data=val, annotations=None)
    validation = _read_validation(val_source) if val_source else None
    for file in filter(None, [*files, validation]):
        check_task(file, task)
    rows = sort_rows(files, validation, use_val_rows=not without_validation)
    circumstances = Circumstances(
        start=origin.description if origin else None,
        val="none" if without_validation else "given" if rows.validation else "held out",
        has_boxes=any(example.boxes for example in rows.train),
    )

    for _ in range(2):  # --force may give up the run that is there, whose rules then no longer hold
        circumstances = replace(circumstances, resumed=folder.record.get("settings"), began_with=folder.began_with)
        resolved = resolve_settings(request, circumstances)
        identity: dict[str, Any] = {"kind": kind, "settings": portable(resolved.settings)}
        if not folder.continues(identity):
            continue
        gathered = gather(rows, resolved, origin, not without_validation, folder.began_with)
        method = Method(kind, circumstances.network_format, resolved.settings, origin, customise)
        description = method.describe(gathered.train)
        identity |= gathered.identity(description.answers) | _model_identity(method, description)
        if folder.continues(identity):
            break

    if origin and origin.is_update and resolved.settings.data.rehearsed and not force and not folder.record:
        refuse_blind_update(origin, gathered)
    overlap = gathered.overlap(origin.trained_images.digests if origin and origin.trained_images else frozenset())
    ignored = sorted({name for file in files for name in file.ignored_columns})
    summarise_data(rows, gathered, description, overlap, ignored, resolved.switched_off)
    with folder.claimed(identity, resolved.settings.training.suited_to(len(gathered.train.examples)).epochs or 0):
        if "result" in folder.record and (folder.out / DESCRIPTION_FILE).exists():
            note("This run has already finished.")
            return cast(Training, folder.record["result"] | {"model": str(folder.out)})
        if folder.began_with == 1 and is_main():
            upgrade_run(folder.out)
        _record_inputs(folder, resolved, gathered, [*sources, *filter(None, [val_source])], origin)
        compares = bool(gathered.splits) and len(rows.train) <= LITTLE_DATA and resolved.settings.data.folds != 1
        starts = _starter_method(request, circumstances, resolved, method) if compares else {}
        chooses_schedule = compares and resolved.settings.training.epochs is None
        result = Run(folder, gathered, files[0], overlap, method, starts, chooses_schedule, trackers).carry_out()
        folder.update({"result": result, "kept_result": result})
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


def _model_identity(method: Method, description: Description) -> dict[str, Any]:
    network = build_network(description, method.customise)
    method.check_fits(network, family_has_noam=any(True for _ in description.family.noam_weights(network)))
    start = method.start
    return {
        "arithmetic": probe(network, description.sizes, description.family.task),
        "start": start and [file_digest(start.weights_file(subtask)) for subtask in description.subtasks],
    }


def _starter_method(
    request: Request, circumstances: Circumstances, asked: Resolved, method: Method
) -> dict[str, Method]:
    """The starter is worth a try unless the user has said what the model is to be."""
    is_designed = any(key.startswith(("model.", "perception.", "training.frozen")) for key in asked.chosen)
    if is_designed or method.start or method.customise or request.preset not in (None, "small"):
        return {}
    if request.kind not in starters():
        return {}
    start = Start(locate_model(request.kind))
    assert start.description
    if start.description.extractors.vision != asked.settings.perception.vision:
        return {}
    settings = resolve_settings(request, replace(circumstances, start=start.description)).settings
    settings = replace(settings, data=replace(settings.data, keep_answers=False))
    return {"from the starter": Method(request.kind, start.description.network_format, settings, start)}


def _record_inputs(
    folder: RunFolder, resolved: Resolved, data: TrainingData, sources: Sequence[Source], start: Start | None
) -> None:
    folder.write("settings.json", portable(resolved.settings))
    held_out: dict[str, list[str | int]] = {}
    for example in data.held:
        held_out.setdefault(example.source, []).append(example.id)
    folder.write("held_out.json", held_out)
    found = [entry for source in sources if (entry := source.to_json())]
    inherited = start.sources if start and data.rehearsed.examples else []
    folder.write(
        SOURCES_FILE, found + [entry for entry in inherited if entry["data"] not in [f["data"] for f in found]]
    )
