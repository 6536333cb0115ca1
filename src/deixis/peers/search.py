"""Finding likely answers, for any model that writes them token by token. R drafts, V tokens in the vocabulary."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from torch import Tensor

from deixis.peers.peer import PeerAnswer
from deixis.types import DeixisError

MAX_ANSWER_TOKENS = 20  # where `generate` stops by default
LEAST_RUNNER_UP = 0.03  # a less likely draft is not worth its passes through the model
NEGLIGIBLE_SHARE = 0.05  # how much of a list's probability may be left unscored
LEAST_SHARE = 0.001  # runners-up with less of it may be missed
ANSWERS_AT_ONCE = 16

Tokens = tuple[int, ...]


class Drafts(Protocol):
    """Unfinished answers of one length."""

    log_probs: Tensor  # R V: of each one's next token

    def extended(self, rows: list[int], tokens: list[int]) -> "Drafts":
        """New drafts: each of `rows`, followed by its token. These stay as they are."""


class Draft(NamedTuple):
    question: int
    tokens: Tokens
    probability: float
    is_greedy: bool  # it took the likeliest token at every step, as `generate` does


def write_answers(drafts: Drafts, ends: Collection[int], decode: Callable[[Tokens], str], top: int) -> list[PeerAnswer]:
    """From one empty draft for each question: the greedy answer, and those that branch off it and stay likely."""
    growing = [Draft(question, (), 1.0, True) for question in range(len(drafts.log_probs))]
    finished: list[list[Draft]] = [[] for _ in growing]
    while True:
        rows, longer = [], []
        for row, draft in _branches(growing, drafts.log_probs, top):
            if draft.tokens[-1] in ends or len(draft.tokens) == MAX_ANSWER_TOKENS:
                finished[draft.question].append(draft)
            else:
                rows.append(row)
                longer.append(draft)
        if not longer:
            return [_merged(written, decode, top) for written in finished]
        drafts, growing = drafts.extended(rows, [draft.tokens[-1] for draft in longer]), longer


def _branches(growing: list[Draft], log_probs: Tensor, top: int) -> list[tuple[int, Draft]]:
    """Each draft's row, with each way of going on that is worth following."""
    greedy_tokens = log_probs.argmax(-1).tolist()  # `topk` breaks ties in another way
    likely_tokens = log_probs.topk(top).indices.tolist()
    branches = []
    for row, draft in enumerate(growing):
        for token in dict.fromkeys([greedy_tokens[row], *likely_tokens[row]]):
            probability = draft.probability * math.exp(log_probs[row, token])
            is_greedy = draft.is_greedy and token == greedy_tokens[row]
            if is_greedy or (top > 1 and probability >= LEAST_RUNNER_UP):
                branches.append((row, Draft(draft.question, (*draft.tokens, token), probability, is_greedy)))
    return branches


def _merged(written: list[Draft], decode: Callable[[Tokens], str], top: int) -> PeerAnswer:
    """Drafts that differ only in case are one answer."""
    spellings: dict[str, str] = {}
    totals: dict[str, float] = defaultdict(float)
    for draft in sorted(written, key=lambda draft: (draft.is_greedy, draft.probability), reverse=True):
        text = decode(draft.tokens)
        totals[spellings.setdefault(text.casefold(), text)] += draft.probability
    greedy, *others = totals.items()
    others.sort(key=lambda other: -other[1])
    return PeerAnswer(*greedy, (greedy, *others[: top - 1]))


class AnswerList:
    """Answers to pick from, each with the ways in which a model may write it, up to and with its end token."""

    def __init__(self, answers: Sequence[str], spellings: Sequence[Collection[Tokens]]) -> None:
        if not answers:
            raise DeixisError("the list of answers is empty")
        self.answers, self.spellings = answers, spellings
        self.first_tokens = [{tokens[0] for tokens in ways} for ways in spellings]

    def rank(self, drafts: Drafts, row: int, top: int) -> PeerAnswer:
        """The likeliest answers to the question whose empty draft is `row`.

        No answer is likelier than its first token. So answers are scored in that order, until the rest could neither
        be among the top ones nor matter to the total: of thousands, a few dozen are usually enough.
        """
        first = drafts.log_probs[row].double().exp().tolist()
        bounds = [sum(first[token] for token in tokens) for tokens in self.first_tokens]
        waiting = sorted(range(len(bounds)), key=lambda index: -bounds[index])
        scores: dict[int, float] = {}  # log-probabilities: a long answer's probability can underflow
        while True:
            batch, waiting = waiting[:ANSWERS_AT_ONCE], waiting[ANSWERS_AT_ONCE:]
            spelt = _log_probabilities(drafts, row, {tokens for index in batch for tokens in self.spellings[index]})
            scores |= {index: _log_sum([spelt[tokens] for tokens in self.spellings[index]]) for index in batch}
            best = sorted(scores, key=lambda index: (-scores[index], index))[:top]
            total = _log_sum(list(scores.values()))
            if not waiting:
                break
            worth_listing = max(math.exp(scores[best[-1]]), LEAST_SHARE * math.exp(total))
            top_is_settled = len(best) == top and bounds[waiting[0]] < worth_listing
            unscored = sum(first[token] for token in set().union(*(self.first_tokens[index] for index in waiting)))
            if top_is_settled and unscored < NEGLIGIBLE_SHARE * math.exp(total):
                break
        ranked = tuple((self.answers[index], math.exp(scores[index] - total)) for index in best)
        return PeerAnswer(*ranked[0], ranked)


def _log_probabilities(drafts: Drafts, row: int, spellings: set[Tokens]) -> dict[Tokens, float]:
    """Of each spelling. Those that begin alike share their drafts."""
    scores: dict[Tokens, float] = {(): 0.0}
    row_of: dict[Tokens, int] = {(): row}
    for length in range(1, max(map(len, spellings)) + 1):
        for start in {tokens[:length] for tokens in spellings if len(tokens) >= length}:
            scores[start] = scores[start[:-1]] + float(drafts.log_probs[row_of[start[:-1]], start[-1]])
        unfinished = sorted({tokens[:length] for tokens in spellings if len(tokens) > length})
        if unfinished:
            drafts = drafts.extended([row_of[start[:-1]] for start in unfinished], [start[-1] for start in unfinished])
            row_of = {start: row for row, start in enumerate(unfinished)}
    return scores


def _log_sum(logs: list[float]) -> float:
    largest = max(logs)
    return largest + math.log(sum(math.exp(log - largest) for log in logs))
