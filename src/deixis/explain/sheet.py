"""Drawing with matplotlib: a sheet that is filled from the top, in inches, and what all figures share."""

import io
import textwrap
import threading
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from deixis.types import printable

INK, MUTED, ACCENT, PALE, WARM, DOUBT = "#1c2530", "#525d6a", "#0b63ce", "#b9cde6", "#e8590c", "#8a4b00"
SMALL = 9  # points: the smallest text, which is 12 px in a browser and 12.5 in a PNG
COLUMN = 3.4  # inches: the widest panel that a phone shows at full size
LINE_SPACING = 1.35
STYLE = {
    "text.parse_math": False,  # "$x^$" is a user's text, not TeX
    "text.usetex": False,
    "text.hinting": "no_hinting",  # so that text is as wide in a PNG as it was measured to be
    "svg.fonttype": "none",
    "font.family": "sans-serif",
    "font.size": SMALL,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
}
DPI = 100
MAX_PIXELS = 80e6  # about 60 questions; past it a PNG is drawn smaller, so that its memory stays bounded
MAX_SIDE = 65_000  # matplotlib 3.9 draws nothing longer
_drawing = threading.Lock()  # matplotlib's settings are global


class Sheet:
    """Drawing starts at `left` and `top`, keeps within `width`, and moves `top` down past what it drew."""

    def __init__(self, figure: Figure, width: float) -> None:
        self.figure, self.canvas = figure, figure.add_axes((0, 0, 1, 1))
        self.canvas.set_axis_off()
        self.left, self.top, self.width = 0.0, 0.0, width

    def write(self, text: str, size: float = SMALL, colour: str = INK, bold: bool = False) -> None:
        """A paragraph."""
        for line in wrapped(text, self.width, size, bold):
            height = size * LINE_SPACING / 72
            self.text(0, height / 2, line, size=size, color=colour, weight="bold" if bold else "normal")
            self.top += height
        self.top += 0.04

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        """One line, at an offset from the place where drawing starts."""
        self.canvas.text(self.left + x, self.top + y, text, **{"va": "center_baseline", "zorder": 6, **style})

    def rectangle(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        # Not add_patch, which spends most of a figure's time on limits that `finish` sets anyway.
        self.canvas.add_artist(Rectangle((self.left + x, self.top + y), width, height, **style))

    def line(self, points: Sequence[tuple[float, float]], **style: Any) -> None:
        self.canvas.plot([self.left + x for x, _ in points], [self.top + y for _, y in points], **style)

    def finish(self, width: float, margin: float) -> None:
        self.figure.set_size_inches(width + 2 * margin, self.top + 2 * margin)
        self.canvas.set(xlim=(-margin, width + margin), ylim=(self.top + margin, -margin))


class Panel(NamedTuple):
    """A drawing one COLUMN wide."""

    title: str
    how_to_read: str
    draw: Callable[[Sheet], None]
    follows: bool = False  # whether it belongs directly under the panel before it


def on_sheet(draw: Callable[[Sheet], None], width: float, margin: float = 0.02) -> Callable[[Figure], None]:
    def fill(figure: Figure) -> None:
        sheet = Sheet(figure, width)
        draw(sheet)
        sheet.finish(width, margin)

    return fill


def text_width(text: str, size: float = SMALL, bold: bool = False) -> float:
    """In inches. Chinese and Japanese are measured as a browser draws them; matplotlib's font has narrower blanks."""
    font = FontProperties(size=size, weight="bold" if bold else "normal")
    points = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return (points + 0.4 * size * wide) / 72


def wrapped(text: str, width: float, size: float = SMALL, bold: bool = False) -> list[str]:
    text = " ".join(printable(text).split())
    characters = int(len(text) * width / max(text_width(text, size, bold), 0.01)) + 1
    while True:
        lines = textwrap.wrap(text, characters)
        if characters == 1 or all(text_width(line, size, bold) <= width for line in lines):
            return lines
        characters = max(int(characters * 0.95), 1)


def shortened(text: str, width: float, bold: bool = False) -> str:
    """Small text, cut to fit."""
    shown = text = " ".join(printable(text).split())
    while text and text_width(shown, bold=bold) > width:
        text = text[: int(len(text) * 0.9)]
        shown = text + "…"
    return shown


def render(fill: Callable[[Figure], None], file_format: str) -> bytes:
    buffer = io.BytesIO()
    with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own settings could crop the figure, or shrink its text
        matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure()
        fill(figure)
        width, height = figure.get_size_inches()
        dpi = min(DPI, (MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE / height)
        figure.savefig(buffer, format=file_format, dpi=dpi)
    return buffer.getvalue()


def inline_svg(fill: Callable[[Figure], None]) -> str:
    """For use inside HTML. matplotlib has escaped the text."""
    svg = render(fill, "svg").decode()
    return svg[svg.index("<svg") : svg.index("<metadata>")] + svg[svg.index("</metadata>") + len("</metadata>") :]
