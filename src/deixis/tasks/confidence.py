"""Confidence that means what it says: fitted on held-out images, and lowered for unfamiliar wording."""

import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.data.limits import WORD

UNCALIBRATED = (1.0, 0.0, 0.0) * 2
PRIOR_QUESTIONS = 2  # pulls a fit on very few questions towards no change
FAMILIAR_QUESTIONS = 3
FAMILIAR_SHARE = 0.6


def _evidence(logits: Tensor) -> Tensor:
    """For answers sorted best first: each one's logit, its lead over the best other, and 1."""
    rivals = logits[..., :1].expand_as(logits).clone()
    rivals[..., 0] = logits[..., min(1, logits.shape[-1] - 1)]
    return torch.stack([logits, (logits - rivals).clamp(max=6), torch.ones_like(logits)], -1)


def open_confidences(logits: np.ndarray, calibration: Sequence[float]) -> np.ndarray:
    first, others = (_evidence(torch.as_tensor(logits)) @ torch.tensor(calibration).view(2, 3).T).sigmoid().T
    return np.minimum.accumulate(torch.cat([first[:1], others[1:]]).numpy())


def fit_open(logits: np.ndarray, scores: Sequence[Sequence[float]]) -> tuple[float, ...]:
    """Platt scaling of the top answers, N x top, against what each would score: the first, then the runners-up."""
    evidence, earned = _evidence(torch.as_tensor(logits)), torch.tensor(scores)

    def fit(ranks: slice) -> list[float]:
        def loss(weights: Tensor) -> Tensor:
            fitted = evidence[:, ranks] @ _ordered(weights)
            return functional.binary_cross_entropy_with_logits(fitted, earned[:, ranks], reduction="sum")

        return _ordered(_minimise(loss, UNCALIBRATED[:3])).tolist()

    return (*fit(slice(1)), *fit(slice(1, None)))


def _ordered(weights: Tensor) -> Tensor:
    """Slopes of 0 or more keep the answers in the model's order."""
    return torch.cat([weights[:2].clamp(min=0), weights[2:]])


def choice_probabilities(logits: np.ndarray, calibration: Sequence[float]) -> list[float]:
    return (torch.as_tensor(logits).double() * calibration[0]).softmax(-1).tolist()


def fit_choices(logits: Sequence[np.ndarray], labels: Sequence[int]) -> tuple[float, ...]:
    """Temperature scaling."""
    padded = torch.nn.utils.rnn.pad_sequence([torch.as_tensor(row) for row in logits], True, -1e6)
    right = torch.as_tensor(labels)
    fitted = _minimise(lambda power: functional.cross_entropy(padded * power.exp(), right, reduction="sum"), (0.0,))
    return (float(fitted.exp()),)


@torch.enable_grad()
def _minimise(loss: Callable[[Tensor], Tensor], start: Sequence[float]) -> Tensor:
    weights = torch.tensor(start, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=50, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        total = loss(weights) + PRIOR_QUESTIONS * (weights - torch.tensor(start)).square().sum()
        total.backward()
        return total

    optimizer.step(closure)
    return weights.detach()


def _word_hashes(question: str) -> list[int]:
    return [zlib.crc32(word.encode()) for word in WORD.findall(question.casefold()) if word.isalpha()]


def familiar_words(questions: Iterable[str]) -> list[int]:
    """Hashes of the words that several questions use. A name that occurs once or twice leaves no trace."""
    counts = Counter(word for question in questions for word in set(_word_hashes(question)))
    return sorted(word for word, count in counts.items() if count >= FAMILIAR_QUESTIONS)


def familiarity(question: str, familiar: Collection[int]) -> float:
    """1 for the language of training; near 0 where most words are new, as in another language."""
    if not familiar:
        return 1.0
    words = _word_hashes(question)
    return min(sum(word in familiar for word in words) / max(len(words), 1) / FAMILIAR_SHARE, 1) ** 4
