"""Multiple choice: the network scores each of a question's own options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.models.inputs import ChoiceBatch
from deixis.models.ragged import to_device
from deixis.tasks.calibration import minimise
from deixis.tasks.task import Task, Verdict
from deixis.types import Tagged

UNCALIBRATED = (1.0,)  # what the logits are multiplied by


@dataclass(frozen=True)
class ChoiceTask(Task):
    texts: Callable[[int], tuple[Tagged, list[Tagged]]]  # an example's query and options
    labels: np.ndarray

    def inputs(self, indices: np.ndarray) -> ChoiceBatch:
        queries, options = zip(*map(self.texts, indices.tolist()), strict=True)
        return self.batcher.choices(*self.scenes(indices), queries, options)

    def targets(self, indices: np.ndarray) -> Tensor:
        return to_device(self.labels[indices], self.batcher.device)

    def judge(self, logits: Tensor, targets: Tensor) -> Verdict:
        confidence, top = logits.detach().softmax(-1).max(-1)
        losses = functional.cross_entropy(logits, targets, reduction="none")
        return Verdict(losses, top == targets, confidence, (-losses.detach()).exp())

    def score(self, index: int, top: int) -> float:
        return float(top == self.labels[index])

    def wording(self, index: int) -> Sequence[str]:
        return self.texts(index)[0].words

    def put_to(self, images: np.ndarray) -> Self:
        def texts(index: int) -> tuple[Tagged, list[Tagged]]:
            """Tags wrap around where the other picture has fewer regions."""
            count = len(self.scene(int(images[index])).labels)
            query, options = self.texts(index)
            query, *options = (
                text._replace(regions=tuple(region % count for region in text.regions)) for text in (query, *options)
            )
            return query, options

        return replace(self, images=images, texts=texts)


def query_and_options(question: str, choices: Sequence[str], rationales: Sequence[str], given: int | None) -> list[str]:
    """QA->R's query is the question followed by the answer `given`."""
    return [question, *choices] if given is None else [f"{question} {choices[given]}", *rationales]


def probabilities(logits: Sequence[float], calibration: Sequence[float], held_out_pictures: int | None) -> list[float]:
    fitted = (torch.tensor(logits).double() * calibration[0]).softmax(-1)
    # As in `most_certain`, few held-out pictures leave room for doubt; here it is spread over the options.
    doubt = 0 if held_out_pictures is None else 2 / (held_out_pictures + 3)
    return ((1 - doubt) * fitted + doubt / len(fitted)).tolist()


def fit_calibration(logits: Sequence[Sequence[float]], labels: Sequence[int]) -> tuple[float, ...]:
    """Temperature scaling."""
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in logits], True, -1e6)
    right = torch.as_tensor(labels)
    fitted = minimise(lambda power: functional.cross_entropy(padded * power.exp(), right, reduction="sum"), (0.0,))
    return (float(fitted.exp()),)
