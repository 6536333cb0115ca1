"""From a network's logits to the answers that it may give: its own, a question's options, or a user's list."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from deixis.tasks.batches import Batcher
from deixis.tasks.new_answers import NewAnswers, options_offered
from deixis.tasks.open import NOT_IN_THE_PICTURE
from deixis.tasks.own_answers import NONE_OF_THESE, OwnAnswers, bare
from deixis.types import Parse

TOP = 5
ABSENT_SHARE = 0.3  # of the softmax. Nine in ten absent things pass it, and under one in twenty that are there
NEVER = -1e4  # a logit


class Ranked(NamedTuple):
    logits: list[float]  # best first; for a user's list, the logarithms of shares
    answers: list[str]
    subject_is_absent: bool


class ReadOut:
    def __init__(self, learnt: Sequence[str], batcher: Batcher) -> None:
        self.learnt, self.batcher = learnt, batcher
        self.absence = learnt.index(NOT_IN_THE_PICTURE) if NOT_IN_THE_PICTURE in learnt else None
        self._own_answers = functools.lru_cache(8)(self._match)

    def __call__(self, output: Any, parses: Sequence[Parse], listed: tuple[str, ...] = ()) -> list[Ranked]:
        texts = self._own_answers(listed, _sees(output))[0].texts if listed else self.learnt
        givable = len(texts) - (NOT_IN_THE_PICTURE in texts)
        values, numbers = self.scores(output, listed).topk(max(min(TOP, givable), 1))
        absent = [False] * len(parses)
        if self.absence is not None:
            absent = (output.logits.softmax(1)[:, self.absence] > ABSENT_SHARE).tolist()
        ranked = []
        for row, (top_logits, top) in enumerate(zip(values.tolist(), numbers.tolist(), strict=True)):
            pairs = [(logit, texts[number]) for logit, number in zip(top_logits, top, strict=True)]
            if not listed and _sees(output):
                pairs = sorted(pairs + self._offered(output, row, parses[row]), key=lambda pair: -pair[0])[: len(top)]
            ranked.append(Ranked([logit for logit, _ in pairs], [text for _, text in pairs], absent[row]))
        return ranked

    def scores(self, output: Any, listed: tuple[str, ...] = ()) -> Tensor:
        """For each question, and each learnt answer or each of `listed`."""
        logits = output.logits
        if self.absence is not None:
            logits = logits.index_fill(1, torch.tensor([self.absence], device=logits.device), NEVER)
        if not listed:
            return logits
        own, new = self._own_answers(listed, _sees(output))
        if new:
            logits = torch.cat([logits, self._new_answers.logits(new, output)], 1)
        return own.log_shares(logits)

    def _match(self, listed: tuple[str, ...], sees: bool) -> tuple[OwnAnswers, list[str]]:
        new = self._new_answers.among([bare(text) for text in listed if bare(text) != NONE_OF_THESE]) if sees else []
        return OwnAnswers(listed, [*self.learnt, *new], self.batcher.words), new

    def _offered(self, output: Any, row: int, parse: Parse) -> list[tuple[float, str]]:
        """Only a model with a wide list of answers may go beyond it. A user's own labels stay the only answers."""
        if self.absence is None or "or" not in parse.words:
            return []
        if not (new := self._new_answers.among(options_offered(parse, self.batcher.as_read(parse.words, parse)))):
            return []
        logits = self._new_answers.logits(new, output, slice(row, row + 1))
        return list(zip(logits[0].tolist(), new, strict=True))

    @functools.cached_property
    def _new_answers(self) -> NewAnswers:
        assert self.batcher.looks
        return NewAnswers(self.learnt, self.batcher.looks)


def _sees(output: Any) -> bool:
    return getattr(output, "shown", None) is not None
