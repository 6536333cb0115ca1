"""Multiple choice, with a rationale, by PPTMCO."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from deixis.data.boxes import resolve_tags
from deixis.data.images import ImageSource
from deixis.data.limits import check_choices, check_text
from deixis.processes import map_batches
from deixis.tasks.confidence import choice_probabilities
from deixis.tasks.task import Task
from deixis.tasks.traces import ChoiceTrace, Stage
from deixis.types import DeixisError, Scene
from deixis.workflows.model import Model
from deixis.workflows.tasks import query_and_options

if TYPE_CHECKING:
    from deixis.explain.explanation import Explanation

BATCH_SIZE = 48


@dataclass(frozen=True)
class Choice:
    answer: int
    rationale: int | None
    answer_probabilities: list[float]
    rationale_probabilities: list[float] | None  # given the chosen answer
    trace: ChoiceTrace | None = field(default=None, repr=False, compare=False)

    def explain(self) -> "Explanation":
        """The figure for the pass that made this choice. It shows in a notebook, and has `.save(path)`."""
        from deixis.explain.explanation import Explanation

        assert self.trace
        return Explanation([self.trace])

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "trace"}


def option_logits(network: nn.Module, task: Task) -> list[np.ndarray]:
    def run(indices: np.ndarray) -> list[np.ndarray]:
        batch = task.inputs(indices)
        logits = network(batch).logits.cpu().numpy()
        return [row[:count] for row, count in zip(logits, batch.options.lengths, strict=True)]

    return map_batches(run, task.images, "Choosing", BATCH_SIZE)


class Chooser(Model):
    def choose(
        self, scene: Scene | ImageSource, question: str, answers: Sequence[str], rationales: Sequence[str] | None = None
    ) -> Choice:
        """Pick an answer, then the rationale for it. Text may tag a box by a name in `scene.objects`."""
        if isinstance(answers, str) or isinstance(rationales, str):
            raise DeixisError("answers and rationales are lists of texts")
        question, answers = check_text(question, "question"), check_choices(list(answers), "answer")
        rationales = check_choices(list(rationales), "rationale") if rationales else ()
        if rationales and "rationale" not in self.networks:
            raise DeixisError(f"{self.folder} was trained without rationales, so it cannot choose one")
        scene = self._scene(scene)
        first = self._stage("answer", scene, query_and_options(question, answers, rationales, None))
        if not rationales:
            return Choice(first.chosen, None, first.probabilities, None, ChoiceTrace(scene, question, [first]))
        second = self._stage("rationale", scene, query_and_options(question, answers, rationales, first.chosen))
        trace = ChoiceTrace(scene, question, [first, second])
        return Choice(first.chosen, second.chosen, first.probabilities, second.probabilities, trace)

    def probabilities(self, subtask: str, task: Task) -> list[list[float]]:
        return [self._calibrated(subtask, logits) for logits in option_logits(self.networks[subtask], task)]

    def _calibrated(self, subtask: str, logits: np.ndarray) -> list[float]:
        return choice_probabilities(logits, self.description.calibration.get(subtask, (1.0,)))

    def _stage(self, subtask: str, scene: Scene, texts: list[str]) -> Stage:
        query, *options = (resolve_tags(text, scene.labels) for text in texts)
        with torch.inference_mode():
            output = self.networks[subtask](self.batcher.choices([scene], np.zeros(1, int), [query], [options]))
        probabilities = self._calibrated(subtask, output.logits[0].cpu().numpy())
        chosen, objects = int(np.argmax(probabilities)), len(scene.labels)
        words = options[chosen].typed
        adjustment = word_depths = None
        if output.depth:
            end = objects + len(words)
            adjustment = output.depth.adjustment[chosen, :, :end, :objects].mean(0).cpu().numpy()
            word_depths = output.depth.depths[chosen, :, objects:end].mean(0).cpu().numpy()
        return Stage(subtask, texts[1:], probabilities, chosen, words, word_depths, adjustment)
