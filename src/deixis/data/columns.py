"""Which column of a table holds what, from its headings and from --column and -q."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from deixis.data.headings import ALIASES, STEMS, Series, best_matches, column_name, find_series, heading_key
from deixis.data.limits import check_text
from deixis.data.reading import Reading
from deixis.types import DeixisError

Row = dict[str, Any]  # by column, without its empty cells
QUESTION_MARKS = ("?", "？", "؟")
BESIDE_A_QUESTION = re.compile(r"(.+)_\((confidence|unsure)\)")  # in a wide sheet from `predict`
PREDICTED = ("confidence", "unsure", "error", "evidence")  # what `predict` says of its answer, and will say anew
RIGHT_ANSWER = frozenset({"answer", "answers", "label"})
NUMBERED_NAME = re.compile(r"(choice|answer|rationale)_?([0-9]{1,3})")
HEADINGS_LISTED = 30


@dataclass
class Columns:
    """Columns are known by `column_name`. A name, as in --column NAME=HEADING, says what a column holds."""

    headings: dict[str, str]  # each column's heading as typed
    single: dict[str, str] = field(default_factory=dict)  # name -> its column
    series: dict[str, Series] = field(default_factory=dict)  # name of a list -> its numbered columns
    chosen: set[str] = field(default_factory=set)  # the names that --column gave
    asked: dict[str, str | None] = field(default_factory=dict)  # with no question column: question -> its answers'
    predicted: set[str] = field(default_factory=set)  # the columns in which `predict` comments on its answers

    def has(self, name: str) -> bool:
        return name in self.single or name in self.series

    def of(self, *names: str) -> list[str]:
        singles = [self.single[name] for name in names if name in self.single]
        return singles + [column for name in names if name in self.series for column in self.series[name].names]

    def cell(self, row: Row, name: str) -> Any:
        return row.get(self.single[name]) if name in self.single else None

    def forget(self, name: str) -> None:
        self.single.pop(name, None)
        self.series.pop(name, None)

    @property
    def unused(self) -> list[str]:
        used = {*self.of(*ALIASES), *self.asked.values(), *self.predicted}
        return [column for column in self.headings if column not in used]

    def listing(self) -> str:
        shown = [repr(heading[:60]) for heading in list(self.headings.values())[:HEADINGS_LISTED]]
        more = ", ..." if len(self.headings) > HEADINGS_LISTED else ""
        return f"the headings found are {', '.join(shown)}{more}" if shown else "no headings were found"

    def find(self, heading: str, option: str) -> str:
        if column_name(heading) not in self.headings:
            raise DeixisError(f"{option}: there is no column {heading!r}; {self.listing()}")
        return column_name(heading)

    def only(self, name: str, candidates: Sequence[str]) -> str:
        if len(candidates) > 1:
            either = " or ".join(repr(self.headings[column]) for column in candidates)
            raise DeixisError(
                f"either of two columns, {either}, could be the {name}; say which: --column {name}=HEADING"
            )
        return candidates[0]


def header_score(cells: Sequence[str], reading: Reading) -> int:
    """How surely a row is the header: 1 if it is one that will be refused, and more the plainer its headings."""
    headings = [cell for cell in cells if cell]
    try:
        columns = find_columns(headings, reading)
    except DeixisError:
        return int(len(headings) > 1 and any(best_matches(ALIASES[name], headings) for name in ("image", "question")))
    plain = [name for name in ("image", "question") if columns.single.get(name) == name]
    return 2 + len(plain) + columns.has("question") + (len(columns.headings) > 1)


def find_columns(headings: Sequence[str], reading: Reading, embedded: Sequence[str] = ()) -> Columns:
    """`embedded` are the columns that hold pictures themselves, whatever their headings."""
    columns = Columns({column_name(heading): heading for heading in headings})
    _take_chosen(columns, reading)
    if {"confidence", "unsure"} <= set(columns.unused):
        columns.predicted = set(PREDICTED).intersection(columns.unused)
    if embedded and not columns.has("image"):
        columns.single["image"] = "image" if "image" in embedded else columns.only("image", embedded)
    _take_by_heading(columns, reading)
    if columns.predicted and columns.has("answer") and "answers" not in columns.chosen:
        columns.forget("answers")  # in a sheet from `predict`, `answer` is the column that people correct
    if not columns.has("image"):
        raise _missing(columns, "image", "name the pictures' column with --column image=HEADING")
    if not columns.has("question"):
        _take_questions(columns, reading.questions)
    elif reading.questions:
        heading = columns.headings[columns.single["question"]]
        raise DeixisError(f"-q has no effect, as the table has its own questions, under {heading!r}")
    return columns


def _missing(columns: Columns, name: str, advice: str) -> DeixisError:
    return DeixisError(f"no header row names a column {name!r}; {columns.listing()}. Rename one, or {advice}")


def _take_chosen(columns: Columns, reading: Reading) -> None:
    numbered: dict[str, dict[int, str]] = {}
    for typed, heading in reading.columns.items():
        name, option = column_name(typed), f"--column {typed}={heading}"
        if match := NUMBERED_NAME.fullmatch(name):
            numbered.setdefault(match[1] + "s", {})[int(match[2])] = columns.find(heading, option)
        elif name not in ALIASES:
            raise DeixisError(f"{option}: the name must be one of {', '.join(ALIASES)}")
        elif name in columns.chosen:
            raise DeixisError(f"--column gives {name!r} twice")
        elif name in STEMS and column_name(heading) not in columns.headings:
            stem = find_series(columns.headings).get(heading_key(heading))
            listed = (columns.find(each, option) for each in heading.split(","))
            columns.series[name] = stem or Series(tuple(listed), "from 1")
        else:
            columns.single[name] = columns.find(heading, option)
        columns.chosen.add(match[1] + "s" if match else name)
    for name, places in numbered.items():
        ordered = tuple(places[place] for place in sorted(places))
        columns.series[name] = Series(ordered, "from 0" if 0 in places else "from 1")
    taken = columns.of(*ALIASES)
    for column in taken:
        if taken.count(column) > 1:
            raise DeixisError(f"--column gives the column {columns.headings[column]!r} two names")


def _take_by_heading(columns: Columns, reading: Reading) -> None:
    for name, groups in ALIASES.items():
        if name in columns.chosen or columns.has(name):
            continue
        if name in ("answer", "label") and columns.chosen & {"answer", "label"}:
            continue  # the user has said where the right answer is
        if name == "answer" and "answers" in columns.chosen:
            continue
        if name == "question" and reading.questions:
            groups = groups[:-1]  # beside -q, a column of prompts is just a column
        if matches := best_matches(groups, columns.unused):
            columns.single[name] = name if name in matches else columns.only(name, matches)
    found = find_series(columns.unused)
    for name, stems in STEMS.items():
        matching = [found[stem] for stem in stems if stem in found]
        if name not in columns.chosen and matching:
            columns.only(name, [series.names[0] for series in matching])
            columns.series[name] = matching[0]


def _take_questions(columns: Columns, questions: Sequence[str]) -> None:
    """With no column of questions, they come from -q, or else are the headings of a wide sheet."""
    beside = {column: match[1] for column in columns.headings if (match := BESIDE_A_QUESTION.fullmatch(column))}
    columns.predicted |= {*beside, "error"} if beside else set()
    for question in questions:
        column = column_name(question)
        columns.asked[check_text(question, "question")] = column if column in columns.unused else None
    if not questions and (beside or not columns.has("answer")):
        for column, heading in columns.headings.items():
            if column in beside.values() or (column in columns.unused and heading.endswith(QUESTION_MARKS)):
                columns.asked[check_text(heading, "question")] = column
    if not columns.asked:
        raise _missing(columns, "question", "use --column question=HEADING, or ask one question of all with -q")
    if len(columns.asked) > 1 or any(columns.asked.values()):
        if idle := columns.chosen & RIGHT_ANSWER:
            raise DeixisError(f"--column {min(idle)} is for one question; head each question's answers with its text")
        for name in RIGHT_ANSWER:
            columns.forget(name)
