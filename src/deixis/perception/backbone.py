"""Appearance: one pass of a `transformers` or `timm` backbone over the whole picture."""

import functools
import math
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel

from deixis.hardware import fast_dtype
from deixis.perception.pretrained import input_size, load_pretrained, to_pixels
from deixis.perception.settings import Network

ANY_SHAPE = {"dinov2", "dinov2_with_registers", "resnet", "convnext", "convnextv2", "regnet"}


class Appearance(NamedTuple):
    whole: Tensor  # D: the class token, or the mean where there is none
    grid: Tensor  # D H W


class Backbone:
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
        if config.model_type == "dinov2":
            self._remember_positions()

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

    def _remember_positions(self) -> None:
        """DINOv2 resamples its position table for every picture, though the result depends on the shape alone."""
        resample = self.model.embeddings.interpolate_pos_encoding

        @functools.lru_cache(64)
        def for_shape(shape: torch.Size, height: int, width: int) -> Tensor:
            return resample(torch.empty(shape, device="meta"), height, width)

        self.model.embeddings.interpolate_pos_encoding = lambda tokens, *sides: for_shape(tokens.shape, *sides)
