"""Bars and grids of numbers, which both models' figures use."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps

from deixis.explain.sheet import ACCENT, INK, PALE, Sheet, shortened, text_width, wrapped

ROW = 0.2  # inches
CELL_WIDTH = 0.43  # room for "-0.25"
GRID_COLUMNS = 5  # as many as leave room for the rows' names


def draw_bars(sheet: Sheet, rows: Sequence[tuple[str, float | None]], best: int = -1, style: str = ".0%") -> None:
    """A text, a bar from 0 to 1, and its figure. A value of None has neither."""
    text_room = sheet.width * 0.55
    bar_room = sheet.width - text_room - 0.5
    for row, (text, value) in enumerate(rows):
        if value is not None:
            length = bar_room * float(np.clip(value, 0, 1))
            sheet.rectangle(text_room, 0.04, length, ROW - 0.08, fc=ACCENT if best in (row, -1) else PALE, gid="bar")
            sheet.text(text_room + length + 0.04, ROW / 2, format(value, style))
        for line in wrapped(text, text_room - 0.08, bold=row == best):
            sheet.text(0, ROW / 2, line, weight="bold" if row == best else "normal")
            sheet.top += ROW - 0.03
        sheet.top += 0.03
    sheet.top += 0.08


def draw_grid(sheet: Sheet, values: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> None:
    """Every number is written in its cell: blue above zero, red below. Many columns go on in another grid."""
    reach = float(np.abs(values).max(initial=0)) or 1
    for start in range(0, len(columns), GRID_COLUMNS):
        part = slice(start, start + GRID_COLUMNS)
        _grid(sheet, values[:, part], rows, columns[part], reach)


def _grid(sheet: Sheet, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], reach: float) -> None:
    names_room = sheet.width - GRID_COLUMNS * CELL_WIDTH
    cell_width = (sheet.width - names_room) / max(len(columns), 3)
    headings = [shortened(name, 1.3) for name in columns]
    longest = max(map(text_width, headings))
    is_upright = longest > cell_width - 0.04
    sheet.top += longest + 0.06 if is_upright else ROW
    for column, heading in enumerate(headings):
        middle = names_room + (column + 0.5) * cell_width
        sheet.text(middle, -0.04, heading, ha="center", va="bottom", rotation=90 if is_upright else 0)
    for name, row in zip(rows, values, strict=True):
        sheet.text(0, ROW / 2, shortened(name, names_room - 0.05))
        for column, value in enumerate(row.tolist()):
            left = names_room + column * cell_width
            sheet.rectangle(left, 0, cell_width, ROW, fc=colormaps["RdBu"](0.5 + 0.25 * value / reach), ec="white")
            sheet.text(left + cell_width / 2, ROW / 2, f"{value:z.2f}", ha="center", color=INK, gid="cell")
        sheet.top += ROW
    sheet.top += 0.1
