"""Labelled boxes from DETR."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from PIL import Image

from deixis.perception.direct.detr import Detr
from deixis.perception.pixels import input_size, to_pixels
from deixis.perception.settings import DETR, Network, same_weights

if TYPE_CHECKING:
    from deixis.perception.other_detrs import OtherDetr

DUPLICATE_OVERLAP = 0.7


class Detections(NamedTuple):
    """Most confident first. Boxes are corners, as fractions of the picture."""

    boxes: np.ndarray
    labels: list[str]
    scores: np.ndarray


class Detector:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.size, self.device, self.detr = network.size, device, _load(network, device)

    @torch.inference_mode()
    def __call__(self, image: Image.Image, threshold: float, limit: int) -> Detections:
        logits, places = self.detr(to_pixels(image, input_size(image, self.size, 32)).to(self.device))
        chances = logits.softmax(-1)[:, :-1].cpu().numpy()  # the last class is "no object"
        scores, classes = chances.max(1), chances.argmax(1)
        centres, extents = np.split(places.cpu().numpy(), 2, axis=1)
        boxes = np.hstack([centres - extents / 2, centres + extents / 2]).clip(0, 1)
        kept: list[int] = []
        for found in np.argsort(-scores, kind="stable")[: (scores >= threshold).sum()].tolist():
            # On small inputs DETR reports some objects twice, which would spoil counts.
            alike = [earlier for earlier in kept if classes[earlier] == classes[found]]
            if len(kept) < limit and not (overlaps(boxes[found], boxes[alike]) > DUPLICATE_OVERLAP).any():
                kept.append(found)
        return Detections(boxes[kept], [self.detr.labels[index] for index in classes[kept].tolist()], scores[kept])


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union. torchvision has this, but takes a second to import."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1)
    return shared / np.maximum(areas - shared, 1e-12)


def _load(network: Network, device: torch.device) -> "Detr | OtherDetr":
    if same_weights(network, DETR):
        return Detr(network, device)
    from deixis.perception.other_detrs import OtherDetr

    return OtherDetr(network, device)
