"""The report's charts. Each is an SVG that fits a phone at full size."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from deixis.explain.coverage import Cut
from deixis.explain.sheet import ACCENT, COLUMN, MUTED, PALE, WARM, inline_svg
from deixis.scoring.calibration import reliability

CURVES = {"loss": ("loss", "val_loss"), "score": ("right", "val_score")}  # keys of an epoch's row


def coverage_chart(cuts: Sequence[Cut], suggested: float | None) -> str:
    def draw(axes: Axes) -> None:
        coverages = [cut.coverage for cut in cuts]
        axes.fill_between(coverages, [cut.low for cut in cuts], [cut.high for cut in cuts], color=PALE, lw=0)
        axes.plot(coverages, [cut.accuracy for cut in cuts], ".-", color=ACCENT, clip_on=False)
        for cut in cuts:
            if cut.min_confidence == suggested:
                axes.plot(cut.coverage, cut.accuracy, "o", color=WARM, clip_on=False, label="suggested")
                axes.legend(frameon=False, loc="lower left")
        _in_percent(axes, "questions answered", "score on those")

    return _chart(draw)


def calibration_chart(confidences: Sequence[float], earned: Sequence[float]) -> str:
    def draw(axes: Axes) -> None:
        bins = reliability(confidences, earned)
        stated, scored = [one.confidence for one in bins], [one.accuracy for one in bins]
        areas = [8 + 300 * one.questions / len(earned) for one in bins]
        axes.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls="--")
        axes.scatter(stated, scored, areas, color=ACCENT, clip_on=False)
        _in_percent(axes, "confidence", "score")

    return _chart(draw)


def training_charts(histories: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[str]:
    """A single epoch makes no curve."""
    return [
        _chart(partial(_curve, epochs=epochs, title=f"{subtask.title()}: {measure}", keys=keys))
        for subtask, epochs in histories.items()
        if len(epochs) > 1
        for measure, keys in CURVES.items()
    ]


def _curve(axes: Axes, epochs: Sequence[Mapping[str, Any]], title: str, keys: tuple[str, str]) -> None:
    for key, label, colour in zip(keys, ("training", "validation"), (ACCENT, WARM), strict=True):
        if rows := [row for row in epochs if key in row]:
            axes.plot([row["epoch"] for row in rows], [row[key] for row in rows], ".-", color=colour, label=label)
    axes.set(title=title, xlabel="epoch")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.legend(frameon=False)


def _in_percent(axes: Axes, across: str, up: str) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _chart(draw: Callable[[Axes], None]) -> str:
    def fill(figure: Figure) -> None:
        figure.set_size_inches(COLUMN, 2.8)
        draw(figure.add_axes((0.2, 0.17, 0.73, 0.73)))

    return inline_svg(fill)
