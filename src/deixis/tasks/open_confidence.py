"""From an open question's top logits to confidences that mean what they say."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.scoring.answers import match_key
from deixis.tasks.calibration import minimise, most_certain

# For the best answer, then for the runners-up: the weights of its logit, of its lead, and of a constant.
# A fitted calibration goes on with the weights of `_kind_clues`, for the best answer alone.
UNCALIBRATED = (1.0, 0.0, 0.0) * 2
LARGEST_LEAD = 6  # a wider one says nothing more
USUAL_WORDS, MOST_WORDS = 7, 20  # in a question


class Kind(NamedTuple):
    """The same logit is less often right for a long question, and means something else for a yes or a no."""

    is_yes_or_no: bool = False
    words: int = USUAL_WORDS
    ease: float = 0  # see tasks/wording.py


USUAL_KIND = Kind()


def is_yes_or_no(answer: str) -> bool:
    return match_key(answer) in ("yes", "no")


def confidences(
    logits: Sequence[float], calibration: Sequence[float], held_out_pictures: int | None, kind: Kind = USUAL_KIND
) -> list[float]:
    """For answers sorted best first."""
    clues, (by_rank, by_kind) = _clues(torch.tensor(logits)), _split(torch.tensor(calibration))
    as_best, as_runner_up = (clues @ by_rank.view(2, 3).T).T
    if len(by_kind):
        as_best = as_best + _kind_clues(clues[:1], [kind]) @ by_kind + kind.ease
    fitted = np.minimum.accumulate(torch.cat([as_best[:1], as_runner_up[1:]]).sigmoid().numpy())
    if held_out_pictures is not None and fitted.sum() > 1:  # the runners-up share what the best leaves
        fitted[1:] *= (1 - fitted[0]) / fitted[1:].sum()
    return (fitted * most_certain(held_out_pictures)).tolist()


def fit_calibration(
    logits: Sequence[Sequence[float]], scores: Sequence[Sequence[float]], kinds: Sequence[Kind] = ()
) -> tuple[float, ...]:
    """Platt scaling of each question's top answers against what each would score."""
    top = min(map(len, logits))  # a fold with very few rows may know fewer answers
    clues, earned = _clues(torch.tensor([row[:top] for row in logits])), torch.tensor([row[:top] for row in scores])

    def fit(given: Tensor, targets: Tensor) -> list[float]:
        def loss(weights: Tensor) -> Tensor:
            return functional.binary_cross_entropy_with_logits(given @ _ordered(weights), targets, reduction="sum")

        return _ordered(minimise(loss, (*UNCALIBRATED[:3], *[0.0] * (given.shape[-1] - 3)))).tolist()

    of_best = torch.cat([clues[:, 0], _kind_clues(clues[:, 0], kinds or [USUAL_KIND] * len(clues))], 1)
    best = fit(of_best, earned[:, 0])
    return (*best[:3], *fit(clues[:, 1:], earned[:, 1:]), *best[3:])


def _split(calibration: Tensor) -> tuple[Tensor, Tensor]:
    return calibration[: len(UNCALIBRATED)], calibration[len(UNCALIBRATED) :]


def _clues(logits: Tensor) -> Tensor:
    """For answers sorted best first: each one's logit, its lead over the best other, and 1."""
    rivals = logits[..., :1].expand_as(logits).clone()
    rivals[..., 0] = logits[..., min(1, logits.shape[-1] - 1)]
    return torch.stack([logits, (logits - rivals).clamp(max=LARGEST_LEAD), torch.ones_like(logits)], -1)


def _kind_clues(of_best: Tensor, kinds: Sequence[Kind]) -> Tensor:
    """The best answer's clues again where it is a yes or a no, and the question's length for either sort."""
    yes_or_no = torch.tensor([[float(kind.is_yes_or_no)] for kind in kinds])
    length = torch.tensor([[math.log(min(kind.words, MOST_WORDS) / USUAL_WORDS)] for kind in kinds])
    return torch.cat([of_best * yes_or_no, length * yes_or_no, length * (1 - yes_or_no)], 1)


def _ordered(weights: Tensor) -> Tensor:
    """Slopes of 0 or more keep the answers in the model's order."""
    return torch.cat([weights[:2].clamp(min=0), weights[2:]])
