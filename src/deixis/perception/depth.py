"""Depth images. One convention leaves this file: z in [0, 1] for each picture, 0 nearest."""

from pathlib import Path

import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoImageProcessor, AutoModelForDepthEstimation

from deixis.perception.pretrained import load_pretrained
from deixis.perception.settings import Network

# These always predict distance. Depth Anything says which in its config; the others predict inverse depth.
METRIC_MODELS = {"glpn", "zoedepth", "depth_pro", "prompt_depth_anything"}


class DepthHead(nn.Module):
    """Inverse depth from the backbone's patch grid, at twice its resolution."""

    def __init__(self, feature_width: int = 384, width: int = 128) -> None:
        super().__init__()
        self.patch = nn.Conv2d(feature_width, width, 1)
        self.whole = nn.Linear(feature_width, width)
        self.height = nn.Parameter(torch.randn(width, 1, 1))
        self.mix = nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate")
        self.out = nn.Sequential(nn.GELU(), nn.Conv2d(width, 4, 1), nn.PixelShuffle(2))

    def forward(self, grid: Tensor, whole: Tensor) -> Tensor:
        rows = torch.linspace(-1, 1, grid.shape[2], device=grid.device)[:, None]
        hidden = self.patch(grid) + self.whole(whole)[..., None, None] + self.height * rows
        return self.out(hidden + self.mix(functional.gelu(hidden)))[:, 0]  # B 2H 2W

    @classmethod
    def load(cls, path: str | Path) -> "DepthHead":
        weights = load_file(path)
        head = cls(*weights["whole.weight"].shape[::-1])
        head.load_state_dict(weights)
        return head.eval().requires_grad_(False)


class DepthModel:
    """Inverse depth from any `transformers` depth model."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self.processor = load_pretrained(AutoImageProcessor, network)
        self.model = load_pretrained(AutoModelForDepthEstimation, network).eval().to(device)
        config = self.model.config
        self.metric = config.model_type in METRIC_MODELS or getattr(config, "depth_estimation_type", "") == "metric"

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> Tensor:
        outputs = self.model(**self.processor(images=image, return_tensors="pt").to(self.device))
        # The processor removes its own padding; ZoeDepth's needs the source size for that.
        sizes = "source_sizes" if self.model.config.model_type == "zoedepth" else "target_sizes"
        (result,) = self.processor.post_process_depth_estimation(outputs, **{sizes: [image.size[::-1]]})
        depth = result["predicted_depth"].float().reshape(image.size[::-1])
        return 1 / depth.clamp(min=float(depth.max().abs()) * 1e-3 + 1e-9) if self.metric else depth


def to_z(inverse_depth: Tensor, side: int) -> Tensor:
    """A side x side map. A flat one is all 0."""
    nearness = functional.interpolate(inverse_depth[None, None], (side, side), mode="bilinear", antialias=True)[0, 0]
    spread = nearness.max() - nearness.min()
    is_flat = spread <= 1e-5 * nearness.abs().max()  # resampling a constant leaves rounding noise
    return torch.zeros_like(nearness) if is_flat else (nearness.max() - nearness) / spread
