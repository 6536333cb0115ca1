"""The questions that a command was given, and the sheet that it was asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from deixis.data.example import Example, Questions
from deixis.data.questions import DataSource, FilePath, read_questions
from deixis.data.sheets import SUFFIXES
from deixis.data.table import SPLITS
from deixis.scoring.answers import consensus
from deixis.scoring.metrics import require_references
from deixis.types import DeixisError

MISLEADING_SUFFIXES = (".xls", ".xlsm", ".ods", ".tsv", ".numbers")


@dataclass(frozen=True)
class Source:
    """Where questions are, and how to read them."""

    data: Any
    images: FilePath | None = None
    annotations: FilePath | None = None
    group_by: str | None = None
    columns: Mapping[str, str] | None = None
    questions: Sequence[str] = field(default_factory=tuple)

    def read(self, with_boxes: bool = True) -> Questions:
        options: dict[str, Any] = {"columns": self.columns, "questions": self.questions}
        return read_questions(self.data, self.images, self.annotations, self.group_by, with_boxes, **options)

    def to_json(self) -> dict[str, Any] | None:
        """What finds the same questions from any folder. None for rows that were given in Python."""
        if not isinstance(self.data, str | Path):
            return None
        paths = {name: getattr(self, name) for name in ("data", "images", "annotations")}
        found = {name: str(Path(path).absolute()) for name, path in paths.items() if path and Path(path).exists()}
        return vars(self) | found


def each_source(data: DataSource | Sequence[DataSource]) -> list[Any]:
    """A list of rows is one source; a list of anything else is several."""
    is_several = isinstance(data, list | tuple) and data and not isinstance(data[0], Mapping)
    return list(data) if is_several else [data]  # type: ignore[arg-type]


def is_labelled(example: Example) -> bool:
    return example.label is not None if example.choices else bool(example.answers)


def expected_answer(example: Example) -> str | None:
    if example.choices:
        return None if example.label is None else example.choices[example.label]
    return consensus(example.answers) if example.answers else None


def labelled(examples: Sequence[Example]) -> list[Example]:
    """A row with a blank answer waits to be labelled. But a file in which all are blank is a mistake."""
    kept = list(filter(is_labelled, examples))
    require_references(kept or examples)
    return kept


def in_split(questions: Questions, split: str | None) -> Questions:
    if not split:
        return questions
    if kept := [example for example in questions.examples if example.split == SPLITS.get(split.casefold(), split)]:
        return replace(questions, examples=kept)
    raise DeixisError(f"{questions.path}: no row's split is {split!r}")


def right_option_line(examples: Sequence[Example]) -> str | None:
    """Labels that were counted from 1 can all be in range, so the user is shown how one was read."""
    if (example := next((e for e in examples if e.label is not None), None)) is None:
        return None
    return f"in row {example.row}, {example.choices[example.label or 0]!r}, for {example.question!r}"


def sheet_suffix(path: Path) -> str:
    """A name that says nothing of its format, such as a pipe's, gets JSON Lines."""
    if (suffix := path.suffix.lower()) in MISLEADING_SUFFIXES:
        raise DeixisError(f"{path}: Deixis writes {', '.join(SUFFIXES)}")
    return suffix if suffix in SUFFIXES else ".jsonl"
