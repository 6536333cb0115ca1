"""The report's tables: scores by type, recall for each answer, and a confusion matrix for each recurring question."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from deixis.data.example import Example
from deixis.scoring.answers import consensus, match_key
from deixis.scoring.calibration import interval
from deixis.scoring.intervals import interval_by_picture
from deixis.scoring.metrics import Outcome, percent

RECURRING = 5  # a type or a question that is met less often says nothing as a group
# These bound the page's size. What lies beyond them is pooled, or counted in a note.
MOST_TYPES, MOST_ANSWERS, MOST_MATRICES, MATRIX_SIDE = 65, 1000, 200, 20
RIGHT_ENOUGH = 0.5  # VQA's rule gives partial credit; a matrix needs right or wrong
OTHERS = "(all others)"


class Graded(NamedTuple):
    example: Example
    expected: str
    said: str
    earned: float
    confidence: float | None
    earned_shuffled: float | None


class ScoreRow(NamedTuple):
    name: str
    questions: int
    score: float
    interval: Sequence[float]
    shuffled: float | None


class RecallRow(NamedTuple):
    answer: str
    expected: int
    recall: float
    interval: Sequence[float]
    said: int | None  # None for the pooled answers
    precision: float | None


class MatrixRow(NamedTuple):
    expected: str
    counts: list[int]  # how often each answer was said for it
    diagonal: int | None  # the column that is right; the pooled answers have none


class Matrix(NamedTuple):
    question: str
    asked: int
    score: float
    answers: list[str]  # the columns; rows follow the same order
    rows: list[MatrixRow]


def grade(examples: Sequence[Example], real: Outcome, shuffled: Outcome | None) -> list[Graded]:
    nothing = [None] * len(examples)
    columns = real.predicted, real.earned, real.confidences or nothing, shuffled.earned if shuffled else nothing
    return [
        Graded(example, _expected(example), said, earned, confidence, earned_shuffled)
        for example, said, earned, confidence, earned_shuffled in zip(examples, *columns, strict=True)
    ]


def _expected(example: Example) -> str:
    return consensus(example.answers) if example.label is None else example.choices[example.label]


def score_row(name: str, scores: Sequence[float], pictures: Sequence[str], shuffled: Sequence[float]) -> ScoreRow:
    reach = interval_by_picture(scores, pictures)
    return ScoreRow(name, len(scores), percent(scores), reach, percent(shuffled) if shuffled else None)


def scores_by_type(graded: Sequence[Graded], type_of: Callable[[Graded], str]) -> list[ScoreRow]:
    """Empty where there are not two groups to compare."""
    groups = _commonest(_grouped(graded, type_of), MOST_TYPES, RECURRING)
    rows = []
    for name, group in groups.items():
        shuffled = [one.earned_shuffled for one in group if one.earned_shuffled is not None]
        rows.append(score_row(name, [one.earned for one in group], [one.example.image for one in group], shuffled))
    return rows if len(rows) > 1 else []


def recall_by_answer(graded: Sequence[Graded]) -> list[RecallRow]:
    """Empty for choices that are each written for one question."""
    by_expected = _grouped(graded, lambda one: match_key(one.expected))
    by_said = _grouped(graded, lambda one: match_key(one.said))
    least = 2 if graded[0].example.choices else 1
    rows = []
    for key, group in _commonest(by_expected, MOST_ANSWERS, least).items():
        scores, said = [one.earned for one in group], [one.earned for one in by_said.get(key, ())]
        name, times_said = (OTHERS, None) if key == OTHERS else (group[0].expected, len(said))
        precision = percent(said) if said else None
        rows.append(RecallRow(name, len(group), percent(scores), interval(scores), times_said, precision))
    return [] if rows[0].answer == OTHERS else rows


def confusion_matrices(graded: Sequence[Graded]) -> tuple[list[Matrix], int]:
    """The commonest questions' matrices, and the number of questions that recur."""
    groups = _grouped(graded, lambda one: match_key(one.example.question).rstrip("? "))
    recurring = [group for group in groups.values() if len(group) >= RECURRING]
    return [_matrix(group) for group in recurring[:MOST_MATRICES]], len(recurring)


def _matrix(group: Sequence[Graded]) -> Matrix:
    spellings: dict[str, str] = {}
    pairs = []
    for one in group:
        # Any answer that counts as right goes on the diagonal, even where it was not the commonest reference.
        said = one.expected if one.earned >= RIGHT_ENOUGH else one.said
        pairs.append([spellings.setdefault(match_key(text), text) for text in (one.expected, said)])
    listed = [answer for answer, _ in Counter(answer for pair in pairs for answer in pair).most_common(MATRIX_SIDE)]
    counts = Counter(tuple(answer if answer in listed else OTHERS for answer in pair) for pair in pairs)
    answers = sorted(listed, key=_reading_order) + ([OTHERS] if len(spellings) > len(listed) else [])
    rows = [
        MatrixRow(expected, [counts[expected, said] for said in answers], None if expected == OTHERS else column)
        for column, expected in enumerate(answers)
    ]
    score = percent([one.earned for one in group])
    return Matrix(group[0].example.question, len(group), score, answers, [row for row in rows if any(row.counts)])


def _reading_order(answer: str) -> str:
    """2 comes before 10."""
    return answer.zfill(20) if answer.isdecimal() else answer.casefold()


def _grouped(graded: Sequence[Graded], name_of: Callable[[Graded], str]) -> dict[str, list[Graded]]:
    """Largest first."""
    groups = defaultdict(list)
    for one in graded:
        groups[name_of(one)].append(one)
    return dict(sorted(groups.items(), key=lambda item: -len(item[1])))


def _commonest(groups: dict[str, list[Graded]], most: int, least_size: int) -> dict[str, list[Graded]]:
    kept: dict[str, list[Graded]] = defaultdict(list)
    for rank, (name, group) in enumerate(groups.items()):
        kept[name if rank < most and len(group) >= least_size else OTHERS] += group
    return kept
