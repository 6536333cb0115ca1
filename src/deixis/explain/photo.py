"""A scene's picture on a sheet, with outlines, arrows and labels that never cover one another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke
from PIL import Image

from deixis.explain.sheet import DPI, INK, Sheet, shortened, text_width
from deixis.types import Scene

DEPTH_COLOURS = "magma_r"
EVIDENCE = "#ffd43b"
LABEL_HEIGHT, LABEL_PADDING, LONGEST_LABEL = 0.19, 0.04, 1.7  # inches
CELL = 0.02  # inches between the spots that a label may take
ARROW_HEAD = 0.1
THIN = 1.1  # labels would hide a picture with a side shorter than this, so they keep off it


class Mark(NamedTuple):
    region: int
    name: str
    figure: str = ""  # follows the name, and is never cut off
    colour: str = "white"
    line_width: float = 1


class Spot(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def depth_picture(scene: Scene) -> Image.Image:
    return Image.fromarray(colormaps[DEPTH_COLOURS](scene.depth.astype(np.float32), bytes=True)[..., :3])


def draw_photo(
    sheet: Sheet,
    scene: Scene,
    max_height: float,
    marks: Sequence[Mark],
    arrows: Sequence[tuple[int, int, float]] = (),
    picture: Image.Image | None = None,
) -> None:
    """`arrows` are sender, receiver and weight. Labels with no room on the picture go beside it or below it."""
    aspect = scene.size[0] / scene.size[1]
    width = min(sheet.width, max_height * aspect)
    height = width / aspect
    picture = picture or scene.picture or Image.new("RGB", (1, 1), "lightgrey")  # cached scenes keep no picture
    pixels = np.asarray(picture.resize((math.ceil(width * DPI), math.ceil(height * DPI))))
    extent = (sheet.left, sheet.left + width, sheet.top + height, sheet.top)
    sheet.canvas.imshow(pixels, extent=extent, aspect="auto", interpolation="none")

    corners = scene.boxes * np.tile([width, height], 2)
    for mark in reversed(marks):
        left, top, right, bottom = corners[mark.region]
        style = _on_dark_edge(mark.line_width)
        sheet.rectangle(left, top, right - left, bottom - top, fill=False, ec=mark.colour, zorder=2, **style)
    taken = [_arrow(sheet, corners[sender], corners[receiver], weight) for sender, receiver, weight in arrows]
    if min(width, height) < THIN:
        taken.append(Spot(0, 0, width, height + 0.05))
    for mark in marks:
        taken.append(_label(sheet, mark, corners[mark.region], taken, height))
    sheet.top += max([height, *(spot.top + spot.height for spot in taken)]) + 0.1


def _on_dark_edge(line_width: float) -> dict[str, object]:
    """A bright line on a dark one shows on any photo, and recolours nothing."""
    return {"lw": line_width, "path_effects": [withStroke(linewidth=line_width + 1.4, foreground="black")]}


def _arrow(sheet: Sheet, sender: np.ndarray, receiver: np.ndarray, weight: float) -> Spot:
    """Returns the place of its head, which labels keep clear of."""
    start, end = (sender[:2] + sender[2:]) / 2, (receiver[:2] + receiver[2:]) / 2
    if np.linalg.norm(end - start) < 2 * ARROW_HEAD:  # as between the whole picture and its middle
        start[0] = sender[0]
    origin = np.array([sheet.left, sheet.top])
    style = {"arrowstyle": "-|>", "mutation_scale": 12, "color": EVIDENCE, "zorder": 3} | _on_dark_edge(1 + weight)
    sheet.canvas.add_artist(FancyArrowPatch(tuple(origin + start), tuple(origin + end), **style))  # type: ignore[arg-type]
    return Spot(end[0] - ARROW_HEAD, end[1] - ARROW_HEAD, 2 * ARROW_HEAD, 2 * ARROW_HEAD)


def _label(sheet: Sheet, mark: Mark, box: np.ndarray, taken: list[Spot], photo_height: float) -> Spot:
    text = f"{shortened(mark.name, LONGEST_LABEL)} {mark.figure}".strip()
    width = text_width(text) + 2 * LABEL_PADDING
    wanted = Spot(box[0], box[1] - LABEL_HEIGHT, width, LABEL_HEIGHT)
    spot = _nearest_free(wanted, taken, sheet.width, photo_height)
    if math.dist(spot[:2], wanted[:2]) > LABEL_HEIGHT * 1.2:
        middle = (spot.left + width / 2, spot.top + LABEL_HEIGHT / 2)
        sheet.line([(box[0], box[1]), middle], color=mark.colour, zorder=4, **_on_dark_edge(0.6))
    sheet.rectangle(*spot, fc=mark.colour, ec=INK, lw=0.6, zorder=5)
    sheet.text(spot.left + LABEL_PADDING, spot.top + LABEL_HEIGHT / 2, text, gid="label")
    return spot


def _nearest_free(wanted: Spot, taken: list[Spot], room_width: float, photo_height: float) -> Spot:
    lowest = max([photo_height, *(spot.top + spot.height for spot in taken)])
    lefts = np.arange(0, max(room_width - wanted.width, CELL), CELL)
    tops = np.arange(0, lowest + 3 * CELL, CELL)  # the last row is below everything, so it is always free
    distance = np.hypot(lefts[None, :] - wanted.left, tops[:, None] - wanted.top)
    for other in taken:
        first_row, end_row = np.searchsorted(tops, [other.top - wanted.height - CELL, other.top + other.height + CELL])
        first, end = np.searchsorted(lefts, [other.left - wanted.width - CELL, other.left + other.width + CELL])
        distance[first_row:end_row, first:end] = np.inf
    row, column = np.unravel_index(distance.argmin(), distance.shape)
    return wanted._replace(left=float(lefts[column]), top=float(tops[row]))
