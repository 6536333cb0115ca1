"""Panels that both models' figures use."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from deixis.explain.sheet import ACCENT, CHARACTER, INK, PALE, Sheet, shortened, wrapped
from deixis.types import Scene

ROW = 0.2  # inches for a row of a matrix
LABEL_SIZE, LABEL_HEIGHT = 8, 0.18


class Photo:
    """A panel that shows a scene. Its coordinates are inches from the picture's top left corner."""

    def __init__(self, sheet: Sheet, left: float, room: tuple[float, float], scene: Scene, title: str) -> None:
        aspect = float(np.clip(scene.size[0] / scene.size[1], 1 / 3, 3))
        self.width = min(room[0], room[1] * aspect)
        self.height, self.scene = self.width / aspect, scene
        self.corners = scene.boxes * np.tile([self.width, self.height], 2)
        self.axes = sheet.panel(left, self.width, self.height, title)
        self.axes.set(xlim=(0, self.width), ylim=(self.height, 0))
        self.axes.set_axis_off()

    def show(self, pixels: np.ndarray, **style: object) -> object:
        return self.axes.imshow(pixels, extent=(0, self.width, self.height, 0), aspect="auto", **style)  # type: ignore[arg-type]

    def outline(self, region: int, colour: object, width: float) -> None:
        left, top, right, bottom = self.corners[region]
        self.axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, ec=colour, lw=width))

    def centre(self, region: int) -> tuple[float, float]:
        left, top, right, bottom = self.corners[region]
        return (left + right) / 2, (top + bottom) / 2

    def label(self, labels: Iterable[tuple[int, str, object]]) -> None:
        """Put each (region, text, colour) at its box's corner, or at the nearest free spot with a line back."""
        x, y = np.meshgrid(np.arange(0, self.width, 0.05), np.arange(0, self.height - LABEL_HEIGHT, LABEL_HEIGHT / 3))
        taken: list[tuple[float, float, float]] = []
        for region, text, colour in labels:
            width, anchor = len(text) * LABEL_SIZE * CHARACTER + 0.08, self.corners[region, :2]
            cost = np.hypot(x - anchor[0], y - anchor[1]) + 10 * np.maximum(x + width - self.width, 0)
            for left, top, reach in taken:
                cost += 100 * ((x < left + reach) & (x + width > left) & (np.abs(y - top) < LABEL_HEIGHT - 0.01))
            left, top = float(x.flat[cost.argmin()]), float(y.flat[cost.argmin()])
            taken.append((left, top, width))
            if np.hypot(left - anchor[0], top - anchor[1]) > 0.12:
                self.axes.plot([anchor[0], left + 0.03], [anchor[1], top + 0.08], color=colour, lw=0.8)
            plate = {"boxstyle": "square,pad=0.15", "fc": "white", "ec": colour, "alpha": 0.92}
            self.axes.text(left + 0.03, top + 0.03, text, size=LABEL_SIZE, va="top", color=INK, bbox=plate, zorder=5)


def pixels_of(scene: Scene) -> np.ndarray:
    return np.asarray(scene.picture) if scene.picture else np.full((8, 8, 3), 200, np.uint8)


def ranked_bars(
    sheet: Sheet, left: float, width: float, title: str, rows: Sequence[tuple[str, float]], best: int
) -> float:
    """Each text above its bar, so that long ones have room. Returns the height."""
    texts = [wrapped(text, int(width / (10 * CHARACTER))) for text, _ in rows]
    bottoms = np.cumsum([(text.count("\n") + 1) * 0.175 + 0.3 for text in texts])
    axes = sheet.panel(left, width, float(bottoms[-1]), title)
    axes.set(xlim=(0, 1.14), ylim=(bottoms[-1], 0), gid="probabilities")
    axes.set_axis_off()
    values = [value for _, value in rows]
    axes.barh(bottoms - 0.14, values, 0.15, color=[ACCENT if row == best else PALE for row in range(len(rows))])
    for row, (text, value, bottom) in enumerate(zip(texts, values, bottoms, strict=True)):
        axes.text(0, bottom - 0.25, text, size=10, va="bottom", weight="bold" if row == best else "normal")
        axes.text(value + 0.01, bottom - 0.135, f"{value:.0%}", va="center")
    return float(bottoms[-1])


def word_bars(axes: Axes, words: Sequence[str], values: np.ndarray) -> None:
    axes.barh(range(len(words)), values, 0.7, color=ACCENT)
    axes.set_yticks(range(len(words)), [shortened(word, 16) for word in words])
    axes.set(ylim=(len(words) - 0.5, -0.5), xlim=(0, 1.3), xticks=[0, 0.5, 1])
    axes.tick_params(axis="y", length=0)
    for row, value in enumerate(values):
        axes.text(value + 0.03, row, f"{value:.2f}", va="center", size=8)


def matrix(axes: Axes, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], **style: object) -> None:
    image = axes.imshow(values, aspect="auto", interpolation="nearest", **style)  # type: ignore[arg-type]
    axes.set_xticks(range(len(columns)), [shortened(name, 16) for name in columns], rotation=90, size=8)
    axes.set_yticks(range(len(rows)), [shortened(name, 16) for name in rows], size=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    box = axes.get_position()
    assert axes.figure
    scale = axes.figure.add_axes((box.x1 + 0.1, box.y1 - 1.2, 0.1, 1.2))
    axes.figure.colorbar(image, scale).ax.tick_params(labelsize=8)
