"""Dividing questions between training and validation without leaking a picture or a group across.

A unit is all the questions that are joined by a shared picture or group. It is never divided.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from deixis.data.example import Example
from deixis.types import DeixisError, fingerprint

SPLIT_SEED = 0  # not the run's: runs with different seeds are compared on the same questions


def number_units(examples: Sequence[Example], pictures: Sequence[Hashable], digests: Sequence[str]) -> np.ndarray:
    """Each example's unit. The numbers are in a random order that only the pictures' `digests` decide."""
    parents: dict[Hashable, Hashable] = {}

    def root(key: Hashable) -> Hashable:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    for picture, example in zip(pictures, examples, strict=True):
        if example.group:
            parents[root(picture)] = root(("group", example.group))
    names: dict[Hashable, str] = {}
    for picture, digest in zip(pictures, digests, strict=True):
        names[root(picture)] = min(names.get(root(picture), digest), digest)
    ranks = {unit: fingerprint(SPLIT_SEED, name) for unit, name in names.items()}
    return np.unique([ranks[root(picture)] for picture in pictures], return_inverse=True)[1]


def hold_out(units: np.ndarray, share: float, most: int) -> np.ndarray:
    """Whether each example is held out."""
    sizes = _sizes(units)
    wanted = min(share * len(units), most)
    held, total = np.zeros(len(sizes), bool), 0
    for unit, size in enumerate(sizes.tolist()):
        if total < wanted and total + size <= 2 * wanted:  # one huge group must not take most of the data
            held[unit], total = True, total + size
    held[sizes.argmin()] |= not total
    return held[units]


def number_folds(units: np.ndarray, count: int) -> np.ndarray:
    """Each example's fold, for cross-validation. Each unit in turn joins the smallest fold."""
    sizes = _sizes(units)
    totals, folds = np.zeros(min(count, len(sizes))), np.zeros(len(sizes), int)
    for unit, size in enumerate(sizes.tolist()):
        folds[unit] = totals.argmin()
        totals[folds[unit]] += size
    return folds[units]


def check_split_column(examples: Sequence[Example]) -> None:
    with_column = {example.source for example in examples if example.split}
    first_of_group: dict[str, Example] = {}
    for example in examples:
        if example.source in with_column and not example.split:
            raise DeixisError(f"{example.where}: 'split' is empty here but not in other rows")
        if example.group and (other := first_of_group.setdefault(example.group, example)).split != example.split:
            raise DeixisError(
                f"{example.where}: its group is in {example.split}, and in {other.split} (row {other.row})"
            )


def _sizes(units: np.ndarray) -> np.ndarray:
    if units.max() == 0:
        raise DeixisError("all the questions share one image or group, so none can be held out; give --val none")
    return np.bincount(units)
