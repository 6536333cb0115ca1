"""PPTMCO's settings. The defaults are the `small` preset."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class PptmcoConfig:
    width: int = 96
    heads: int = 4
    branch_layers: int = 1
    reasoning_layers: int = 1
    feed_forward: int = 128
    classifier_width: int = 256
    depth_crop: int = 16
    alpha: float = 0.6
    dropout: float = 0.1  # in the Transformers
    lstm_dropout: float = 0.2
    classifier_dropout: float = 0.2
    # The paper's modules, for its ablations.
    positions: Literal["none", "2d", "3d"] = "3d"  # Base, VFE2D, VFE
    depth_attention: bool = True  # DT
    # Beyond the paper.
    labels: bool = True
    colour: bool = True
    grounding: bool = True
    focus: bool = True

    def __post_init__(self) -> None:
        if min(self.width, self.heads, self.branch_layers, self.reasoning_layers, self.feed_forward) < 1:
            raise ValueError("widths, heads and layers must be at least 1")
        if self.width % self.heads or self.width % 2 or self.depth_crop < 8 or self.classifier_width < 1:
            raise ValueError("width must be even and a multiple of heads, and depth_crop at least 8")
        if not all(0 <= rate < 1 for rate in (self.dropout, self.lstm_dropout, self.classifier_dropout)):
            raise ValueError("dropout runs from 0 to below 1")


SMALL = PptmcoConfig()
SMALL_PAPER = PptmcoConfig(labels=False, colour=False, grounding=False, focus=False)
PAPER = replace(
    SMALL_PAPER,
    width=512,
    heads=8,
    branch_layers=3,
    reasoning_layers=2,
    feed_forward=512,
    classifier_width=1024,
    depth_crop=64,
    lstm_dropout=0.3,
    classifier_dropout=0.3,
)
