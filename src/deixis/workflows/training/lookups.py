"""Baselines that learn nothing: copy the answer of the most similar training question."""

import numpy as np

from deixis.scoring.answers import consensus
from deixis.scoring.metrics import open_outcome
from deixis.workflows.model import Model
from deixis.workflows.training.data import Split
from deixis.workflows.training.finishing import vectors_of

BY_QUESTION, BY_BOTH = "most similar question", "most similar question and picture"
MOST_QUESTIONS = 20_000  # on either side; a model of more data has nothing to fear from a lookup
PICTURE_WEIGHT = 0.5  # of two pictures' likeness, beside that of two questions
SAME_PICTURE = 10  # outweighs any likeness
ROWS_AT_ONCE = 512


def lookup_scores(model: Model, splits: list[Split]) -> dict[str, float]:
    """Where training has the very picture, the second lookup keeps to its questions."""
    held_out = [example for split in splits for example in split.held.examples]
    if held_out[0].choices or max(len(held_out), len(splits[0].train.examples)) > MOST_QUESTIONS:
        return {}
    answers: dict[str, list[str]] = {BY_QUESTION: [], BY_BOTH: []}
    for train, held in splits:
        known = [consensus(example.answers) for example in train.examples]
        (old_questions, old_pictures), (questions, pictures) = vectors_of(model, train), vectors_of(model, held)
        for start in range(0, len(questions), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            by_question = questions[rows] @ old_questions.T
            is_same = np.array(held.picture_digests()[rows])[:, None] == np.array(train.picture_digests())
            by_both = by_question + PICTURE_WEIGHT * pictures[rows] @ old_pictures.T + SAME_PICTURE * is_same
            for name, likeness in ((BY_QUESTION, by_question), (BY_BOTH, by_both)):
                answers[name] += [known[row] for row in likeness.argmax(1).tolist()]
    return {name: open_outcome(held_out, copied).scores["accuracy"] for name, copied in answers.items()}
