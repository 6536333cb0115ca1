"""Picture -> Scene."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from PIL import Image

from deixis.data.boxes import box_fractions
from deixis.data.images import Picture
from deixis.hardware import tune_cpu
from deixis.perception.depth import DepthHead, to_z
from deixis.perception.detector import Detections, Detector
from deixis.perception.direct.siglip import PictureTower
from deixis.perception.lanes import loaded_once, start_both
from deixis.perception.looks import usual
from deixis.perception.regions import Appearance, colour_map, pool, tile_boxes
from deixis.perception.settings import (
    DEPTH_HEAD,
    DEPTH_HEAD_FILE,
    NO_DEPTH,
    SHARED,
    Extractors,
    is_default,
    is_unchecked,
)
from deixis.types import Box, DeixisError, Scene

if TYPE_CHECKING:  # these import `transformers`, which is slow and which the defaults do not need
    from deixis.perception.backbone import Backbone
    from deixis.perception.depth_models import DepthModel
    from deixis.perception.unchecked import UncheckedBackbone, UncheckedDepthModel

WHOLE_BOX = np.array([[0, 0, 1, 1]], np.float32)


class Maps(NamedTuple):
    """All that is seen of a picture before its boxes are known."""

    appearance: Appearance
    colours: torch.Tensor
    depth: np.ndarray


class SceneReader:
    """Each network loads on first use: given boxes never need the detector."""

    def __init__(self, extractors: Extractors, device: torch.device) -> None:
        self.extractors, self.device = extractors, device
        tune_cpu()

    @loaded_once
    def detector(self) -> Detector:
        return Detector(self.extractors.detector, self.device)

    @loaded_once
    def backbone(self) -> "PictureTower | Backbone | UncheckedBackbone":
        network = self.extractors.backbone
        if network.reading == SHARED:
            return PictureTower(network, self.device)
        from deixis.perception.backbone import Backbone
        from deixis.perception.unchecked import UncheckedBackbone

        return (UncheckedBackbone if is_unchecked(network) else Backbone)(network, self.device)

    @loaded_once
    def depth_head(self) -> DepthHead:
        return DepthHead.load(Path(self.extractors.depth.folder or "") / DEPTH_HEAD_FILE).to(self.device)

    @loaded_once
    def depth_model(self) -> "DepthModel | UncheckedDepthModel":
        from deixis.perception.depth_models import DepthModel
        from deixis.perception.unchecked import UncheckedDepthModel

        network = self.extractors.depth
        return (UncheckedDepthModel if is_unchecked(network) else DepthModel)(network, self.device)

    def start(self, picture: Picture, boxes: Sequence[Box] | None = None) -> Callable[[], Scene]:
        """Set the detector and the backbone to work side by side. Returns the function that waits for the scene."""
        self._check_reads_pictures()
        self.load_other_networks(detects=boxes is None)
        found, maps = start_both(lambda: self._find(picture, boxes), lambda: self._maps(picture.image))
        return lambda: self._scene(picture, found.result(), maps.result(), is_given=bool(boxes))

    def __call__(self, picture: Picture, boxes: Sequence[Box] | None = None) -> Scene:
        """In this thread alone, for a caller that perceives several pictures side by side."""
        self._check_reads_pictures()
        return self._scene(picture, self._find(picture, boxes), self._maps(picture.image), is_given=bool(boxes))

    def load_other_networks(self, detects: bool) -> None:
        """Those that are not the defaults, before any lane starts: `transformers` cannot load from two threads."""
        extractors = self.extractors
        if not extractors.features and extractors.backbone.reading != SHARED:
            _ = self.backbone
        if extractors.depth.name not in (DEPTH_HEAD, NO_DEPTH):
            _ = self.depth_model
        if not extractors.features and detects and not is_default("detector", extractors.detector):
            _ = self.detector

    def _check_reads_pictures(self) -> None:
        if self.extractors.features:
            raise DeixisError(f"this model reads the imported features {self.extractors.features!r}, not pictures")

    def _find(self, picture: Picture, boxes: Sequence[Box] | None) -> Detections:
        if boxes is None:
            return self.detector(picture.image, self.extractors.min_score, self.extractors.max_objects)
        return Detections(box_fractions(boxes, picture.size), [box.label for box in boxes], np.ones(len(boxes)))

    def _maps(self, image: Image.Image) -> Maps:
        appearance = self.backbone(image)
        return Maps(appearance, colour_map(image), self.depth(image, appearance))

    @torch.inference_mode()
    def _scene(self, picture: Picture, found: Detections, maps: Maps, is_given: bool) -> Scene:
        image, tiles = picture.image, tile_boxes(0 if is_given else self.extractors.tiles)
        corners = torch.from_numpy(np.vstack([WHOLE_BOX, found.boxes, tiles]))
        features = self._features(maps.appearance, corners[1:])
        # Rounded as the cache rounds, so that a cached scene and a fresh one are the same.
        return Scene(
            size=picture.size,
            boxes=corners.numpy(),
            labels=("", *found.labels, *[""] * len(tiles)),
            scores=np.concatenate([[0], found.scores, np.zeros(len(tiles))]).astype(np.float32),
            features=features.astype(np.float16),
            colours=pool(maps.colours, corners).half().numpy(),
            depth=maps.depth,
            extractor=self.extractors.vision,
            picture=image,
        )

    @torch.inference_mode()
    def depth(self, image: Image.Image, appearance: Appearance | None = None) -> np.ndarray:
        if self.extractors.depth.name == NO_DEPTH:
            return np.zeros((1, 1), np.float16)
        if self.extractors.depth.name == DEPTH_HEAD:
            inverse_depth = self.depth_head.of(appearance or self.backbone(image))
        else:
            inverse_depth = self.depth_model(image)
        return to_z(inverse_depth, self.extractors.depth_side).half().cpu().numpy()

    def _features(self, appearance: Appearance, boxes: torch.Tensor) -> np.ndarray:
        parts = [self.backbone.describe(appearance, boxes.to(self.device))] if len(boxes) else []
        features = torch.vstack([appearance.whole, *parts]).cpu().numpy()
        if self.extractors.backbone.reading == SHARED:
            features[0] -= usual().picture
            features[1:] -= usual().region
        return features
