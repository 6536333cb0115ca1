"""Labelled boxes from DETR."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torchvision.ops import batched_nms, box_convert
from transformers import AutoConfig, DetrForObjectDetection

from deixis.hardware import fast_dtype
from deixis.perception.pretrained import input_size, load_model, load_pretrained, to_pixels
from deixis.perception.settings import Network
from deixis.types import DeixisError

DUPLICATE_OVERLAP = 0.7


class Detections(NamedTuple):
    """Most confident first. Boxes are corners, as fractions of the picture."""

    boxes: np.ndarray
    labels: list[str]
    scores: np.ndarray


def checked_detector(network: Network) -> Network:
    """DETR's relatives share many of its weights' names, and would load in its place."""
    if (kind := load_pretrained(AutoConfig, network).model_type) != "detr":
        raise DeixisError(f"perception.detector: {network.name} is a {kind} model; the detector must be a DETR")
    return network


class Detector:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.size, self.device, self.dtype = network.size, device, fast_dtype(device)
        self.detr = load_model(DetrForObjectDetection, network).to(device)
        _fold_batch_norms(self.detr.model.backbone)
        # The heads stay in fp32: bf16 would move a box by pixels.
        self.detr.model.to(self.dtype, memory_format=torch.channels_last)

    @torch.inference_mode()
    def __call__(self, image: Image.Image, threshold: float, limit: int) -> Detections:
        pixels = to_pixels(image, input_size(image, self.size, 32)).to(self.device, self.dtype)
        queries = self.detr.model(pixels).last_hidden_state[0].float()
        scores, classes = self.detr.class_labels_classifier(queries).softmax(-1)[:, :-1].max(-1)  # last: no object
        boxes = box_convert(self.detr.bbox_predictor(queries).sigmoid(), "cxcywh", "xyxy").clamp(0, 1)
        # On small inputs DETR reports some objects twice, which would spoil counts.
        kept = batched_nms(boxes, scores, classes, DUPLICATE_OVERLAP)
        kept = kept[scores[kept] >= threshold][:limit]
        labels = [self.detr.config.id2label[index] for index in classes[kept].tolist()]
        return Detections(boxes[kept].cpu().numpy(), labels, scores[kept].cpu().numpy())


def _fold_batch_norms(backbone: nn.Module) -> None:
    """Merge each frozen batch norm into the convolution before it: the same result in one pass over memory."""
    for parent in list(backbone.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm).__name__ == "DetrFrozenBatchNorm2d":
                mean, variance, scale, shift = map(norm.get_buffer, ("running_mean", "running_var", "weight", "bias"))
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, mean, variance, 1e-5, scale, shift
                )
                setattr(parent, name, nn.Identity())
