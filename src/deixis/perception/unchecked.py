"""How format 1 read any backbone or depth model: by guessing from shapes, and for some families wrongly.

A model that was trained on such scenes needs the same scenes, so none of this may change. New models never use it.
"""

import math

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel, AutoModelForDepthEstimation

from deixis.hardware import fast_dtype
from deixis.perception.pixels import input_size, to_pixels
from deixis.perception.pretrained import load_pretrained
from deixis.perception.regions import Appearance, PoolingBackbone
from deixis.perception.settings import Network

ANY_SHAPE = {"dinov2", "dinov2_with_registers", "resnet", "convnext", "convnextv2", "regnet"}
METRIC_MODELS = {"glpn", "zoedepth", "depth_pro", "prompt_depth_anything"}


class UncheckedBackbone(PoolingBackbone):
    def __init__(self, network: Network, device: torch.device) -> None:
        self.size, self.device, self.dtype = network.size, device, fast_dtype(device)
        model = load_pretrained(AutoModel, network)
        self.model = getattr(model, "vision_model", model).eval().requires_grad_(False).to(device, self.dtype)
        config = self.model.config
        self.patch = getattr(config, "patch_size", 32) if config.model_type in ANY_SHAPE else None
        if config.model_type == "timm_wrapper":
            self.mean, self.std = config.pretrained_cfg["mean"], config.pretrained_cfg["std"]
            self.square = config.pretrained_cfg["input_size"][-1]
        else:
            processor = load_pretrained(AutoImageProcessor, network)
            self.mean, self.std = processor.image_mean, processor.image_std
            self.square = getattr(config, "image_size", self.size)

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> Appearance:
        size = input_size(image, self.size, self.patch) if self.patch else (self.square, self.square)
        pixels = to_pixels(image, size, self.mean, self.std).to(self.device, self.dtype)
        states = self.model(pixel_values=pixels).last_hidden_state[0].float()
        if states.ndim == 3:
            grid = states.permute(2, 0, 1) if states.shape[0] == states.shape[1] != states.shape[2] else states
            return Appearance(grid.mean((1, 2)), grid)
        columns, rows = (side // self.patch for side in size) if self.patch else [math.isqrt(len(states))] * 2
        grid = states[-rows * columns :].T.unflatten(1, (rows, columns))
        return Appearance(states[0] if len(states) > rows * columns else grid.mean((1, 2)), grid)


class UncheckedDepthModel:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self.processor = load_pretrained(AutoImageProcessor, network)
        self.model = load_pretrained(AutoModelForDepthEstimation, network).eval().to(device)
        config = self.model.config
        self.metric = config.model_type in METRIC_MODELS or getattr(config, "depth_estimation_type", "") == "metric"

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> Tensor:
        outputs = self.model(**self.processor(images=image, return_tensors="pt").to(self.device))
        sizes = "source_sizes" if self.model.config.model_type == "zoedepth" else "target_sizes"
        (result,) = self.processor.post_process_depth_estimation(outputs, **{sizes: [image.size[::-1]]})
        depth = result["predicted_depth"].float().reshape(image.size[::-1])
        return 1 / depth.clamp(min=float(depth.max().abs()) * 1e-3 + 1e-9) if self.metric else depth
