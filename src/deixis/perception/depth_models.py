"""Inverse depth from a `transformers` depth model."""

from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import MODEL_FOR_DEPTH_ESTIMATION_MAPPING, AutoConfig, AutoImageProcessor, AutoModelForDepthEstimation

from deixis.perception.pretrained import load_model, load_pretrained
from deixis.perception.settings import DISTANCE, INVERSE, Network
from deixis.types import DeixisError

METRIC_MODELS = {"glpn", "zoedepth", "depth_pro", "tipsv2_dpt"}
# By a DPT's backbone: Intel's are MiDaS models, and Meta's on DINOv2 learnt metres from NYU or KITTI.
DPT_READINGS = {"bit": INVERSE, "beit": INVERSE, "swinv2": INVERSE, "dinov2": DISTANCE}
UNUSED_WEIGHTS = ("fusion_stage.layers.0.residual_layer1", "mask_token")  # published checkpoints leave these out
NEAREST_SHARE = 0.01  # of a picture's pixels, that may be strays


def checked_depth_model(network: Network) -> Network:
    """With its `reading`. No field of a config says which way a model's numbers run, so it goes by the family."""
    config = load_pretrained(AutoConfig, network)
    if type(config) not in MODEL_FOR_DEPTH_ESTIMATION_MAPPING:
        raise DeixisError(f"perception.depth: {network.name} is a {config.model_type} model, not a depth model")
    reading = network.reading or _usual_reading(config)
    if reading not in (DISTANCE, INVERSE):
        raise DeixisError(
            f"say what {network.name} gives: --set perception.depth.reading={DISTANCE} if its larger numbers are "
            f"farther, or {INVERSE} if they are nearer"
        )
    return replace(network, reading=reading)


def _usual_reading(config: Any) -> str | None:
    if config.model_type == "depth_anything":
        return DISTANCE if config.depth_estimation_type == "metric" else INVERSE
    if config.model_type == "dpt":
        return DPT_READINGS.get(config.backbone_config.model_type) if config.backbone_config else INVERSE
    return DISTANCE if config.model_type in METRIC_MODELS else None


class DepthModel:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.device, self.reading = device, checked_depth_model(network).reading
        self.processor = load_pretrained(AutoImageProcessor, network)
        self.model = load_model(AutoModelForDepthEstimation, network, unused=UNUSED_WEIGHTS).to(device)

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> Tensor:
        outputs = self.model(**self.processor(images=image, return_tensors="pt").to(self.device))
        # The map stays at the model's size: bicubic enlarging rings, and beside the sky a ring would be nearest of all.
        # ZoeDepth's processor needs the picture's size to remove its padding.
        sizes = {"source_sizes": [image.size[::-1]]} if self.model.config.model_type == "zoedepth" else {}
        (result,) = self.processor.post_process_depth_estimation(outputs, **sizes)
        depth = result["predicted_depth"].float().squeeze()
        return _inverted(depth) if self.reading == DISTANCE else depth


def _inverted(distance: Tensor) -> Tensor:
    """A stray zero must not squeeze the rest flat. The floor follows the near end, as the sky may be 10 km away."""
    measured = distance[distance > 0]
    if not len(measured):
        return torch.zeros_like(distance)
    near = measured.kthvalue(1 + int(NEAREST_SHARE * len(measured))).values
    return 1 / distance.clamp(min=near / 2)
