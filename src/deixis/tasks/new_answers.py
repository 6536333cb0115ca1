"""Scoring answers that a network never learnt, by their looks.

An answer's logit has two parts: how much the picture shows it, which any answer's look gives, and how well it suits
the question. A new answer takes the second from the learnt answers that mean something like it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.scoring.answers import match_key
from deixis.tasks.batches import WordVectors
from deixis.types import Parse

SHARPNESS = 15  # of the softmax over likeness: an answer's few nearest neighbours count


class NewAnswers:
    def __init__(self, learnt: Sequence[str], looks: WordVectors) -> None:
        self.looks, self.known = looks, set(map(match_key, learnt))

    def among(self, texts: Sequence[str]) -> list[str]:
        return [text for text in dict.fromkeys(map(match_key, texts)) if text not in self.known]

    def logits(self, texts: Sequence[str], output: Any, rows: slice = slice(None)) -> Tensor:
        """For each of these `rows` of a network's output, and each of `texts`."""
        learnt = output.answer_looks
        looks = torch.as_tensor(self.looks(texts)).to(learnt)
        likeness = functional.normalize(looks) @ functional.normalize(learnt).T
        suits = (output.logits - output.shown(learnt))[rows]
        return suits @ (SHARPNESS * likeness).softmax(1).T + output.shown(looks)[rows]


def options_offered(parse: Parse, names: Sequence[str]) -> list[str]:
    """Of "Is it a llama or an alpaca?": llama and alpaca. `names` are its words, as they are read."""
    heads, relations = np.array(parse.heads), np.array(parse.relations)
    firsts = [
        head for word, head in zip(parse.words, parse.heads, strict=True) if word.casefold() == "or" and head >= 0
    ]
    places = [*firsts, *np.flatnonzero(np.isin(heads, firsts) & (relations == "conj")).tolist()]
    return [names[place] for place in places if parse.tags[place].startswith(("NN", "JJ"))]
