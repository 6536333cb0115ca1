"""Any DETR but the default one, through `transformers`."""

import torch
from torch import Tensor
from transformers import AutoConfig, DetrForObjectDetection

from deixis.hardware import fast_dtype
from deixis.perception.pretrained import load_model, load_pretrained
from deixis.perception.settings import Network
from deixis.types import DeixisError


def checked_detector(network: Network) -> Network:
    """DETR's relatives share many of its weights' names, and would load in its place."""
    if (kind := load_pretrained(AutoConfig, network).model_type) != "detr":
        raise DeixisError(f"perception.detector: {network.name} is a {kind} model; the detector must be a DETR")
    return network


class OtherDetr:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.dtype = fast_dtype(device)
        self.detr = load_model(DetrForObjectDetection, network).to(device)
        # The heads stay in fp32: bf16 would move a box by pixels.
        self.detr.model.to(self.dtype, memory_format=torch.channels_last)
        self.labels: dict[int, str] = self.detr.config.id2label

    def __call__(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        queries = self.detr.model(pixels.to(self.dtype)).last_hidden_state[0].float()
        return self.detr.class_labels_classifier(queries), self.detr.bbox_predictor(queries).sigmoid()
