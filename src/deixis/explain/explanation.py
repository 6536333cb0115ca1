"""An explanation, as a file or in a notebook."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deixis.explain.answer_figure import draw_answer
from deixis.explain.choice_figure import draw_choice, draw_scene
from deixis.explain.pages import render_page
from deixis.explain.sheet import Sheet, inline_svg, render
from deixis.files import write_bytes
from deixis.tasks.traces import AnswerTrace, ChoiceTrace
from deixis.types import DeixisError, Scene

FORMATS = ("png", "svg", "pdf", "html")


def figure_format(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise DeixisError(f"{path}: a figure's name ends in .png, .svg, .pdf or .html")
    return suffix


@dataclass(frozen=True)
class Explanation:
    traces: Sequence[AnswerTrace | ChoiceTrace | Scene]

    def draw(self, sheet: Sheet) -> None:
        for trace in self.traces:
            if isinstance(trace, AnswerTrace):
                draw_answer(sheet, trace)
            elif isinstance(trace, ChoiceTrace):
                draw_choice(sheet, trace)
            else:
                draw_scene(sheet, trace)

    def to_bytes(self, file_format: str = "png") -> bytes:
        if file_format != "html":
            return render(self.draw, file_format)
        figures = [
            (getattr(trace, "question", "Boxes"), inline_svg(Explanation([trace]).draw)) for trace in self.traces
        ]
        return render_page("explanation.html", figures=figures)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write PNG, SVG, PDF or HTML, by the name's ending."""
        write_bytes(Path(path), self.to_bytes(figure_format(Path(path))))

    def _repr_png_(self) -> bytes:
        return self.to_bytes()
