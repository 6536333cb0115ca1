"""Results as the rows of a sheet that `train` and `score` can read back."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from deixis.data.example import Example
from deixis.data.table import column_name
from deixis.scoring.submissions import BY_ANSWER
from deixis.types import DeixisError
from deixis.workflows.results import Answer, Choice, Fault, Result
from deixis.workflows.sources import expected_answer, sheet_suffix

Row = dict[str, Any]
Pair = tuple[Example, Result | Fault]
ANSWER_COLUMNS = ("answer", "confidence", "unsure", "error", "evidence")
REVIEW_COLUMNS = ("review", "row", "answer", "suggested", "confidence", "unsure", "doubt", "error")
MOST_WIDE_QUESTIONS = 1000


class SheetRows:
    def __init__(self, examples: Sequence[Example], out: Path) -> None:
        self.examples, self.as_json = examples, sheet_suffix(out) == ".jsonl"
        self.folder = os.path.dirname(os.path.abspath(out)) if out.suffix else None
        self.has_own_ids = any(example.id != place for place, example in enumerate(examples))

    def long_columns(self, added: Sequence[str] = ANSWER_COLUMNS) -> list[str]:
        if any(example.rationales for example in self.examples) and added == ANSWER_COLUMNS:
            added = (*added, "rationale", BY_ANSWER)
        leading = [*["id"] * self.has_own_ids, "image", "question", *added]
        if added[0] == "answer" and any(map(expected_answer, self.examples)):
            leading.append("expected")
        return [*leading, *self._inputs_columns(leading)]

    def long_rows(self, pairs: Iterable[Pair]) -> Iterator[Row]:
        columns = self.long_columns()
        for example, result in pairs:
            row = (
                self.input_cells(example) | {"expected": expected_answer(example)} | self._result_cells(example, result)
            )
            if self.as_json:
                row = {"id": example.id} | {name: row.get(name) for name in columns} | _json_keys(result)
            yield row

    def wide_columns(self) -> list[str]:
        questions = list(dict.fromkeys(example.question for example in self.examples))
        if len(questions) > MOST_WIDE_QUESTIONS:
            raise DeixisError(f"--wide gives each question its own columns, and there are {len(questions):,}")
        seen: dict[tuple[str, str], Example] = {}
        first_of_picture: dict[str, Example] = {}
        for example in self.examples:
            other = first_of_picture.setdefault(example.image, example)
            if (example.boxes, example.split) != (other.boxes, other.split):
                raise DeixisError(
                    f"{example.where}: its boxes or split are not row {other.row}'s, and --wide joins them"
                )
            if example.choices:
                raise DeixisError(f"{example.where}: a --wide sheet has no room for each row's choices")
            if (first := seen.setdefault((example.image, example.question), example)) is not example:
                raise DeixisError(f"{example.where}: repeats row {first.row}, and --wide has one cell for the two")
        answers = [f"{question}{ending}" for question in questions for ending in ("", " (confidence)", " (unsure)")]
        return ["image", *answers, "error", *self._inputs_columns(["image", *answers, "error"])]

    def wide_rows(self, pairs: Iterable[Pair]) -> Iterator[Row]:
        """A picture's questions must come side by side. Where its rows differ in another column, all are given."""
        for _, about_picture in groupby(pairs, key=lambda pair: pair[0].image):
            row: Row = {"error": None}
            others: dict[str, dict[Any, None]] = {}
            for example, result in about_picture:
                cells = self._result_cells(example, result)
                row |= {f"{example.question} ({name})": cells.get(name) for name in ("confidence", "unsure")}
                row |= {example.question: cells.get("answer"), "error": row["error"] or cells.get("error")}
                for name, value in self.input_cells(example).items():
                    others.setdefault(name, {})[value] = None
            yield {name: "; ".join(values) for name, values in others.items() if name not in ("id", "question")} | row

    def input_cells(self, example: Example) -> Row:
        """All that the input said of this question, but for its answer."""
        cells: Row = {"id": example.id, "image": self._picture_name(example.image), "question": example.question}
        cells |= {f"choice_{number}": text for number, text in enumerate(example.choices, 1)}
        cells |= {f"rationale_{number}": text for number, text in enumerate(example.rationales, 1)}
        if example.boxes is not None:
            cells["boxes"] = json.dumps([box._asdict() for box in example.boxes], ensure_ascii=False)
        named = {"split": example.split, "answer_type": example.answer_type, "question_type": example.question_type}
        cells |= {name: value for name, value in named.items() if value}
        return cells | {_free_heading(name): value for name, value in example.other_columns}

    def _inputs_columns(self, taken: Sequence[str]) -> list[str]:
        names = {name: None for example in self.examples for name in self.input_cells(example)}
        return [name for name in names if name not in (*taken, "id", "question")]

    def _picture_name(self, path: str) -> str:
        """Relative to the sheet, so that the two can move together."""
        if self.folder is None or os.path.splitdrive(path)[0] != os.path.splitdrive(self.folder)[0]:
            return path
        return Path(os.path.relpath(path, self.folder)).as_posix()

    def _result_cells(self, example: Example, result: Result | Fault) -> Row:
        if isinstance(result, Fault):
            return {"error": result.message}
        cells: Row = {
            "answer": answer_text(example, result),
            "confidence": None if result.confidence is None else round(result.confidence, 4),
            "unsure": result.unsure,
            "evidence": "; ".join(
                f"{name} ({', '.join(f'{corner:.0f}' for corner in box)}) {weight:.0%}"
                for name, box, weight in result.evidence
            ),
        }
        if isinstance(result, Choice) and result.rationale is not None:
            by_answer = json.dumps(list(result.rationales_by_answer.values()))
            cells |= {"rationale": example.rationales[result.rationale], BY_ANSWER: by_answer}
        return cells


def answer_text(example: Example, result: Result) -> str:
    return result.answer if isinstance(result, Answer) else example.choices[result.answer]


def _json_keys(result: Result | Fault) -> Row:
    return {} if isinstance(result, Fault) else prediction_of(result)


def prediction_of(result: Result) -> Row:
    """The keys of `ask` or `choose`, and what QA->R needs."""
    by_answer = list(result.rationales_by_answer.values()) if isinstance(result, Choice) else []
    return result.to_dict() | ({BY_ANSWER: by_answer} if by_answer else {})


def _free_heading(heading: str) -> str:
    """The input may have a column of its own, or from an earlier run, with a name that the sheet needs."""
    name = column_name(heading).replace("input_", "")
    is_taken = name in (*ANSWER_COLUMNS, *REVIEW_COLUMNS, "expected", "rationale", "rationales", BY_ANSWER)
    return f"input {heading}" if is_taken or name.endswith(("(confidence)", "(unsure)")) else heading
