"""Dividing questions into training and validation without leaking a picture or a group across."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.cache.scenes import SceneSet
from deixis.data.example import Example
from deixis.types import DeixisError, fingerprint
from deixis.workflows.settings import DataConfig

SPLIT_SEED = 0  # not the run's: runs with different seeds are compared on the same questions


class Split(NamedTuple):
    train: SceneSet
    validation: SceneSet
    unused: int  # rows that a split column keeps out of both


def picture_keys(scenes: SceneSet) -> list[str]:
    """For each example. Files that differ but show the same pixels are perceived alike, so they count as one."""
    if scenes.source.imported is not None:
        return [scenes.digests[image] for image in scenes.images.tolist()]
    by_file: dict[str, str] = {}
    for image in np.unique(scenes.images).tolist():
        if scenes.digests[image] not in by_file:
            scene = scenes.scene(image)
            by_file[scenes.digests[image]] = hashlib.sha256(
                scene.features[0].tobytes() + scene.colours[0].tobytes()
            ).hexdigest()
    return [by_file[scenes.digests[image]] for image in scenes.images.tolist()]


def split_questions(scenes: SceneSet, validation: SceneSet | None, hold_out: bool, config: DataConfig) -> Split:
    """A split column decides first. Where neither it nor `validation` gives any, `hold_out` sets some aside."""
    _check_split_column(scenes.examples)
    sides = np.array([example.split or "train" for example in scenes.examples])
    train = scenes.subset(np.flatnonzero(sides == "train"))
    if not train.examples:
        raise DeixisError(f"{scenes.examples[0].source}: no row's split is train")
    if validation is None:
        validation = scenes.subset(np.flatnonzero((sides == "val") & hold_out))
        if hold_out and not validation.examples:
            held = _held_out(train, config)
            train, validation = train.subset(np.flatnonzero(~held)), train.subset(np.flatnonzero(held))
        return Split(train, validation, len(sides) - len(train.examples) - len(validation.examples))
    return Split(train, validation, len(sides) - len(train.examples))


def _check_split_column(examples: Sequence[Example]) -> None:
    with_column = {example.source for example in examples if example.split}
    sides: dict[str, Example] = {}
    for example in examples:
        if example.source in with_column and not example.split:
            raise DeixisError(f"{example.where}: 'split' is empty here but not in other rows")
        if example.group and (other := sides.setdefault(example.group, example)).split != example.split:
            raise DeixisError(
                f"{example.where}: its group is in {example.split}, and in {other.split} (row {other.row})"
            )


def _held_out(scenes: SceneSet, config: DataConfig) -> np.ndarray:
    """Whole units, where a unit is all that is joined by a shared picture or group."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    keys = picture_keys(scenes)
    for key, example in zip(keys, scenes.examples, strict=True):
        if example.group:
            parents[root(key)] = root(f"group {example.group}")
    # Units are ranked by their files' digests: unlike features, those are the same on every machine.
    names: dict[str, str] = {}
    for key, image in zip(keys, scenes.images.tolist(), strict=True):
        names[root(key)] = min(names.get(root(key), scenes.digests[image]), scenes.digests[image])
    ranks = {unit: fingerprint(SPLIT_SEED, name) for unit, name in names.items()}
    _, units, sizes = np.unique([ranks[root(key)] for key in keys], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise DeixisError("all the questions share one image or group, so none can be held out; give --val none")
    wanted = min(config.held_out * len(keys), config.max_held_out)
    held, total = np.zeros(len(sizes), bool), 0
    for unit, size in enumerate(sizes.tolist()):
        if total < wanted and total + size <= 2 * wanted:  # one huge group must not take most of the data
            held[unit], total = True, total + size
    held[sizes.argmin()] |= not total
    return held[units]
