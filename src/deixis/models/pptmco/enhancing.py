"""Visual feature enhancing (Eq. 1-2). It runs once for each image, whatever its questions and choices.

R regions, D width.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.geometry import box_features
from deixis.models.inputs import Regions, Sizes
from deixis.models.layers import Dropout, Linear, row_by_row
from deixis.models.pptmco.config import PptmcoConfig

DEPTH_CHANNELS = (1, 16, 32, 16)
CACHED_PIXELS = 1 << 17  # of crops, whose maps then stay in a CPU's cache
BOX_2D, BOX_3D = 5, 6  # the numbers in Eq. 1, without z and with it


def standardised(fractions: Tensor) -> Tensor:
    """Values spread evenly from 0 to 1 get mean 0 and variance 1."""
    return (fractions - 0.5) * 12**0.5


def depth_crops(regions: Regions, side: int) -> Tensor:
    """R 1 side side: each box of the depth image, resampled."""
    left, top, right, bottom = (2 * regions.boxes - 1).T[..., None]  # grid_sample's picture runs from -1 to 1
    steps = (torch.arange(side, device=left.device) + 0.5) / side
    across, down = torch.lerp(left, right, steps), torch.lerp(top, bottom, steps)  # R side
    points = torch.stack(torch.broadcast_tensors(across[:, None, :], down[:, :, None]), -1)
    images = regions.layout.spread(regions.depth)[:, None]
    return functional.grid_sample(images, points, padding_mode="border", align_corners=False)


class DepthCnn(nn.Module):
    """R D: the paper's s^depth."""

    def __init__(self, config: PptmcoConfig) -> None:
        super().__init__()
        self.side = config.depth_crop
        layers: list[nn.Module] = []
        for before, after in pairwise(DEPTH_CHANNELS):
            # Pooling before the ReLU gives the same numbers from a quarter of the work.
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
        self.convolutions = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        pooled_side = self.side // 2 ** (len(DEPTH_CHANNELS) - 1)
        self.out = nn.Sequential(Linear(DEPTH_CHANNELS[-1] * pooled_side**2, config.width), nn.LayerNorm(config.width))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.zeros_(layer.bias)  # random ones drown the picture: every box would look the same

    def forward(self, regions: Regions) -> Tensor:
        crops = standardised(depth_crops(regions, self.side))
        at_once = max(CACHED_PIXELS // self.side**2, 1) if crops.device.type == "cpu" else len(crops)
        return self.out(torch.cat([row_by_row(self.convolutions, some) for some in crops.split(at_once)]).flatten(1))


class FeatureEnhancer(nn.Module):
    """R D. Appearance, box and depth are scaled to enter Eq. 2 with like variance, so that none drowns another."""

    def __init__(self, sizes: Sizes, config: PptmcoConfig) -> None:
        super().__init__()
        self.positions = config.positions
        self.appearance = nn.Sequential(
            nn.LayerNorm(sizes.features, elementwise_affine=False),
            Dropout(config.dropout),
            Linear(sizes.features, config.width),
            nn.LayerNorm(config.width),
        )
        self.depth = DepthCnn(config) if config.positions == "3d" else None
        self.box_gain = (config.width / BOX_3D) ** 0.5  # so that its few numbers together weigh as much as a vector
        joined = {"none": config.width, "2d": config.width + BOX_2D, "3d": 2 * config.width + BOX_3D}[config.positions]
        self.fuse = nn.Sequential(Linear(joined, config.width), nn.LayerNorm(config.width))

    def forward(self, regions: Regions) -> Tensor:
        parts = [self.appearance(regions.features)]  # s
        if self.positions != "none":
            box = box_features(regions.boxes, regions.z if self.depth else None)  # Eq. 1
            parts.append(self.box_gain * standardised(box))
        if self.depth:
            parts.append(self.depth(regions))
        return self.fuse(torch.cat(parts, -1))  # Eq. 2
