"""What can be scored without the picture: the bar that a model must clear to show that it looks.

Word counts give each candidate answer a few dozen signs, and logistic regression learns what each sign is worth.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deixis.data.example import Example
from deixis.scoring.answers import consensus
from deixis.scoring.metrics import Pick, score_choices, score_open
from deixis.scoring.rules import example_score
from deixis.scoring.word_counts import Contest, WordCounts, cues_of

FOLDS = 5
MOST_COUNTED = 100_000  # training questions; more would cost minutes
MOST_WEIGHED = 2_000  # held-out questions, which is plenty for a few dozen weights
CANDIDATES_A_CUE = 3
PENALTY = 3.0
NEWTON_STEPS = 15
LONGEST_STEP = 3.0  # the most that one step may change an option's log-odds; a full step can overshoot

ContestOf = Callable[[Example], Contest]
Learner = Callable[[Sequence[Example]], tuple[WordCounts, ContestOf]]


def blind_scores(train: Sequence[Example], examples: Sequence[Example]) -> dict[str, Any]:
    guesses = blind_guesses(train, examples)
    if not examples[0].choices:
        return score_open(examples, guesses)
    picks = [Pick(guess, (), {}) for guess in guesses]
    reasoned = [example for example in train if example.label is not None and example.rationale_label is not None]
    if reasoned and any(example.rationales for example in examples):
        rank = _fit(reasoned, _given_options(_rationale_contest))
        for pick, example in zip(picks, examples, strict=True):
            if example.rationales and example.label is not None:
                pick.rationales[example.label] = rank(example)[1].tolist()
    return score_choices(examples, picks)


def blind_guesses(train: Sequence[Example], examples: Sequence[Example]) -> list[Any]:
    """An answer, or a choice's index, for each example. Only its question and its options are read."""
    if examples[0].choices:
        rank = _fit([example for example in train if example.label is not None], _given_options(_answer_contest))
        return [int(rank(example)[1].argmax()) for example in examples]
    rank = _fit([example for example in train if example.answers], _proposed_options)
    best = {}
    for example in examples:
        if example.question not in best:
            options, strengths = rank(example)
            best[example.question] = options[int(strengths.argmax())]
    return [best[example.question] for example in examples]


def _answer_contest(example: Example) -> Contest:
    return Contest(example.question, example.choices, _one_right(example.label, example.choices))


def _rationale_contest(example: Example) -> Contest:
    """Given the right answer, as QA->R is."""
    prompt = f"{example.question} {example.choices[example.label or 0]}"
    return Contest(prompt, example.rationales, _one_right(example.rationale_label, example.rationales))


def _one_right(label: int | None, options: Sequence[str]) -> list[float]:
    return [float(index == label) for index in range(len(options))]


def _given_options(contest_of: ContestOf) -> Learner:
    return lambda train: (WordCounts(map(contest_of, train)), contest_of)


def _proposed_options(train: Sequence[Example]) -> tuple[WordCounts, ContestOf]:
    """An open question's candidates are the commonest answers of each of its words and phrases."""
    answers_by_cue: dict[str, Counter[str]] = defaultdict(Counter)
    for example in train:
        answer = consensus(example.answers)
        for cue in ("", *cues_of(example.question)):
            answers_by_cue[cue][answer] += 1

    @functools.cache
    def commonest(cue: str) -> list[str]:
        return [answer for answer, _ in answers_by_cue[cue].most_common(CANDIDATES_A_CUE)]

    def contest_of(example: Example) -> Contest:
        cues = ("", *cues_of(example.question))
        return Contest(example.question, list(dict.fromkeys(answer for cue in cues for answer in commonest(cue))))

    return WordCounts(Contest(e.question, [consensus(e.answers)], [1]) for e in train), contest_of


def _fit(train: Sequence[Example], learn: Learner) -> Callable[[Example], tuple[Sequence[str], np.ndarray]]:
    """Gives a function from an example to its options and their strengths."""
    random = np.random.default_rng(0)
    train = [train[index] for index in random.permutation(len(train))[:MOST_COUNTED]]
    weights = _weigh(_held_out_evidence(train, learn))
    counts, contest_of = learn(train)

    def rank(example: Example) -> tuple[Sequence[str], np.ndarray]:
        contest = contest_of(example)
        evidence = counts.evidence(contest)
        return contest.options, evidence @ weights if len(weights) else np.zeros(len(evidence))

    return rank


def _held_out_evidence(train: Sequence[Example], learn: Learner) -> list[tuple[np.ndarray, np.ndarray]]:
    """Signs and merits of options, from counts that saw no question about the same picture."""
    fold_of = {picture: index % FOLDS for index, picture in enumerate(dict.fromkeys(e.image for e in train))}
    found: list[tuple[np.ndarray, np.ndarray]] = []
    for fold in range(FOLDS):
        seen = [example for example in train if fold_of[example.image] != fold]
        held_out = [example for example in train if fold_of[example.image] == fold][: MOST_WEIGHED - len(found)]
        if not seen or not held_out:
            continue
        counts, contest_of = learn(seen)
        for example in held_out:
            contest = contest_of(example)
            merits = contest.merits or [example_score(example, option) for option in contest.options]
            found.append((counts.evidence(contest), np.array(merits)))
    return found


def _weigh(contests: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Conditional logistic regression by Newton's method: a softmax over each contest's options."""
    if not contests:
        return np.zeros(0)
    signs, merits = (np.concatenate(part) for part in zip(*contests, strict=True))
    sizes = [len(merit) for _, merit in contests]
    starts = np.cumsum(sizes) - sizes

    def summed(values: np.ndarray) -> np.ndarray:
        """Each contest's total, beside each of its options."""
        return np.repeat(np.add.reduceat(values, starts), sizes, axis=0)

    weights = np.zeros(signs.shape[1])
    for _ in range(NEWTON_STEPS):
        strengths = signs @ weights
        chances = np.exp(strengths - np.repeat(np.maximum.reduceat(strengths, starts), sizes))
        chances /= summed(chances)
        expected = chances * summed(merits)
        centred = signs - summed(chances[:, None] * signs)
        slope = signs.T @ (expected - merits) + PENALTY * weights
        curvature = centred.T @ (expected[:, None] * centred) + PENALTY * np.eye(len(weights))
        step = np.linalg.solve(curvature, slope)
        weights -= step / max(1, np.abs(centred @ step).max() / LONGEST_STEP)
    return weights
