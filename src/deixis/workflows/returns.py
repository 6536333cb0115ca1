"""What the public functions return. Each is what its command prints with `--json`."""

from typing import Any, NotRequired, TypedDict


class Scores(TypedDict, total=False):
    """In percent. Open questions have `accuracy`; multiple choice has `q_a`, `qa_r` and `q_ar`."""

    questions: int
    rule: str
    interval: list[float]
    accuracy: float
    by_answer_type: dict[str, float]
    by_question_type: dict[str, float]
    q_a: float
    qa_r: float | None
    q_ar: float | None
    unlabelled: int


class KnockedOut(TypedDict):
    scores: Scores
    answers_changed: float  # percent


class Evaluation(Scores, total=False):
    calibration_error: float | None
    images: int
    images_trained_on: int | None
    unsure: dict[str, int]
    shuffled: Scores
    knocked_out: dict[str, KnockedOut]


class Change(TypedDict):
    questions: int
    before: float
    after: float


class Update(TypedDict):
    """The model that `--from` named, against the new one. None where they cannot be compared."""

    new_data: Change | None
    old_data: Change | None
    old_data_was_trained_on: bool


class Overlap(TypedDict):
    """What the held-out questions share with those that were trained on."""

    images: int
    groups: int | None


class Training(TypedDict):
    model: str
    scores: Scores | None
    without_image: Scores | None
    lookups: dict[str, float]
    overlap: Overlap | None
    min_confidence: float | None
    report: str | None
    update: NotRequired[Update]


class Predictions(TypedDict):
    questions: int
    file: str
    unsure: int
    errors: int


class Review(TypedDict):
    file: str
    to_check: int
    to_label: int


class Compared(TypedDict):
    name: str
    scores: Scores
    milliseconds: float | None  # for each answer, looking at the picture included; None for a predictions file
    against_first: dict[str, Any] | None  # difference, interval and p


class Comparison(TypedDict):
    models: list[Compared]
    by_question_type: dict[str, dict[str, Any]]
    differing: list[dict[str, Any]]


class Extraction(TypedDict):
    questions: int
    images: int
    perceived: int
