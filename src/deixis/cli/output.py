"""Results on standard output."""

import json
import os
from collections.abc import Iterable
from typing import Any

SUBTASKS = {"accuracy": "Accuracy", "q_a": "Q->A", "qa_r": "QA->R", "q_ar": "Q->AR"}


def show(result: Any, as_json: bool, lines: Iterable[str]) -> None:
    from deixis.types import printable

    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(result) if as_json else printable("\n".join(lines)), flush=True)


def score_lines(scores: dict[str, Any], others: dict[str, Any] | None = None, others_are: str = "") -> list[str]:
    def named(result: dict[str, Any]) -> dict[str, float]:
        overall = {label: result[key] for key, label in SUBTASKS.items() if result.get(key) is not None}
        return overall | {f"  {kind}": score for kind, score in result.get("by_answer_type", {}).items()}

    beside = named(others or {})
    return [
        f"{scores['questions']:,} questions. Rule: {scores['rule']}.",
        *(
            f"{name:<12}{score:6.2f}" + (f"   {others_are} {beside[name]:6.2f}" if name in beside else "")
            for name, score in named(scores).items()
        ),
    ]
