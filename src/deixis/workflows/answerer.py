"""Open questions, answered by STCGN."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import nn

from deixis.cache.texts import parse_texts
from deixis.data.images import ImageSource
from deixis.data.limits import check_text
from deixis.processes import map_batches
from deixis.tasks.confidence import UNCALIBRATED, familiarity, open_confidences
from deixis.tasks.task import Task
from deixis.tasks.traces import AnswerTrace
from deixis.types import Scene
from deixis.workflows.model import Model

if TYPE_CHECKING:
    from deixis.explain.explanation import Explanation

TOP = 5


class Candidate(NamedTuple):
    answer: str
    confidence: float


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    confidence: float
    top: list[Candidate]
    trace: AnswerTrace | None = field(default=None, repr=False, compare=False)

    def explain(self) -> "Explanation":
        """The figure for the pass that gave this answer. It shows in a notebook, and has `.save(path)`."""
        from deixis.explain.explanation import Explanation

        assert self.trace
        return Explanation([self.trace])

    def to_dict(self) -> dict[str, Any]:
        top = [candidate._asdict() for candidate in self.top]
        return {"question": self.question, "answer": self.answer, "confidence": self.confidence, "top": top}


def best_answers(logits: torch.Tensor) -> list[tuple[np.ndarray, list[int]]]:
    """For each question, the top logits and their answers' numbers."""
    values, indices = logits.topk(min(TOP, logits.shape[1]))
    return list(zip(values.cpu().numpy(), indices.tolist(), strict=True))


def rank_answers(network: nn.Module, task: Task) -> list[tuple[np.ndarray, list[int]]]:
    return map_batches(lambda indices: best_answers(network(task.inputs(indices)).logits), task.images, "Answering")


class Answerer(Model):
    def ask(self, scene: Scene | ImageSource, question: str) -> Answer:
        """Answer one question. Pass a scene from `perceive` to ask several without looking again."""
        text = check_text(question, "question")
        scene = self._scene(scene)
        (parse,) = parse_texts(self.description.extractors.parser, [text])
        with torch.inference_mode():
            output = self.networks["answer"](self.batcher.open([scene], np.zeros(1, int), [parse]))
        top = self._candidates(text, *best_answers(output.logits)[0])
        trace = AnswerTrace(
            scene=scene,
            question=question,
            parse=parse,
            top=list(top),
            attention=output.attention[0].cpu().numpy(),
            instructions=np.empty((0, len(parse.words))) if not output.edges else output.instructions[0].cpu().numpy(),
            edges=np.array([edges[0].cpu().numpy() for edges in output.edges]),
        )
        return Answer(question, *top[0], top, trace)

    def answer_all(self, task: Task) -> list[Answer]:
        answers = []
        for example, ranked in zip(task.examples, rank_answers(self.networks["answer"], task), strict=True):
            top = self._candidates(example.question, *ranked)
            answers.append(Answer(example.question, *top[0], top))
        return answers

    @cached_property
    def _familiar_words(self) -> frozenset[int]:
        return frozenset(self.description.familiar_words)

    def _candidates(self, question: str, logits: np.ndarray, numbers: list[int]) -> list[Candidate]:
        confidences = open_confidences(logits, self.description.calibration.get("answer", UNCALIBRATED))
        confidences = confidences * familiarity(question, self._familiar_words)
        return [Candidate(self.description.answers[n], c) for n, c in zip(numbers, confidences.tolist(), strict=True)]
