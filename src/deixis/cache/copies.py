"""Recognising a picture that was saved again or resized, by a tiny thumbnail of it: its sketch."""

from collections.abc import Iterator, Mapping

import numpy as np
from PIL import Image

from deixis.cache.shards import Record, Store
from deixis.data.example import PictureReference
from deixis.data.images import read_picture
from deixis.locations import cache_root
from deixis.processes import join_processes, my_share
from deixis.progress import track

SIDE = 12
WIDTH = SIDE * SIDE * 3
# Of 255. Halving a photo and saving it as a poor JPEG moves no cell of its sketch this far.
LARGEST_SHIFT = 16
# As a share of the picture's own contrast, so that two plain pictures are not alike merely by being plain.
LARGEST_ERROR = 0.1
# More look-alikes than this are a uniform set, such as parts under one fixed camera, and not copies.
MOST_COPIES = 16


def sketch(image: Image.Image) -> np.ndarray:
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)).reshape(WIDTH)


def cached_sketches(pictures: Mapping[str, PictureReference]) -> np.ndarray:
    """A row for each picture; they are given by digest."""
    store = Store(cache_root() / "sketches" / str(SIDE))

    def records(digests: list[str]) -> Iterator[tuple[str, Record]]:
        for digest in track(digests, "Looking for copies", len(digests)):
            yield digest, {"sketch": sketch(read_picture(pictures[digest]).image)}

    store.write(records(list(my_share(store.missing(pictures)))))
    join_processes().wait_for_everyone()
    store.refresh()
    rows = [store.read(position)["sketch"] for position in store.find(pictures).tolist()]
    return np.array(rows, np.uint8).reshape(-1, WIDTH)


def copy_groups(sketches: np.ndarray) -> np.ndarray:
    """A number for each sketch, which copies of one picture share."""
    from scipy.sparse import coo_array  # slow to import, and only training and scoring come here
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    distinct, inverse = np.unique(sketches, axis=0, return_inverse=True)
    cells = distinct.astype(np.float32).reshape(len(distinct), -1, 3)
    contrast = np.linalg.norm(cells - cells.mean(1, keepdims=True), axis=(1, 2))
    # Sixteen blocks' colours are enough to find the few candidates, and a tree is quick at that width.
    blocks = cells.reshape(-1, 4, SIDE // 4, 4, SIDE // 4, 3).mean((2, 4)).reshape(len(cells), -1)
    _, nearest = KDTree(blocks).query(blocks, k=MOST_COPIES + 1, distance_upper_bound=2 * LARGEST_SHIFT)
    pairs = []
    for column in nearest.T:
        first = np.flatnonzero(column < len(cells))
        gaps = cells[first] - cells[column[first]]
        is_close = np.abs(gaps).max((1, 2), initial=0) <= LARGEST_SHIFT
        is_copy = is_close & (np.linalg.norm(gaps, axis=(1, 2)) <= LARGEST_ERROR * contrast[first])
        pairs.append(np.stack([first[is_copy], column[first[is_copy]]]))
    rows, columns = np.concatenate(pairs, 1)
    _, groups = connected_components(coo_array((np.ones(len(rows)), (rows, columns)), (len(cells),) * 2))
    is_uniform_set = np.bincount(groups)[groups] > MOST_COPIES
    return np.where(is_uniform_set, len(cells) + np.arange(len(cells)), groups)[inverse.ravel()]
