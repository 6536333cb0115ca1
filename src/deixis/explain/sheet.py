"""A page of panels, laid out from the top in inches, and what all figures share."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deixis.types import printable

INK, MUTED, ACCENT, PALE, WARM = "#1c2530", "#5b6673", "#0b63ce", "#b9cde6", "#e8590c"
STYLE = {
    "text.parse_math": False,  # "$x^$" is a user's text, not TeX
    "text.usetex": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
}
CHARACTER = 0.0088  # inches of width for each point of font size, generously
DPI, MAX_PIXELS = 110, 30e6
_drawing = threading.Lock()  # matplotlib's settings are global


class Sheet:
    def __init__(self) -> None:
        # One inch square, so that figure coordinates are inches; saving grows it to fit.
        self.figure = Figure(figsize=(1, 1))
        self.top = 0.0

    def panel(self, left: float, width: float, height: float, title: str = "", drop: float = 0) -> Axes:
        axes = self.figure.add_axes((left, -self.top - drop - height, width, height))
        axes.set_title(title)
        return axes

    def dpi(self) -> float:
        """Lower for a very long question's figure, so that its memory stays bounded."""
        width = max((axes.get_position().x1 for axes in self.figure.axes), default=1)
        return min(DPI, float(MAX_PIXELS / (width * max(self.top, 1))) ** 0.5)

    def write(self, text: str, size: float, width: float = 12, **style: str) -> None:
        lines = wrapped(text, int(width / (size * CHARACTER)))
        self.figure.text(0, -self.top, lines, size=size, va="top", **style)  # type: ignore[arg-type]
        self.top += (lines.count("\n") + 1) * size / 72 * 1.25 + 0.08


def wrapped(text: str, characters: int) -> str:
    return "\n".join(textwrap.wrap(printable(text), characters))


def shortened(text: str, characters: int = 24) -> str:
    return text if len(text := printable(text)) <= characters else text[: characters - 1] + "…"


def render(draw: Callable[[Sheet], None], file_format: str) -> bytes:
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(sheet := Sheet())
        sheet.figure.savefig(
            buffer := io.BytesIO(), format=file_format, dpi=sheet.dpi(), bbox_inches="tight", pad_inches=0.25
        )
    return buffer.getvalue()


def inline_svg(draw: Callable[[Sheet], None]) -> str:
    """For use inside HTML. matplotlib has escaped the text."""
    svg = render(draw, "svg").decode()
    return svg[svg.index("<svg") : svg.index("<metadata>")] + svg[svg.index("</metadata>") + len("</metadata>") :]
