"""Results on standard output."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

SUBTASKS = {"accuracy": "Accuracy", "q_a": "Q->A", "qa_r": "QA->R", "q_ar": "Q->AR"}
SHOWN_APART = {"questions", "calibration_error", "images", "images_trained_on", "unlabelled", *SUBTASKS}
DIFFERENCES_SHOWN = 5


def show(result: Any, as_json: bool, lines: Iterable[str]) -> None:
    from deixis.types import printable

    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(result) if as_json else printable("\n".join(lines)), flush=True)


def trust_text(confidence: float | None, unsure: str | None) -> str:
    shown = "not calibrated" if confidence is None else f"{confidence:.0%}"
    return f"({shown}, unsure: {unsure})" if unsure and confidence is not None else f"({shown})"


def evidence_line(evidence: Sequence[Any]) -> list[str]:
    regions = [
        f"{name} [{' '.join(f'{corner:.0f}' for corner in box)}] {weight:.0%}" for name, box, weight in evidence[:3]
    ]
    return [f"    from {', '.join(regions)}"] if regions else []


def score_lines(scores: Mapping[str, Any], others: Mapping[str, Any] | None = None, others_are: str = "") -> list[str]:
    beside, lines = _named(others or {}), [f"{scores['questions']:,} questions. Rule: {scores['rule']}."]
    for name, score in _named(scores).items():
        lines.append(f"{name:<12}{score:6.2f}" + (f"   {others_are} {beside[name]:6.2f}" if name in beside else ""))
    lines[1] += f"   95% interval {_range(scores['interval'])}"
    further = {key: value for key, value in scores.items() if key not in SHOWN_APART and isinstance(value, int | float)}
    lines += [f"{key.replace('_', ' '):<12}{value:6g}" for key, value in further.items()]
    if scores.get("unlabelled"):
        lines.append(f"{scores['unlabelled']:,} more rows have no answer to score against.")
    return lines


def evaluation_lines(result: Mapping[str, Any]) -> list[str]:
    lines = score_lines(result, result.get("shuffled"), "images shuffled")
    if result["calibration_error"] is not None:
        lines.append(f"Calibration error {result['calibration_error']:.3f}.")
    if result["unsure"]:
        lines.append("Unsure: " + ", ".join(f"{count:,} {reason}" for reason, count in result["unsure"].items()) + ".")
    if (trained := result["images_trained_on"]) is None:
        lines.append("This model does not record which images it was trained on.")
    else:
        lines.append(f"The model was trained on {trained:,} of these {result['images']:,} images.")
    if "knocked_out" in result:
        rows = [
            [
                name,
                f"{_headline(row['scores']):.1f}",
                f"{_headline(row['scores']) - _headline(result):+.1f}",
                f"{row['answers_changed']:.1f}%",
            ]
            for name, row in result["knocked_out"].items()
        ]
        lines += ["", *_table([["Knocked out", "Score", "Change", "Answers changed"], *rows])]
    return lines


def training_lines(result: Mapping[str, Any]) -> list[str]:
    lines = []
    if result["scores"]:
        lines += score_lines(result["scores"], result["without_image"], "guessing without the image")
        lines += [f"Copying the answer of the {name} scores {score:.2f}." for name, score in result["lookups"].items()]
        for name, count in result["overlap"].items():
            if count:
                lines.append(f"These scores are flattered: {count:,} {name} are in both training and validation.")
    if "update" in result:
        lines += _update_lines(result["update"])
    if result["report"]:
        lines.append(f"Before you rely on it, read {result['report']}.")
    return [*lines, f"The model is in {result['model']}."]


def comparison_lines(result: Mapping[str, Any]) -> list[str]:
    models, differing = result["models"], result["differing"]
    tests = [model["against_first"] for model in models]
    rows = [
        ["", *(model["name"] for model in models)],
        [f"All ({models[0]['scores']['questions']:,})", *(f"{_headline(model['scores']):.1f}" for model in models)],
        ["95% interval", *(_range(model["scores"]["interval"]) for model in models)],
        [
            "Against the first",
            *(f"{test['difference']:+.1f} ({_range(test['interval'])})" if test else "" for test in tests),
        ],
        ["p, paired by picture", *(f"{test['p']:.3g}" if test else "" for test in tests)],
        [
            "ms an answer",
            *("" if model["milliseconds"] is None else f"{model['milliseconds']:.0f}" for model in models),
        ],
    ]
    for name, group in result["by_question_type"].items():
        rows.append([f"{name} ({group['questions']:,})", *(f"{score:.1f}" for score in group["scores"].values())])
    lines = [
        *_table(rows),
        "",
        f"They differ on {len(differing):,} questions" + "; --out lists them all." * bool(differing),
    ]
    for row in differing[:DIFFERENCES_SHOWN]:
        lines.append(
            f"  row {row['row']}: {row['question']}  {' | '.join(row['answers'].values())}  (right: {row['expected']})"
        )
    return lines


def _update_lines(update: Mapping[str, Any]) -> list[str]:
    old_rows = "the old training questions" if update["old_data_was_trained_on"] else "the old held-out questions"
    lines = []
    for rows, change in (("the new held-out questions", update["new_data"]), (old_rows, update["old_data"])):
        if change:
            scores = f"{change['before']:.1f} to {change['after']:.1f}"
            lines.append(f"From the old model to the new, on {change['questions']:,} of {rows}: {scores}.")
    if not update["old_data"]:
        lines.append("The old model's own questions were not used, so the two cannot be compared on those.")
    return lines


def _named(scores: Mapping[str, Any]) -> dict[str, float]:
    overall = {label: scores[key] for key, label in SUBTASKS.items() if scores.get(key) is not None}
    return overall | {f"  {kind}": score for kind, score in scores.get("by_answer_type", {}).items()}


def _headline(scores: Mapping[str, Any]) -> float:
    return next(iter(_named(scores).values()))


def _range(interval: Sequence[float]) -> str:
    return f"{interval[0]:.1f} to {interval[1]:.1f}"


def _table(rows: list[list[str]]) -> list[str]:
    """Markdown that also lines up in a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return [
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |" for row in rows
    ]
