"""An ablation's results: Markdown, CSV and plots."""

import csv
import functools
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from deixis.data.sheets import guarded
from deixis.explain.sheet import ACCENT, render, shortened
from deixis.outputs import write_output

Row = dict[str, Any]
SPREAD = " sd"
ROUNDS = "rounds-"


def write_results(out: Path | None, runs: Mapping[str, Sequence[dict[str, Any]]], force: bool = False) -> list[Row]:
    """A row for each variant: the mean of each score, and its standard deviation where there are several seeds."""
    rows = []
    for name, results in runs.items():
        row: Row = {"variant": name, "seeds": len(results)}
        for metric in _metrics(results[0]):
            values = [_metrics(result)[metric] for result in results]
            spread = round(float(np.std(values, ddof=1)), 2) if len(values) > 1 else None
            row |= {metric: round(float(np.mean(values)), 2), metric + SPREAD: spread}
        rows.append(row)
    if out:
        for name, data in _files(rows).items():
            write_output(out / name, data, force)
    return rows


def _files(rows: Sequence[Row]) -> dict[str, bytes]:
    table = io.StringIO()
    csv.writer(table).writerows([map(guarded, rows[0]), *(row.values() for row in rows)])
    files = {
        "results.md": markdown(rows).encode(),
        "results.csv": table.getvalue().encode(),
        "variants.png": render(functools.partial(_plot, rows=rows, sweep=False), "png"),
    }
    if sweep := [row for row in rows if row["variant"].removeprefix(ROUNDS).isdigit()]:
        files["rounds.png"] = render(functools.partial(_plot, rows=sweep, sweep=True), "png")
    return files


def markdown(rows: Sequence[Row]) -> str:
    def cell(row: Row, metric: str) -> str:
        return f"{row[metric]:.1f}" + ("" if row[metric + SPREAD] is None else f" ± {row[metric + SPREAD]:.1f}")

    metrics = _columns(rows)
    headings = ["".join("\\" + mark if mark in "\\|<>[]`*$" else mark for mark in metric) for metric in metrics]
    lines = [["variant", "seeds", *headings], ["---"] * (len(metrics) + 2)]
    lines += [[row["variant"], str(row["seeds"]), *(cell(row, metric) for metric in metrics)] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _metrics(scores: dict[str, Any]) -> dict[str, float]:
    overall = {name: scores[name] for name in ("accuracy", "q_a", "qa_r", "q_ar") if scores.get(name) is not None}
    return overall | scores.get("by_answer_type", {})


def _columns(rows: Sequence[Row]) -> list[str]:
    return [name for name in rows[0] if name + SPREAD in rows[0]]


def _plot(figure: Figure, rows: Sequence[Row], sweep: bool) -> None:
    if sweep:
        rows = sorted(rows, key=lambda row: int(row["variant"].removeprefix(ROUNDS)))
    names = [row["variant"] for row in rows]
    metrics = _columns(rows)
    figure.set_layout_engine("constrained")
    figure.set_size_inches(2.8 * len(metrics) + 1.5, 3 if sweep else 0.3 * len(rows) + 1)
    for column, metric in enumerate(metrics):
        means, spreads = [row[metric] for row in rows], [row[metric + SPREAD] or 0 for row in rows]
        axes = figure.add_subplot(1, len(metrics), column + 1, title=shortened(metric, 2))
        if sweep:
            rounds = [int(name.removeprefix(ROUNDS)) for name in names]
            axes.errorbar(rounds, means, spreads, fmt="o-", color=ACCENT, capsize=3)
            axes.set(xlabel="rounds T", xticks=rounds)
        else:
            axes.errorbar(means, range(len(rows)), xerr=spreads, fmt="o", color=ACCENT, capsize=3)
            axes.set_yticks(range(len(rows)), [""] * len(rows) if column else names)
            axes.set_ylim(len(rows) - 0.5, -0.5)
