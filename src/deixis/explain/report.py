"""`eval --report`: one self-contained page."""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from deixis.checkpoint.description import Description
from deixis.data.example import Example
from deixis.data.images import read_picture
from deixis.data.questions import Questions
from deixis.explain.pages import data_url, render_page
from deixis.explain.sheet import ACCENT, MUTED, PALE, WARM, Sheet, inline_svg
from deixis.files import write_bytes
from deixis.scoring.answers import answer_type, consensus
from deixis.scoring.calibration import interval, reliability
from deixis.scoring.metrics import Outcome, grouped, percent, question_type
from deixis.types import DeixisError

MISTAKES_A_GALLERY, GALLERIES, LISTED_TYPES = 10, 6, 65
SUBTASKS = {"accuracy": "Accuracy", "q_a": "Q→A", "qa_r": "QA→R", "q_ar": "Q→AR"}


def write_report(
    path: Path, questions: Questions, result: dict[str, Any], real: Outcome, shuffled: Outcome, model: Description
) -> None:
    examples = questions.examples
    kinds = [answer_type(e if e.answers else _as_open(e)) for e in examples]
    types = {"Answer type": _commonest(kinds), "Question type": _commonest([question_type(e) for e in examples])}
    breakdowns = {}
    for heading, names in types.items():
        groups, others = grouped(names, real.earned), grouped(names, shuffled.earned)
        breakdowns[heading] = sorted((_row(n, groups[n], others[n]) for n in groups), key=lambda row: -row["questions"])
    page = render_page(
        "report.html",
        kind=model.kind.upper(),
        file=questions.path.name,
        result=result,
        overall=[_row(SUBTASKS[name], scores, shuffled.parts[name]) for name, scores in real.parts.items() if scores],
        breakdowns=breakdowns,
        calibration=inline_svg(functools.partial(_calibration, outcome=real)),
        curves=model.history and inline_svg(functools.partial(_curves, histories=model.history)),
        galleries=_galleries(examples, kinds, real),
    )
    write_bytes(path, page)


def _as_open(example: Example) -> Example:
    return Example(example.id, "", "", answers=(example.choices[example.label or 0],), answer_type=example.answer_type)


def _commonest(names: list[str]) -> list[str]:
    common = Counter(names).most_common(LISTED_TYPES)
    kept = {name for name, count in common if count >= len(names) / 250 or len(set(names)) <= LISTED_TYPES}
    return [name if name in kept else "(all others)" for name in names]


def _row(name: str, scores: Sequence[float], shuffled: Sequence[float]) -> dict[str, Any]:
    return {
        "name": name,
        "questions": len(scores),
        "score": percent(scores),
        "interval": interval(scores),
        "shuffled": percent(shuffled),
    }


def _calibration(sheet: Sheet, outcome: Outcome) -> None:
    counts, stated, earned = np.array(reliability(outcome.confidences, outcome.earned)).T
    axes = sheet.panel(0, 3, 3)
    axes.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls="--")
    axes.plot(stated, earned, "o-", color=ACCENT, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", ylabel="score")
    axes = sheet.panel(3.9, 3, 3)
    axes.bar(np.minimum(stated // 0.1, 9) / 10, counts, 0.095, align="edge", color=PALE)
    axes.set(xlim=(0, 1), xlabel="confidence", ylabel="questions")


def _curves(sheet: Sheet, histories: dict[str, list[dict[str, Any]]]) -> None:
    for subtask, rows in histories.items():
        for left, title, keys in ((0, "loss", ("loss", "val_loss")), (3.9, "score", ("right", "val_score"))):
            axes = sheet.panel(left, 3, 2, f"{subtask.title()}: {title}")
            for key, label, colour in zip(keys, ("training", "validation"), (ACCENT, WARM), strict=True):
                if key in rows[0]:
                    axes.plot(
                        [row["epoch"] for row in rows], [row[key] for row in rows], ".-", color=colour, label=label
                    )
            axes.set_xlabel("epoch")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.legend(frameon=False)
        sheet.top += 2.9


def _galleries(examples: Sequence[Example], kinds: list[str], outcome: Outcome) -> dict[str, list[dict[str, Any]]]:
    galleries: dict[str, list[dict[str, Any]]] = {kind: [] for kind, _ in Counter(kinds).most_common(GALLERIES)}
    for index in np.argsort(outcome.confidences)[::-1].tolist():
        example, gallery = examples[index], galleries.get(kinds[index])
        if outcome.earned[index] == 0 and gallery is not None and len(gallery) < MISTAKES_A_GALLERY:
            expected = example.choices[example.label or 0] if example.choices else consensus(example.answers)
            said = {"said": outcome.predicted[index], "confidence": outcome.confidences[index], "expected": expected}
            about = {"question": example.question, "id": example.id, "file": Path(example.image).name}
            gallery.append(said | about | {"picture": _thumbnail(example.image)})
    return {kind: gallery for kind, gallery in galleries.items() if gallery}


def _thumbnail(path: str) -> str | None:
    try:
        return data_url(read_picture(path).image, 320)
    except DeixisError:  # imported features need no pictures
        return None
