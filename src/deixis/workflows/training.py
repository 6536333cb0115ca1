"""`train`: perceive what is not cached, train, validate and save."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from deixis.cache.scenes import SceneCache, SceneSet
from deixis.checkpoint import folder as model_folder
from deixis.checkpoint.description import FORMAT, Description, Subtask
from deixis.data.questions import FilePath, Questions, read_questions
from deixis.files import file_digest, write_json
from deixis.perception.loaded import Lexicon, lexicon
from deixis.perception.pinning import pinned
from deixis.processes import is_main, join_processes
from deixis.progress import note
from deixis.scoring.metrics import require_references
from deixis.tasks.confidence import fit_choices, fit_open
from deixis.tasks.task import ChoiceTask, Task
from deixis.training.loop import History, Trainer
from deixis.types import DeixisError, fingerprint
from deixis.workflows.answerer import rank_answers
from deixis.workflows.chooser import option_logits
from deixis.workflows.evaluation import blind_scores, outcome_of
from deixis.workflows.files_only import paths_of
from deixis.workflows.loading import Customise, build_network, load, locate_model
from deixis.workflows.run_folder import RunFolder, code_fingerprint
from deixis.workflows.settings import Settings, changed, for_imported, portable, preset_settings, read_config
from deixis.workflows.splits import Split, split_questions
from deixis.workflows.starting import Start, describe, fill_answer_vectors
from deixis.workflows.summary import summarise_data
from deixis.workflows.tasks import task_for

MAX_UNREADABLE = 0.05  # more than this share of images points to a wrong folder, not to a few bad files


def train(
    kind: str,
    data: FilePath | Sequence[FilePath],
    out: FilePath,
    *,
    val: FilePath | None = None,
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
    customise: Customise | None = None,
) -> dict[str, Any]:
    """Train "stcgn" or "pptmco" into the folder `out`; the same call again resumes. `start` is `--from`.

    Returns `model` (the folder), and the validation `scores` beside those of guessing `without_image`.
    """
    run = RunFolder(Path(out))
    run.check_ownership()
    origin = Start(locate_model(start, kind)) if start else None
    named = {"training.epochs": epochs, "training.seed": seed, "perception.features": features}
    changes = [
        read_config(Path(config)) if config else {},
        settings or {},
        {k: v for k, v in named.items() if v is not None},
    ]
    chosen = resolve_settings(kind, preset, changes, origin)
    identity: dict[str, Any] = {"kind": kind, "settings": portable(chosen)}
    run.check_same(identity)

    files = [read_questions(path, images, annotations, group_by) for path in paths_of(data)]
    validation = None if val in (None, "none") else read_questions(val or "", images)
    split, left_out = _perceived_split(kind, files, validation, val != "none", chosen)
    words = lexicon(chosen.perception.words)
    description = describe(kind, chosen, split.train, words, origin)
    description = replace(
        description,
        network_format=origin.description.network_format if origin and origin.description else FORMAT,
        customised_by=customise and getattr(customise, "__name__", "a function"),
    )
    summarise_data(split, description, sorted({name for file in files for name in file.ignored_columns}), left_out)

    identity |= {
        "data": fingerprint(_contents(split.train), _contents(split.validation), description.answers),
        "code": code_fingerprint(build_network(description, customise)),
        "start": origin and [file_digest(origin.weights_file(subtask)) for subtask in description.subtasks],
    }
    run.check_same(identity)
    join_processes().wait_for_everyone()
    with run.claimed(identity, chosen.training.suited_to(len(split.train.examples)).epochs or 0):
        if is_main():
            _record_inputs(run, chosen, split, origin)
        trained = replace(description, subtasks=())
        for subtask in description.subtasks:
            torch.manual_seed(chosen.training.seed)
            network = build_network(description, customise)
            if origin:
                origin.apply(network, subtask, description.answers)
            fill_answer_vectors(network, description, words)
            trained = _train_subtask(network, subtask, trained, split, words, chosen, run)
    result: dict[str, Any] = {"model": str(run.out), "scores": None, "without_image": None}
    if split.validation.examples:
        result["scores"] = outcome_of(load(run.out, customise=customise), split.validation).scores
        result["without_image"] = blind_scores(split.train.examples, split.validation.examples)
    return result


def resolve_settings(
    kind: str, preset: str | None, changes: Sequence[Mapping[str, Any]], start: Start | None
) -> Settings[Any]:
    before = start and start.description
    settings = preset_settings(kind, preset, before.network_format if before else FORMAT)
    if start and before:
        if before.kind != kind:
            raise DeixisError(f"{start.path} holds {before.kind}, so it cannot start {kind}")
        settings = changed(replace(settings, perception=before.extractors), {"model": before.config})
    for layer in changes:
        settings = changed(settings, layer)
    extractors = pinned(for_imported(settings.perception, kind), kind == "stcgn")
    if before and extractors.vision != before.extractors.vision:
        raise DeixisError(f"the starting model reads [{before.extractors.vision}], not [{extractors.vision}]")
    return replace(settings, perception=extractors)


def _perceived_split(
    kind: str, files: list[Questions], validation: Questions | None, hold_out: bool, settings: Settings[Any]
) -> tuple[Split, str]:
    """The split, and a line on what unreadable pictures kept out of it."""
    for file in [*files, *filter(None, [validation])]:
        if file.has_choices != (kind == "pptmco"):
            advice = "has choices, so it is for pptmco" if file.has_choices else "has no choices, so it is for stcgn"
            raise DeixisError(f"{file.path}: {advice}")
        require_references(file.examples)
    examples = [example for file in files for example in file.examples]
    held = validation.examples if validation else []
    if any(example.split == "val" for example in held):
        held = [example for example in held if example.split == "val"]
    cache = SceneCache(examples + held, settings.perception)
    readable = cache.readable()
    too_many = len(cache.faults) > max(MAX_UNREADABLE * len(cache.first), 1) or not readable[: len(examples)].any()
    if too_many or not readable[len(examples) :].all():
        raise DeixisError(cache.describe_faults())
    scenes = SceneSet(cache.examples, cache.images, cache.digests, cache)
    given = scenes.subset(np.arange(len(examples), len(readable))) if validation else None
    split = split_questions(scenes.subset(np.flatnonzero(readable[: len(examples)])), given, hold_out, settings.data)
    left_out = f"{len(cache.faults)}, whose {(~readable).sum()} questions are left out"
    return split, "".join([left_out, *(f"\n  {fault}" for fault in cache.listed_faults())]) if cache.faults else ""


def _contents(scenes: SceneSet) -> str:
    """A digest of all that training reads, and of nothing else: moving the files does not change it."""
    digest = hashlib.sha256(
        scenes.scene(int(scenes.images[0])).boxes.tobytes() if scenes.source.imported and scenes.examples else b""
    )
    boxes = {image: fingerprint(scenes.source.first[image].boxes) for image in np.unique(scenes.images).tolist()}
    for e, image in zip(scenes.examples, scenes.images.tolist(), strict=True):
        row = (
            scenes.digests[image],
            boxes[image],
            e.question,
            e.answers,
            e.choices,
            e.label,
            e.rationales,
            e.rationale_label,
        )
        digest.update(ascii(row).encode())
    return digest.hexdigest()


def _record_inputs(run: RunFolder, settings: Settings[Any], split: Split, start: Start | None) -> None:
    for stale in model_folder.OWN_FILES.values():
        if not any(run.inner.glob("*/state.safetensors")):
            (run.out / stale).unlink(missing_ok=True)  # of an attempt that never trained, with other settings
    write_json(run.inner / "settings.json", portable(settings))
    held_out: dict[str, list[str | int]] = {}
    for example in split.validation.examples:
        held_out.setdefault(example.source, []).append(example.id)
    write_json(run.inner / "held_out.json", held_out)
    inherited = start and start.description and model_folder.read_trained_images(start.path)
    model_folder.write_trained_images(run.out, split.train.pictures() | (inherited or set()))


def _train_subtask(
    network: nn.Module,
    subtask: Subtask,
    description: Description,
    split: Split,
    words: Lexicon,
    settings: Settings[Any],
    run: RunFolder,
) -> Description:
    """Train one network and calibrate it. Returns `description` with it added."""
    task, validation = (task_for(side, subtask, description, words) for side in split[:2])
    assert task
    description = replace(description, subtasks=(*description.subtasks, subtask))
    weights = model_folder.weights_path(run.out, subtask)

    def keep(best: nn.Module, history: History) -> None:
        model_folder.write_weights(weights, best.state_dict())
        model_folder.write_description(run.out, replace(description, history=description.history | {subtask: history}))

    trainer = Trainer(network, task, settings.training, description.family.noam_weights(network))
    count = sum(weight.numel() for weight in network.parameters())
    note(f"The {subtask} network: {count / 1e6:.1f}M weights, batches of {trainer.batch_size}, on {trainer.device}.")
    description = replace(
        description, history=description.history | {subtask: trainer.fit(validation, run.inner / subtask, keep)}
    )
    if validation:
        network.load_state_dict(model_folder.read_weights(weights))
        description = replace(
            description, calibration=description.calibration | {subtask: _calibrate(network.eval(), validation)}
        )
    if is_main():
        model_folder.write_description(run.out, description)
    join_processes().wait_for_everyone()
    return description


def _calibrate(network: nn.Module, task: Task) -> tuple[float, ...]:
    if isinstance(task, ChoiceTask):
        return fit_choices(option_logits(network, task), task.labels.tolist())
    logits, numbers = zip(*rank_answers(network, task), strict=True)
    return fit_open(np.stack(logits), [[task.score(index, n) for n in top] for index, top in enumerate(numbers)])
