"""Appearance: one pass of a `transformers` or `timm` backbone over the whole picture.

Libraries agree neither on how pixels are prepared nor on how outputs are laid out. So only the families listed here
are read, and a test holds each equal to its own processor and model. Nothing is cropped: boxes reach the edges.
"""

import functools
import math
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoConfig, AutoImageProcessor, AutoModel

from deixis.hardware import fast_dtype
from deixis.perception.pixels import input_size, to_pixels
from deixis.perception.pretrained import load_model, load_pretrained
from deixis.perception.regions import Appearance, PoolingBackbone
from deixis.perception.settings import CHECKED, Extractors, Network
from deixis.types import DeixisError

CONVOLUTION_STRIDE = 32


class Family(NamedTuple):
    any_shape: bool  # or only the square that it was trained on
    output: Literal["D H W", "H W D", "tokens"]  # the patches' tokens come last, row by row
    whole: Literal["mean", "class token", "pooled"]


CONVOLUTIONAL = Family(True, "D H W", "mean")
FAMILIES = {
    **dict.fromkeys(["resnet", "regnet", "convnext", "convnextv2"], CONVOLUTIONAL),
    **dict.fromkeys(["dinov2", "dinov2_with_registers", "dinov3_vit"], Family(True, "tokens", "class token")),
    **dict.fromkeys(["vit", "deit", "clip_vision_model"], Family(False, "tokens", "class token")),
    **dict.fromkeys(["beit", "swin", "swinv2"], Family(False, "tokens", "mean")),
    "siglip_vision_model": Family(False, "tokens", "pooled"),  # its pooling head is what shares the text's space
}
TIMM_FAMILIES = {  # by the module of timm that defines the architecture
    **dict.fromkeys(["resnet", "convnext", "efficientnet", "mobilenetv3"], CONVOLUTIONAL),
    "vision_transformer": Family(False, "tokens", "class token"),  # or the mean, for those that have none
    "swin_transformer": Family(False, "H W D", "mean"),
}
# Steps of other families' processors, which `to_pixels` does not take.
OTHER_STEPS = ("do_flip_channel_order", "rescale_offset", "include_top")


def checked_backbone(network: Network) -> Network:
    """With the size at which it will really run."""
    config = load_pretrained(AutoConfig, network)
    config = getattr(config, "vision_config", config)
    size = network.size
    if not _family(config, network).any_shape:
        size = _square_side(config, network)
        if network.size not in (size, Extractors().backbone.size):  # the default stays when only the name is changed
            raise DeixisError(
                f"perception.backbone.size={network.size} has no effect: {network.name} takes only {size}x{size} pixels"
            )
    return replace(network, size=size, reading=CHECKED)


class Backbone(PoolingBackbone):
    def __init__(self, network: Network, device: torch.device) -> None:
        self.size, self.device, self.dtype = network.size, device, fast_dtype(device)
        model = load_model(AutoModel, network, unused=("pooler", "mask_token"))
        self.model = getattr(model, "vision_model", model).to(device, self.dtype)
        config = self.model.config
        self.family = _family(config, network)
        self.step = config.patch_size if self.family.output == "tokens" and self.family.any_shape else None
        self.square = None if self.family.any_shape else _square_side(config, network)
        self.preparation = _preparation(config, network)
        if config.model_type == "timm_wrapper" and not getattr(self.model.timm_model, "has_class_token", False):
            self.family = self.family._replace(whole="mean")
        if config.model_type == "dinov2":
            self._remember_positions()

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> Appearance:
        if self.square:
            size = self.square, self.square
        else:
            size = input_size(image, self.size, self.step or CONVOLUTION_STRIDE)
        outputs = self.model(pixel_values=to_pixels(image, size, **self.preparation).to(self.device, self.dtype))
        states = outputs.last_hidden_state[0].float()
        grid = self._grid(states, size)
        if self.family.whole == "class token":
            return Appearance(states[0], grid)
        if self.family.whole == "pooled" and outputs.pooler_output is not None:
            return Appearance(outputs.pooler_output[0].float(), grid)
        return Appearance(grid.mean((1, 2)), grid)

    def _grid(self, states: Tensor, size: tuple[int, int]) -> Tensor:
        if self.family.output == "D H W":
            return states
        if self.family.output == "H W D":
            return states.permute(2, 0, 1)
        if self.step:
            columns, rows = size[0] // self.step, size[1] // self.step
        else:
            columns = rows = math.isqrt(len(states))  # the few tokens that are no patch never make another row
        return states[-rows * columns :].T.unflatten(1, (rows, columns))

    def _remember_positions(self) -> None:
        """DINOv2 resamples its position table for every picture, though the result depends on the shape alone."""
        resample = self.model.embeddings.interpolate_pos_encoding

        @functools.lru_cache(64)
        def for_shape(shape: torch.Size, height: int, width: int) -> Tensor:
            return resample(torch.empty(shape, device="meta"), height, width)

        self.model.embeddings.interpolate_pos_encoding = lambda tokens, *sides: for_shape(tokens.shape, *sides)


def _family(config: Any, network: Network) -> Family:
    if config.model_type in FAMILIES:
        return FAMILIES[config.model_type]
    kind, known = config.model_type, [name.removesuffix("_vision_model") for name in FAMILIES]
    if config.model_type == "timm_wrapper":
        from timm.models import is_model_in_modules

        for module, family in TIMM_FAMILIES.items():
            if is_model_in_modules(config.architecture, [module]):
                return family
        kind, known = f"timm {config.architecture}", list(TIMM_FAMILIES)
    raise DeixisError(
        f"perception.backbone: {network.name} is a {kind} model. Deixis reads these families: {', '.join(known)}. "
        "For another, bring its features with `deixis import`."
    )


def _square_side(config: Any, network: Network) -> int:
    size = config.pretrained_cfg["input_size"][1:] if config.model_type == "timm_wrapper" else config.image_size
    height, width = (size, size) if isinstance(size, int) else size
    if height != width:
        raise DeixisError(f"perception.backbone: {network.name} takes {width}x{height} pixels; only squares are read")
    return height


def _preparation(config: Any, network: Network) -> dict[str, Any]:
    """The arguments with which `to_pixels` does what the network's own processor does."""
    if config.model_type == "timm_wrapper":
        card = config.pretrained_cfg
        resample = Image.Resampling[card.get("interpolation", "bicubic").upper()]
        return {"mean": card["mean"], "std": card["std"], "resample": resample}
    processor = load_pretrained(AutoImageProcessor, network)
    is_usual = processor.do_rescale and math.isclose(processor.rescale_factor, 1 / 255, rel_tol=1e-4)
    if not is_usual or any(getattr(processor, step, False) for step in OTHER_STEPS):
        raise DeixisError(f"perception.backbone: {network.name}'s processor makes pixels that Deixis cannot match")
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
    return {"mean": mean, "std": std, "resample": processor.resample}
