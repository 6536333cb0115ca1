"""PPTMCO's sizes and ablations. The defaults suit a laptop; `families/pptmco.py` has the paper's."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class PptmcoConfig:
    width: int = 96
    heads: int = 4
    branch_layers: int = 1
    reasoning_layers: int = 1
    feed_forward: int = 128
    classifier_width: int = 256
    depth_crop: int = 16  # the side of a box's depth image, as the depth CNN sees it
    alpha: float = 0.6  # Eq. 5
    dropout: float = 0.1  # on appearance, and in the Transformers
    lstm_dropout: float = 0.2
    classifier_dropout: float = 0.2
    # The paper's ablations.
    positions: Literal["none", "2d", "3d"] = "3d"  # its Base, VFE2D and VFE
    depth_attention: bool = True  # its DT

    def __post_init__(self) -> None:
        if min(self.width, self.heads, self.branch_layers, self.reasoning_layers, self.feed_forward) < 1:
            raise ValueError("widths, heads and layers must be at least 1")
        if self.width % self.heads or self.width % 2 or self.depth_crop < 8 or self.classifier_width < 1:
            raise ValueError("width must be even and a multiple of heads, and depth_crop at least 8")
        if not all(0 <= rate < 1 for rate in (self.dropout, self.lstm_dropout, self.classifier_dropout)):
            raise ValueError("dropout runs from 0 to below 1")
