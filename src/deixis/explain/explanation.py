"""An explanation, as a file or in a notebook: every question's reason first, then the papers' panels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from matplotlib.figure import Figure

from deixis.explain.answer_figure import answer_panels
from deixis.explain.choice_figure import choice_panels
from deixis.explain.overview import View, views_of
from deixis.explain.pages import render_page
from deixis.explain.sheet import COLUMN, MUTED, PALE, Panel, Sheet, inline_svg, on_sheet, render
from deixis.outputs import write_output
from deixis.tasks.traces import AnswerTrace, ChoiceTrace
from deixis.types import DeixisError, Scene

FORMATS = ("png", "svg", "pdf", "html")
GAP = MARGIN = 0.3  # inches
COLUMNS = 3
WIDTH = COLUMNS * COLUMN + (COLUMNS - 1) * GAP
PHOTO_WIDTH = 6.2
PANELS_HEADING = "Inside the model"
PANELS_NOTE = "What the modules computed on the way. `deixis eval --knock-out` measures what each is worth to a model."


def figure_format(path: Path) -> str:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise DeixisError(f"{path}: a figure's name ends in .png, .svg, .pdf or .html")
    return suffix


@dataclass(frozen=True)
class Explanation:
    traces: Sequence[AnswerTrace | ChoiceTrace | Scene]

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write PNG, SVG, PDF or HTML, by the name's ending. Only `force` replaces a file that is not Deixis's own."""
        write_output(Path(path), self.to_bytes(figure_format(Path(path))), force)

    def to_bytes(self, file_format: str = "png") -> bytes:
        return self._html() if file_format == "html" else render(self.fill, file_format)

    def fill(self, figure: Figure) -> None:
        on_sheet(self._draw, WIDTH, MARGIN)(figure)

    def _repr_png_(self) -> bytes:
        return self.to_bytes()

    @cached_property
    def _views(self) -> list[View]:
        return [view for trace in self.traces for view in views_of(trace)]

    @cached_property
    def _panels(self) -> list[tuple[str, list[Panel]]]:
        """Each question, with its panels."""
        return [
            (trace.question, answer_panels(trace) if isinstance(trace, AnswerTrace) else choice_panels(trace))
            for trace in self.traces
            if not isinstance(trace, Scene)
        ]

    def _draw(self, sheet: Sheet) -> None:
        for view in self._views:
            draw_view(sheet, view)
        if self._panels:
            sheet.line([(0, 0), (WIDTH, 0)], color=PALE)
            sheet.top += 0.15
            sheet.write(PANELS_HEADING, 13, bold=True)
            sheet.write(PANELS_NOTE, 10, MUTED)
        for question, panels in self._panels:
            sheet.top += 0.1
            if len(self._panels) > 1:
                sheet.write(question, 11, bold=True)
            _draw_in_columns(sheet, panels)

    def _html(self) -> bytes:
        """Each drawing is its own SVG, so that a narrow screen rearranges them and shrinks no text."""
        views = [
            {
                "view": view,
                "wide_photo": inline_svg(on_sheet(view.draw_photo, PHOTO_WIDTH)),
                "narrow_photo": inline_svg(on_sheet(view.draw_photo, COLUMN)),
                "beside": inline_svg(on_sheet(view.draw_beside, COLUMN)),
            }
            for view in self._views
        ]
        questions = [
            (question, [(panel, inline_svg(on_sheet(panel.draw, COLUMN))) for panel in panels])
            for question, panels in self._panels
        ]
        return render_page(
            "explanation.html", views=views, questions=questions, heading=PANELS_HEADING, note=PANELS_NOTE
        )


def draw_view(sheet: Sheet, view: View) -> None:
    sheet.write(view.title, 15, bold=True)
    top = sheet.top = sheet.top + 0.05
    sheet.width = PHOTO_WIDTH
    view.draw_photo(sheet)
    photo_bottom = sheet.top
    sheet.left, sheet.top, sheet.width = PHOTO_WIDTH + GAP, top, WIDTH - PHOTO_WIDTH - GAP
    if view.headline:
        sheet.write(view.headline, 15, view.colour, bold=True)
    sheet.write(view.sentence, 11)
    sheet.top += 0.1
    view.draw_beside(sheet)
    sheet.left, sheet.top, sheet.width = 0, max(sheet.top, photo_bottom) + 0.15, WIDTH


def _draw_in_columns(sheet: Sheet, panels: Sequence[Panel]) -> None:
    """Each run of panels that belong together goes into the column that is shortest so far."""
    bottoms, column = [sheet.top] * COLUMNS, 0
    for panel in panels:
        if not panel.follows:
            column = bottoms.index(min(bottoms))
        sheet.left, sheet.top, sheet.width = column * (COLUMN + GAP), bottoms[column], COLUMN
        sheet.write(panel.title, 10, bold=True)
        sheet.write(panel.how_to_read, colour=MUTED)
        panel.draw(sheet)
        bottoms[column] = sheet.top + 0.15
    sheet.left, sheet.top, sheet.width = 0, max(bottoms), WIDTH
