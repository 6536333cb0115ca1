"""The questions of a run: perceived, and divided into those that are trained on and those that are held out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from deixis.cache.scenes import SceneCache, SceneSet
from deixis.checkpoint.format1.migration import picture_keys as format_1_picture_keys
from deixis.data.example import Example, Questions
from deixis.data.splits import check_split_column, hold_out, number_folds, number_units
from deixis.types import DeixisError, fingerprint
from deixis.workflows.returns import Overlap
from deixis.workflows.settings import DataConfig, Resolved
from deixis.workflows.sources import labelled
from deixis.workflows.training.start import Start

MAX_UNREADABLE = 0.05  # more than this share of images points to a wrong folder, not to a few bad files
LITTLE_DATA = 5000  # questions; a tenth of fewer is too few to judge by, and too many to spare
FOLDS = 5
ENOUGH_HELD_OUT = 600  # questions; further folds are then not worth their time


class Rows(NamedTuple):
    """A run's labelled examples, before any is perceived."""

    train: list[Example]
    validation: list[Example]  # from --val, or from a split column
    tests: list[Example]  # never used
    unlabelled: int


class Split(NamedTuple):
    train: SceneSet
    held: SceneSet


@dataclass(frozen=True)
class TrainingData:
    train: SceneSet  # all that the finished model learns from
    splits: list[Split]  # none with --val none; one; or the folds of cross-validation
    cross_validated: bool
    rehearsed: SceneSet  # the rows of `train` that are the starting model's own
    old_tests: SceneSet  # the starting model's rows that neither model learns from
    picture_keys: dict[str, str]  # by digest: a name that copies of a picture share
    unreadable: list[str]
    left_out: int  # questions, for those pictures

    @property
    def held(self) -> list[Example]:
        return [example for split in self.splits for example in split.held.examples]

    @property
    def validation(self) -> SceneSet | None:
        """Questions that the finished model has not learnt from."""
        return self.splits[0].held if self.splits and not self.cross_validated else None

    def pictures_of(self, scenes: SceneSet) -> list[str]:
        return [self.picture_keys[digest] for digest in scenes.picture_digests()]

    def held_out_pictures(self) -> int:
        return len({picture for split in self.splits for picture in self.pictures_of(split.held)})

    def overlap(self, trained_before: frozenset[str]) -> Overlap:
        """`trained_before` holds the pictures that the starting model learnt from."""
        seen_before = {key for digest, key in self.picture_keys.items() if digest in trained_before}
        pictures, groups = set[str](), set[str | None]()
        for train, held in self.splits:
            pictures |= set(self.pictures_of(held)) & {*self.pictures_of(train), *seen_before}
            groups |= {example.group for example in held.examples} & {example.group for example in train.examples}
        has_groups = any(example.group for example in self.held)
        return {"images": len(pictures), "groups": len(groups - {None}) if has_groups else None}

    def identity(self, answers: Sequence[str]) -> dict[str, Any]:
        """Digests of all that training reads, and of nothing else: moving the files does not change them."""
        validation = self.validation or self.train.subset([])
        return {
            "data": fingerprint(_contents(self.train), _contents(validation), answers),
            "folds": fingerprint([split.held.picture_digests() for split in self.splits]),
        }


def sort_rows(files: Sequence[Questions], validation: Questions | None, use_val_rows: bool) -> Rows:
    everything = [example for file in files for example in file.examples]
    examples = [example for file in files for example in labelled(file.examples)]
    check_split_column(examples)
    train = [example for example in examples if example.split in (None, "train")]
    if not train:
        raise DeixisError(f"{files[0].path}: no row's split is train")
    held = (
        _rows_to_validate_on(validation) if validation else [e for e in examples if e.split == "val" and use_val_rows]
    )
    used = set(map(id, [*train, *held]))
    return Rows(
        train, held, [example for example in examples if id(example) not in used], len(everything) - len(examples)
    )


def gather(rows: Rows, resolved: Resolved, start: Start | None, hold_any_out: bool, began_with: int) -> TrainingData:
    config: DataConfig = resolved.settings.data
    old_rows = start.own_examples(config.rehearsed) if start and start.is_update else []
    cache = SceneCache([*rows.train, *rows.validation, *old_rows], resolved.settings.perception)
    scenes, readable = SceneSet(cache.examples, cache.images, cache.digests, cache), cache.readable()
    own, validation, old = np.split(np.arange(len(readable)), np.cumsum([len(rows.train), len(rows.validation)]))
    bad_scenes = np.unique(cache.images[own[~readable[own]]]).tolist()
    too_many = len(bad_scenes) > max(MAX_UNREADABLE * len(np.unique(cache.images[own])), 1)
    if too_many or not readable[own].any() or not readable[validation].all():
        raise DeixisError(cache.describe_faults())
    own, old = own[readable[own]], old[readable[old]]

    sound = scenes.subset(np.flatnonzero(readable))
    names = format_1_picture_keys(sound) if began_with == 1 else sound.picture_keys()
    keys = dict(zip(sound.picture_digests(), names, strict=True))
    seen = start.trained_images.digests if start and start.trained_images and began_with != 1 else frozenset[str]()
    rehearsed, old_tests = _sort_old_rows(scenes, old, own, validation, seen)

    is_little = len(own) <= LITTLE_DATA and not resolved.chosen & {"data.held_out", "data.max_held_out"}
    folds = 0 if len(validation) or not hold_any_out else config.folds or (FOLDS if is_little else 1)
    held = _held_out(scenes, own, keys, seen, folds, config) if folds else [validation] * bool(len(validation))
    splits = [Split(scenes.subset([*np.setdiff1d(own, part), *rehearsed]), scenes.subset(part)) for part in held]
    return TrainingData(
        train=splits[0].train if splits and folds <= 1 else scenes.subset([*own, *rehearsed]),
        splits=splits,
        cross_validated=folds > 1,
        rehearsed=scenes.subset(rehearsed),
        old_tests=scenes.subset(old_tests),
        picture_keys=keys,
        unreadable=[f"{cache.first[scene].where}: {cache.faults[scene]}" for scene in bad_scenes],
        left_out=len(rows.train) - len(own),
    )


def units_of(scenes: SceneSet, keys: dict[str, str]) -> np.ndarray:
    digests = scenes.picture_digests()
    return number_units(scenes.examples, [keys[digest] for digest in digests], digests)


def _rows_to_validate_on(validation: Questions) -> list[Example]:
    examples = labelled(validation.examples)
    if not any(example.split for example in examples):
        return examples
    if kept := [example for example in examples if example.split == "val"]:
        return [replace(example) for example in kept]  # apart from the same file's rows, if it is also trained on
    raise DeixisError(f"{validation.path}: no row's split is val, and train or test rows are not for validation")


def _held_out(
    scenes: SceneSet, own: np.ndarray, keys: dict[str, str], seen: frozenset[str], folds: int, config: DataConfig
) -> list[np.ndarray]:
    """The rows of each part. Pictures that the starting model has `seen` would flatter, so others are preferred."""
    units = units_of(scenes.subset(own), keys)
    is_seen = np.array([digest in seen for digest in scenes.subset(own).picture_digests()])
    is_new = ~np.isin(units, units[is_seen])
    if len(np.unique(units[is_new])) > 1:
        own, units = own[is_new], np.unique(units[is_new], return_inverse=True)[1]
    if folds == 1:
        return [own[hold_out(units, config.held_out, config.max_held_out)]]
    numbers, parts = number_folds(units, folds), list[np.ndarray]()
    for fold in range(numbers.max() + 1):
        if config.folds or sum(map(len, parts)) < ENOUGH_HELD_OUT:
            parts.append(own[numbers == fold])
    return parts


def _sort_old_rows(
    scenes: SceneSet, old: np.ndarray, own: np.ndarray, validation: np.ndarray, seen: frozenset[str]
) -> tuple[list[int], list[int]]:
    """The starting model's rows: those to rehearse, and those to test on. A new row wins over an old one like it."""
    digests, examples = scenes.picture_digests(), scenes.examples
    asked = {(digests[row], examples[row].question, examples[row].choices) for row in own}
    trained, held = ({digests[row] for row in rows} for rows in (own, validation))
    rehearsed, tests = [], []
    for row in old.tolist():
        key = digests[row], examples[row].question, examples[row].choices
        if key in asked or digests[row] in held:
            continue
        asked.add(key)
        if digests[row] in seen and examples[row].split in (None, "train"):
            rehearsed.append(row)
        elif digests[row] not in seen and digests[row] not in trained:
            tests.append(row)
    return rehearsed, tests


def _contents(scenes: SceneSet) -> str:
    digest = hashlib.sha256(
        scenes.scene(int(scenes.images[0])).boxes.tobytes() if scenes.source.imported and scenes.examples else b""
    )
    boxes = {image: fingerprint(scenes.source.first[image].boxes) for image in np.unique(scenes.images).tolist()}
    for example, image in zip(scenes.examples, scenes.images.tolist(), strict=True):
        texts = example.question, example.answers, example.choices, example.label, example.rationales
        digest.update(ascii((scenes.digests[image], boxes[image], *texts, example.rationale_label)).encode())
    return digest.hexdigest()
