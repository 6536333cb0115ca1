"""The scenes of a set of examples, perceived once and kept in the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deixis.cache.codec import record_labels, record_scene, scene_record
from deixis.cache.copies import cached_sketches, copy_groups
from deixis.cache.importers import image_id
from deixis.cache.shards import Record, Store
from deixis.data.boxes import box_fractions
from deixis.data.example import Example
from deixis.data.images import ImageSource, read_picture
from deixis.digests import file_digests
from deixis.locations import cache_root, existing_import
from deixis.perception.lanes import in_lanes
from deixis.perception.loaded import scene_reader
from deixis.perception.settings import NO_DEPTH, Extractors
from deixis.processes import join_processes, my_share
from deixis.progress import track
from deixis.types import DeixisError, Scene, fingerprint

NAMED_FAULTS = 10
PICTURE_READING = 2  # raised whenever some kind of file comes to be read as other pixels


@dataclass(frozen=True)
class SceneSet:
    """Examples and their scenes. Pictures with the same content and boxes share one."""

    examples: Sequence[Example]
    images: np.ndarray  # each example's scene
    digests: Sequence[str]  # each scene's picture: its file's digest, or that of an imported id
    source: "SceneCache"

    def scene(self, image: int) -> Scene:
        return self.source.read(image)

    def subset(self, indices: Sequence[int] | np.ndarray) -> "SceneSet":
        indices = np.asarray(indices, int)
        return replace(self, examples=[self.examples[index] for index in indices.tolist()], images=self.images[indices])

    def picture_digests(self) -> list[str]:
        """For each example."""
        return [self.digests[image] for image in self.images.tolist()]

    def pictures(self) -> set[str]:
        return {self.digests[image] for image in np.unique(self.images).tolist()}

    def sketches(self) -> dict[str, np.ndarray]:
        """Each picture's, by its digest. Imported features have no pictures, and so none."""
        if self.source.imported is not None:
            return {}
        pictures = {self.digests[image]: self.source.first[image].picture for image in np.unique(self.images).tolist()}
        return dict(zip(pictures, cached_sketches(pictures), strict=True))

    def picture_keys(self) -> list[str]:
        """For each example: a name that copies of its picture share."""
        sketches, digests = self.sketches(), self.picture_digests()
        if not sketches:
            return digests
        groups = dict(zip(sketches, copy_groups(np.stack(list(sketches.values()))).tolist(), strict=True))
        return [f"picture {groups[digest]}" for digest in digests]


def picture_digests(examples: Sequence[Example]) -> dict[str, str | OSError]:
    """By `example.image`: the digest of the picture's bytes, or the error met in reading them."""
    embedded = {example.image: example.embedded.digest for example in examples if example.embedded}
    return file_digests(example.image for example in examples if not example.embedded) | embedded


class SceneCache:
    def __init__(self, examples: Sequence[Example], extractors: Extractors) -> None:
        self.examples, self.extractors, self.vision = examples, extractors, extractors.vision
        self.faults: dict[int, str] = {}  # by scene
        self.perceived = 0
        self.imported = Store(existing_import(extractors.features)) if extractors.features else None
        self.opens_pictures = not extractors.features or extractors.depth.name != NO_DEPTH
        paths = dict.fromkeys(example.image for example in examples)
        digests = picture_digests(examples) if self.opens_pictures else {}
        names = {path: fingerprint(image_id(path)) if extractors.features else digests[path] for path in paths}
        scenes: dict[tuple[object, ...], int] = {}
        self.images = np.array([scenes.setdefault((names[e.image], e.boxes), len(scenes)) for e in examples])
        self.first = [examples[index] for index in np.unique(self.images, return_index=True)[1].tolist()]
        self.digests = [str(names[example.image]) for example in self.first]
        if self.imported is not None:
            self._find_imported(self.imported)
        if self.opens_pictures:
            self._perceive([digests[example.image] for example in self.first])

    def everything(self) -> SceneSet:
        """All the examples, or an error that names the pictures at fault."""
        if self.faults:
            raise DeixisError(self.describe_faults())
        return SceneSet(self.examples, self.images, self.digests, self)

    def readable(self) -> np.ndarray:
        return ~np.isin(self.images, list(self.faults))

    def listed_faults(self) -> list[str]:
        return [f"{self.first[scene].where}: {cause}" for scene, cause in sorted(self.faults.items())]

    def describe_faults(self) -> str:
        faults = self.listed_faults()
        if len(faults) == 1:
            return faults[0]
        named = "; ".join(faults[:NAMED_FAULTS]) + "; ..." * (len(faults) > NAMED_FAULTS)
        return f"{len(faults):,} of {len(self.first):,} images cannot be used (is --images needed?): {named}"

    def read(self, scene: int) -> Scene:
        record = self.store.read(self.positions[scene]) if self.opens_pictures else {}
        if self.imported is None:
            return record_scene(record, self.vision)
        result = record_scene(self.imported.read(self.imported_positions[scene]) | record, self.vision)
        if self.first[scene].boxes is None:
            return result
        labels = self.labels(scene)
        return replace(result, labels=labels, scores=np.array([bool(label) for label in labels], np.float32))

    def labels(self, scene: int) -> tuple[str, ...]:
        """Those of `read(scene)`, up to its last object, without reading its features."""
        if (boxes := self.first[scene].boxes) is not None:
            return ("", *(box.label for box in boxes))
        return ("",) if self.imported is not None else record_labels(self.store.read(self.positions[scene], ["about"]))

    def _find_imported(self, store: Store) -> None:
        name, owners = self.extractors.features, dict[str, str]()
        if "features" not in store.read(0):
            raise DeixisError(f"{name!r} holds parses, not features")
        for example in {example.image: example for example in self.examples}.values():
            key, stem = image_id(example.image), example.image.rpartition(".")[0]
            if owners.setdefault(key, stem) != stem and "COCO_" not in stem:
                raise DeixisError(f"{example.where}: {stem} and {owners[key]} would both be imported image {key!r}")
        self.imported_positions = store.find(image_id(example.image) for example in self.first).tolist()
        for example, position in zip(self.first, self.imported_positions, strict=True):
            if position < 0:
                missing = f"{self.imported_positions.count(-1):,} missing in all"
                raise DeixisError(f"{example.where}: {name!r} has no image {image_id(example.image)!r} ({missing})")
            if example.boxes is not None and (held := len(store.read(position, ["boxes"])["boxes"]) - 1) != len(
                example.boxes
            ):
                raise DeixisError(f"{example.where}: it has {len(example.boxes)} boxes, but {name!r} has {held}")

    def _perceive(self, digests: list[str | OSError]) -> None:
        self.store = Store(cache_root() / "scenes" / fingerprint(self.vision, PICTURE_READING))
        keys = [fingerprint(str(digest), example.boxes) for digest, example in zip(digests, self.first, strict=True)]
        for scene, digest in enumerate(digests):
            if isinstance(digest, OSError):
                self.faults[scene] = f"{self.first[scene].image}: {digest.strerror}"

        def uncached() -> list[int]:
            return [scene for scene in np.flatnonzero(self.store.find(keys) < 0).tolist() if scene not in self.faults]

        self.perceived = len(wanted := uncached())
        self.store.write(self._records(my_share(wanted), keys))
        join_processes().wait_for_everyone()
        self.store.refresh()
        # What is left failed in another process; trying it here tells this one why.
        self.store.write(self._records(uncached(), keys))
        self.positions = self.store.find(keys).tolist()

    def _records(self, scenes: Sequence[int], keys: list[str]) -> Iterator[tuple[str, Record]]:
        if not scenes:
            return
        reader = scene_reader(self.extractors)
        reader.load_other_networks(detects=any(self.first[scene].boxes is None for scene in scenes))

        def fetched() -> Iterator[tuple[int, ImageSource]]:
            """Here and not in the lanes, because pictures inside a data file must be read in order."""
            for scene in scenes:
                example = self.first[scene]
                try:
                    yield scene, example.embedded.read() if example.embedded else example.image
                except (DeixisError, OSError) as error:
                    self.faults[scene] = str(error)

        def perceive(job: tuple[int, ImageSource]) -> tuple[str, Record] | None:
            scene, source = job
            example = self.first[scene]
            try:
                picture = read_picture(source, example.image)
                box_fractions(example.boxes or (), picture.size)
            except DeixisError as error:
                self.faults[scene] = str(error)
                return None
            if self.imported is not None:
                return keys[scene], {"depth": reader.depth(picture.image)}
            return keys[scene], scene_record(reader(picture, example.boxes))

        yield from filter(None, track(in_lanes(perceive, fetched()), "Perceiving", len(scenes)))
