"""The report that `train` and `eval --report` write: one self-contained page, for deciding whether to deploy."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from deixis.data.questions import Questions
from deixis.explain import report_charts, report_tables
from deixis.explain.coverage import TARGET, cuts, suggested_min_confidence
from deixis.explain.mistakes import find_mistakes, mistakes_data
from deixis.explain.pages import render_page
from deixis.explain.report_tables import Graded, ScoreRow
from deixis.outputs import check_output, write_output
from deixis.scoring.answers import answer_type
from deixis.scoring.calibration import calibration_error
from deixis.scoring.metrics import Outcome, Pick, question_type

if TYPE_CHECKING:
    from deixis.checkpoint.description import Description

SUBTASKS = {"accuracy": "Accuracy", "q_a": "Q→A", "qa_r": "QA→R", "q_ar": "Q→AR"}
TARGETS = (0.99, 0.95, TARGET, 0.8, 0.7)


def write_report(
    path: Path,
    questions: Questions,
    result: Mapping[str, Any],
    real: Outcome,
    shuffled: Outcome | None,
    description: "Description",
    force: bool = False,
    baselines: Mapping[str, float] = MappingProxyType({}),
    picks: Sequence[Pick] = (),
) -> None:
    """`baselines` are other ways' scores, by name. With `picks`, a wrong rationale is shown by its text."""
    check_output(path, force)
    everything = report_tables.grade(questions.examples, real, shuffled)
    graded = [one for one in everything if one.example.counted]
    overall = _overall(graded, real, shuffled)
    if result.get("interval"):
        overall[0] = overall[0]._replace(interval=result["interval"])
    matrices, recurring = report_tables.confusion_matrices(graded)
    mistakes = mistakes_data(find_mistakes(everything, real, picks))
    page = render_page(
        "report.html",
        script_name="report.js",
        kind=description.kind.upper(),
        file=questions.path.name,
        rule=real.scores["rule"],
        pictures=len({one.example.image for one in graded}),
        trained_on=result.get("images_trained_on"),
        overall=overall,
        baselines=baselines,
        confidence=_confidence(graded),
        recall=report_tables.recall_by_answer(graded),
        matrices=matrices,
        recurring=recurring,
        breakdowns={
            "Answer type": report_tables.scores_by_type(graded, _answer_type),
            "Question type": report_tables.scores_by_type(graded, lambda one: question_type(one.example)),
        },
        curves=report_charts.training_charts(description.history),
        mistakes=mistakes,
        mistakes_html=html.escape(mistakes["json"], quote=False),  # escaping its many quotes would swell it
    )
    write_output(path, page, force)


def _overall(graded: Sequence[Graded], real: Outcome, shuffled: Outcome | None) -> list[ScoreRow]:
    first, *others = real.parts
    blinded = [one.earned_shuffled for one in graded if one.earned_shuffled is not None]
    pictures = [one.example.image for one in graded]
    rows = [report_tables.score_row(SUBTASKS[first], [one.earned for one in graded], pictures, blinded)]
    with_rationales = [one.example.image for one in graded if one.example.rationales]
    for name in others:
        if real.parts[name]:
            blinded = shuffled.parts[name] if shuffled else []
            rows.append(report_tables.score_row(SUBTASKS[name], real.parts[name], with_rationales, blinded))
    return rows


def _answer_type(one: Graded) -> str:
    return answer_type(replace(one.example, answers=(one.expected,)) if one.example.choices else one.example)


def _confidence(graded: Sequence[Graded]) -> dict[str, Any] | None:
    """None for a model that was never calibrated."""
    confidences = [one.confidence for one in graded if one.confidence is not None]
    if len(confidences) < len(graded):
        return None
    earned = [one.earned for one in graded]
    by_threshold = {cut.min_confidence: cut for cut in cuts(confidences, earned)}
    suggestions = {}
    for target in TARGETS:
        threshold = suggested_min_confidence(confidences, earned, target)
        if threshold is not None:
            suggestions[target] = by_threshold[threshold]
        if threshold == 0 and target <= TARGET:
            break  # lower targets are met too
    suggested = suggestions.pop(TARGET, None)
    return {
        "target": TARGET,
        "suggested": suggested,
        "other_targets": suggestions,
        "could_be_too_few": any(cut.accuracy >= TARGET for cut in by_threshold.values()),
        "cuts": list(by_threshold.values()),
        "coverage_chart": report_charts.coverage_chart(
            list(by_threshold.values()), suggested.min_confidence if suggested else None
        ),
        "error": calibration_error(confidences, earned),
        "calibration_chart": report_charts.calibration_chart(confidences, earned),
    }
