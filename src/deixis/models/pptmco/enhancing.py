"""Visual feature enhancing (Eq. 1-2). It runs once for each image, whatever its questions and choices. R regions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.additions.grounding import extras_width, region_extras
from deixis.models.geometry import box_features
from deixis.models.inputs import Regions, Sizes
from deixis.models.layers import Dropout, Linear, product, row_by_row
from deixis.models.pptmco.config import PptmcoConfig
from deixis.models.ragged import take

BOX_GAIN = 8  # beside hundreds of features, six coordinates need a louder voice


def depth_crops(regions: Regions, side: int) -> Tensor:
    """R 1 side side: each box of the depth image, sampled bilinearly."""
    steps = (torch.arange(side, device=regions.boxes.device) + 0.5) / side
    size = regions.depth.shape[-1]
    cells = torch.arange(size, device=steps.device)

    def sampling(start: Tensor, end: Tensor) -> Tensor:
        points = ((start[:, None] + (end - start)[:, None] * steps) * size - 0.5).clamp(0, size - 1)
        return (1 - (points[..., None] - cells).abs()).relu()  # R side size

    left, top, right, bottom = regions.boxes.T
    return product(product(sampling(top, bottom), take(regions.depth, regions.layout.owner)), sampling(left, right).mT)[
        :, None
    ]


class FeatureEnhancer(nn.Module):
    def __init__(self, sizes: Sizes, config: PptmcoConfig) -> None:
        super().__init__()
        self.config = config
        self.dropout = Dropout(config.dropout)
        self.appearance = Linear(sizes.features + extras_width(sizes, config.labels, config.colour), config.width)
        if config.positions == "3d":
            layers = [
                layer
                for before, after in ((1, 16), (16, 32), (32, 16))
                # Pooling before the ReLU gives the same numbers from a quarter of the work.
                for layer in (nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2), nn.ReLU())
            ]
            self.depth_cnn = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.depth = Linear(16 * (config.depth_crop // 8) ** 2, config.width)
        joined = {"none": config.width, "2d": config.width + 5, "3d": 2 * config.width + 6}[config.positions]
        self.fuse = Linear(joined, config.width)

    def forward(self, regions: Regions) -> Tensor:
        config = self.config
        features = self.dropout(functional.layer_norm(regions.features, regions.features.shape[1:]))
        parts = [
            self.appearance(torch.cat([features, *region_extras(regions, config.labels, config.colour)], -1)).relu()
        ]
        if config.positions != "none":
            parts.append(
                BOX_GAIN * (box_features(regions.boxes, regions.z if config.positions == "3d" else None) - 0.5)
            )
        if config.positions == "3d":
            parts.append(
                self.depth(row_by_row(self.depth_cnn, depth_crops(regions, config.depth_crop)).flatten(1)).relu()
            )
        return self.fuse(torch.cat(parts, -1))  # Eq. 2
