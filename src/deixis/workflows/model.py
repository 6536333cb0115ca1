"""What a loaded model of either kind can do."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import nn

from deixis.checkpoint.description import Description
from deixis.data.boxes import read_boxes
from deixis.data.images import ImageSource, Picture, read_picture
from deixis.perception.loaded import Lexicon, lexicon, scene_reader
from deixis.tasks.batches import Batcher
from deixis.types import DeixisError, Scene
from deixis.workflows.tasks import live_batcher


class Model:
    def __init__(self, folder: Path, description: Description, networks: dict[str, nn.Module]) -> None:
        self.folder, self.description, self.networks = folder, description, networks

    def __repr__(self) -> str:
        return f"<{self.description.kind.upper()} from {self.folder}>"

    @cached_property
    def words(self) -> Lexicon:
        return lexicon(self.description.extractors.words)

    @cached_property
    def batcher(self) -> Batcher:
        return live_batcher(self.description, self.words)

    def perceive(self, image: ImageSource | Picture, boxes: Sequence[Any] | None = None) -> Scene:
        """Look at a picture: a path, bytes or a PIL image. Given `boxes` replace the detector's."""
        given = None if boxes is None else read_boxes(boxes)
        picture = image if isinstance(image, Picture) else read_picture(image)
        return scene_reader(self.description.extractors)(picture, given)

    def _scene(self, scene: Scene | ImageSource) -> Scene:
        if not isinstance(scene, Scene):
            return self.perceive(scene)
        if scene.extractor != (own := self.description.extractors.vision):
            raise DeixisError(f"this scene was perceived by [{scene.extractor}], but the model reads [{own}]")
        return scene
