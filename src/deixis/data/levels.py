"""Which values of a 16-bit or floating-point picture are black and white. Such a file does not say."""

import math
from typing import NamedTuple

import numpy as np

SAMPLE_SIZE = 2_000_000  # values that are enough to judge a picture by
STRAY_SHARE = 1e-4  # of a sensor's pixels may be hot or dead
STRAY_AT_LEAST = 8
OVERSHOOT = 0.05  # filtering leaves a picture from 0 to 1 slightly outside that range
FAINT = 0.25  # a picture that spans less of its scale than this is stretched
ROUNDING = 0.05  # of a grey level: how far an 8-bit value moves when stored in 12 bits or more


class Levels(NamedTuple):
    black: float
    white: float

    def scale(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(np.float64) - self.black) * (255 / (self.white - self.black))

    def to_eight_bits(self, values: np.ndarray) -> np.ndarray:
        return np.rint(np.nan_to_num(self.scale(values)).clip(0, 255)).astype(np.uint8)


def find_levels(values: np.ndarray) -> Levels:
    """The scale that the values were stored on, or their own range where that scale would leave little to see."""
    values = values[np.isfinite(values)]
    if not values.size:
        return Levels(0, 1)
    low, high = _range_without_strays(values)
    usual = _usual_scale(low, high, is_float=values.dtype.kind == "f")
    is_faint = 0 < high - low < FAINT * (usual.white - usual.black)
    if is_faint and not _is_eight_bit_copy(values[(values >= low) & (values <= high)], usual):
        return Levels(low, high)
    return usual


def _range_without_strays(values: np.ndarray) -> tuple[float, float]:
    strays = min(max(STRAY_AT_LEAST, int(values.size * STRAY_SHARE)), values.size // 100)
    first, last = strays, values.size - 1 - strays
    ordered = np.partition(values, (first, last))
    if ordered[first] == ordered[last]:  # the few pixels that differ are all there is to see
        return float(values.min()), float(values.max())
    return float(ordered[first]), float(ordered[last])


def _usual_scale(low: float, high: float, is_float: bool) -> Levels:
    if is_float and low >= -OVERSHOOT and high <= 1 + OVERSHOOT:
        return Levels(0, 1)
    if is_float and low < 0 and low < high:  # standardised, or a physical quantity
        return Levels(low, high)
    black = min(low, 0)
    bits_in_use = max(8, math.ceil(high - black).bit_length())  # 12-bit data often comes in a 16-bit file
    return Levels(black, black + 2**bits_in_use - 1)


def _is_eight_bit_copy(values: np.ndarray, levels: Levels) -> bool:
    """A faint photo that was merely converted must stay the photo that it was."""
    greys = levels.scale(values)
    return bool(np.ptp(np.rint(greys)) > 0 and np.abs(greys - np.rint(greys)).max() < ROUNDING)
