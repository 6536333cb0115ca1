"""Picture -> Scene."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from deixis.data.boxes import box_fractions
from deixis.data.images import Picture
from deixis.hardware import tune_cpu
from deixis.perception.backbone import Appearance, Backbone
from deixis.perception.depth import DepthHead, DepthModel, to_z
from deixis.perception.detector import Detections, Detector
from deixis.perception.regions import colour_map, pool, tile_boxes
from deixis.perception.settings import DEPTH_HEAD, DEPTH_HEAD_FILE, NO_DEPTH, Extractors
from deixis.perception.unchecked import UncheckedBackbone, UncheckedDepthModel, is_unchecked
from deixis.types import Box, DeixisError, Scene

WHOLE_BOX = np.array([[0, 0, 1, 1]], np.float32)


class SceneReader:
    """Each network loads on first use: given boxes never need the detector."""

    def __init__(self, extractors: Extractors, device: torch.device) -> None:
        self.extractors, self.device = extractors, device
        tune_cpu()

    @cached_property
    def detector(self) -> Detector:
        return Detector(self.extractors.detector, self.device)

    @cached_property
    def backbone(self) -> Backbone | UncheckedBackbone:
        network = self.extractors.backbone
        return (UncheckedBackbone if is_unchecked(network) else Backbone)(network, self.device)

    @cached_property
    def depth_head(self) -> DepthHead:
        return DepthHead.load(Path(self.extractors.depth.folder or "") / DEPTH_HEAD_FILE).to(self.device)

    @cached_property
    def depth_model(self) -> DepthModel | UncheckedDepthModel:
        network = self.extractors.depth
        return (UncheckedDepthModel if is_unchecked(network) else DepthModel)(network, self.device)

    @torch.no_grad()
    def __call__(self, picture: Picture, boxes: Sequence[Box] | None = None) -> Scene:
        image, settings = picture.image, self.extractors
        if settings.features:
            raise DeixisError(f"this model reads the imported features {settings.features!r}, not pictures")
        if boxes is None:
            found, tiles = self.detector(image, settings.min_score, settings.max_objects), tile_boxes(settings.tiles)
        else:
            found = Detections(box_fractions(boxes, picture.size), [box.label for box in boxes], np.ones(len(boxes)))
            tiles = tile_boxes(0 if boxes else settings.tiles)
        corners = torch.from_numpy(np.vstack([WHOLE_BOX, found.boxes, tiles]))
        appearance = self.backbone(image)
        features = torch.vstack([appearance.whole, pool(appearance.grid, corners[1:].to(self.device))])
        # Rounded as the cache rounds, so that a cached scene and a fresh one are the same.
        return Scene(
            size=picture.size,
            boxes=corners.numpy(),
            labels=("", *found.labels, *[""] * len(tiles)),
            scores=np.concatenate([[0], found.scores, np.zeros(len(tiles))]).astype(np.float32),
            features=features.half().cpu().numpy(),
            colours=pool(colour_map(image), corners).half().numpy(),
            depth=self.depth(image, appearance),
            extractor=settings.vision,
            picture=image,
        )

    def depth(self, image: Image.Image, appearance: Appearance | None = None) -> np.ndarray:
        if self.extractors.depth.name == NO_DEPTH:
            return np.zeros((1, 1), np.float16)
        if self.extractors.depth.name == DEPTH_HEAD:
            whole, grid = appearance or self.backbone(image)
            inverse_depth = self.depth_head(grid[None], whole[None])[0]
        else:
            inverse_depth = self.depth_model(image)
        return to_z(inverse_depth, self.extractors.depth_side).half().cpu().numpy()
