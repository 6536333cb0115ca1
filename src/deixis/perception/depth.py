"""Depth images. One convention leaves this file: z in [0, 1] for each picture, 0 nearest."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from deixis.perception.regions import Appearance


class DepthHead(nn.Module):
    """Inverse depth from the backbone's patch grid, at twice its resolution."""

    def __init__(self, width: int, grid_width: int, whole_width: int) -> None:
        super().__init__()
        self.patch = nn.Conv2d(grid_width, width, 1)
        self.whole = nn.Linear(whole_width, width)
        self.height = nn.Parameter(torch.randn(width, 1, 1))
        self.mix = nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate")
        self.out = nn.Sequential(nn.GELU(), nn.Conv2d(width, 4, 1), nn.PixelShuffle(2))

    def forward(self, grid: Tensor, whole: Tensor) -> Tensor:
        rows = torch.linspace(-1, 1, grid.shape[2], device=grid.device)[:, None]
        hidden = self.patch(grid) + self.whole(whole)[..., None, None] + self.height * rows
        return self.out(hidden + self.mix(functional.gelu(hidden)))[:, 0]  # B 2H 2W

    def of(self, appearance: Appearance) -> Tensor:
        grid = appearance.grid if appearance.shapes is None else appearance.shapes
        return self.forward(grid[None], appearance.whole[None])[0]

    @classmethod
    def load(cls, path: str | Path) -> "DepthHead":
        weights = load_file(path)
        width, grid_width = weights["patch.weight"].shape[:2]
        head = cls(width, grid_width, weights["whole.weight"].shape[1])
        head.load_state_dict(weights)
        return head.eval().requires_grad_(False)


def to_z(inverse_depth: Tensor, side: int) -> Tensor:
    """A side x side map. A flat one is all 0."""
    nearness = functional.interpolate(inverse_depth[None, None], (side, side), mode="bilinear", antialias=True)[0, 0]
    spread = nearness.max() - nearness.min()
    is_flat = spread <= 1e-5 * nearness.abs().max()  # resampling a constant leaves rounding noise
    return torch.zeros_like(nearness) if is_flat else (nearness.max() - nearness) / spread
