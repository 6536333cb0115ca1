"""A model that picks among choices, and then among rationales."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from deixis.cache.scenes import SceneSet
from deixis.checkpoint.description import Description
from deixis.data.boxes import resolve_tags
from deixis.data.example import Example
from deixis.data.images import ImageSource
from deixis.data.limits import check_text
from deixis.processes import map_batches
from deixis.tasks import choice
from deixis.tasks.blanking import regions_behind_choice, words_behind_choice
from deixis.tasks.choice import ChoiceTask, query_and_options
from deixis.tasks.traces import ChoiceTrace, Grounds, Stage
from deixis.types import DeixisError, Scene, Tagged
from deixis.workflows.model import Guess, Model
from deixis.workflows.preparing import asked_of, choice_task
from deixis.workflows.respondent import Asking, checked_options
from deixis.workflows.results import Choice, choice_of, evidence_in
from deixis.workflows.settings import DataConfig

BATCH_SIZE = 48


class Chooser(Model):
    does = "picks among choices"
    reads_parses = False

    def choose(
        self, scene: Scene | ImageSource, question: str, answers: Sequence[str], rationales: Sequence[str] | None = None
    ) -> Choice:
        """Pick an answer, then the rationale for it. Text may tag a box by a name in `scene.objects`."""
        question, (answers, rationales) = check_text(question, "question"), checked_options(answers, rationales)
        if rationales and not self.picks_rationales:
            raise DeixisError(f"{self.name} was trained without rationales, so it cannot choose one")
        scene = self._scene(scene)
        logits, first = self._stage("answer", scene, query_and_options(question, answers, rationales, None))
        guess, stages = Guess(logits, evidence=evidence_in(scene, first.evidence)), [first]
        if rationales:
            texts = query_and_options(question, answers, rationales, first.chosen)
            guess.rationale_logits[first.chosen], second = self._stage("rationale", scene, texts)
            stages.append(second)
        query, *options = (resolve_tags(text, scene.labels) for text in (question, *answers))
        self._add_doubts([guess], [scene], [query.words], self.batcher)
        self._add_doubt_of_wording(guess, " ".join(query.words))
        result = self.result(question, guess, Asking())
        weigh = functools.partial(words_behind_choice, self._scorer("answer"), self.batcher, scene, query, options)
        trace = ChoiceTrace(scene, question, stages, query.typed, result.confidence, result.unsure, weigh)
        return replace(result, trace=trace)

    def task(self, scenes: SceneSet, subtask: str = "answer") -> ChoiceTask | None:
        asked = asked_of(scenes.examples, subtask)
        return choice_task(scenes, asked, self.description, self.words) if asked else None

    def guesses(self, scenes: SceneSet, asking: Asking, others: np.ndarray | None = None) -> list[Guess]:
        guesses: list[Guess] = []
        for subtask in self.networks:
            if not (asked := asked_of(scenes.examples, subtask, asking.every_answer)):
                continue
            task = choice_task(scenes, asked, self.description, self.words)
            task = task if others is None else task.put_to(others[[index for index, _ in asked]])
            if subtask == "answer":
                guess = functools.partial(self._answer_guesses, task, asking)
                guesses = map_batches(guess, task.images, "Choosing", BATCH_SIZE)
                continue
            rows = map_batches(functools.partial(self._logits, subtask, task), task.images, "Reasoning", BATCH_SIZE)
            for (index, given), logits in zip(asked, rows, strict=True):
                guesses[index].rationale_logits[given or 0] = logits
        return guesses

    def result(self, question: str, guess: Guess, asking: Asking) -> Choice:
        probabilities = self._probabilities("answer", guess.logits)
        by_answer = {given: self._probabilities("rationale", row) for given, row in guess.rationale_logits.items()}
        confidence = max(probabilities) * guess.trust if "answer" in self.description.calibration else None
        result = choice_of(probabilities, by_answer, confidence, guess.doubt, asking.min_confidence)
        return replace(result, evidence=guess.evidence)

    def fit_calibration(self, examples: Sequence[Example], guesses: Sequence[Guess]) -> dict[str, tuple[float, ...]]:
        cases: dict[str, list[tuple[list[float], int]]] = {subtask: [] for subtask in self.networks}
        for example, guess in zip(examples, guesses, strict=True):
            cases["answer"].append((guess.logits, example.label or 0))
            if example.label in guess.rationale_logits:
                cases["rationale"].append((guess.rationale_logits[example.label or 0], example.rationale_label or 0))
        return {
            subtask: choice.fit_calibration(*zip(*pairs, strict=True)) if pairs else choice.UNCALIBRATED
            for subtask, pairs in cases.items()
        }

    @classmethod
    def suit(
        cls, blank: Description, examples: Sequence[Example], data: DataConfig, before: Description | None
    ) -> Description:
        with_rationales = any(example.rationales for example in examples)
        return replace(blank, subtasks=("answer", "rationale") if with_rationales else ("answer",))

    def check_example(self, example: Example, labels: tuple[str, ...]) -> None:
        for text in (example.question, *example.choices, *example.rationales):
            resolve_tags(text, labels)

    def _logits(self, subtask: str, task: ChoiceTask, indices: np.ndarray) -> list[list[float]]:
        batch = task.inputs(indices)
        rows = self.networks[subtask](batch).logits.tolist()
        return [row[:count] for row, count in zip(rows, batch.options.lengths.tolist(), strict=True)]

    def _answer_guesses(self, task: ChoiceTask, asking: Asking, indices: np.ndarray) -> list[Guess]:
        guesses = [Guess(logits) for logits in self._logits("answer", task, indices)]
        distinct, places = task.scenes(indices)
        scenes = [distinct[place] for place in places]
        self._add_doubts(guesses, scenes, [task.wording(index) for index in indices.tolist()], task.batcher)
        for guess, index in zip(guesses, indices.tolist(), strict=True):
            self._add_doubt_of_wording(guess, " ".join(task.wording(index)))
        if asking.evidence:
            for guess, scene, index in zip(guesses, scenes, indices.tolist(), strict=True):
                weights = regions_behind_choice(self._scorer("answer"), task.batcher, scene, *task.texts(index))
                guess.evidence = evidence_in(scene, weights)
        return guesses

    def _probabilities(self, subtask: str, logits: Sequence[float]) -> list[float]:
        calibration = self.description.calibration.get(subtask, choice.UNCALIBRATED)
        return choice.probabilities(logits, calibration, self.description.held_out_pictures)

    def _scorer(self, subtask: str) -> Callable[[Any], torch.Tensor]:
        return lambda batch: self.networks[subtask](batch).logits

    @torch.inference_mode()
    def _stage(self, subtask: str, scene: Scene, texts: list[str]) -> tuple[list[float], Stage]:
        query, *options = (resolve_tags(text, scene.labels) for text in texts)
        batch = self.batcher.choices([scene], np.zeros(1, int), [query], [options])
        output = self.networks[subtask](batch)
        logits: list[float] = output.logits[0].tolist()
        chosen = int(np.argmax(logits))
        word_depths, adjustment = _depth_panels(getattr(output, "depth", None), chosen, scene, options[chosen])
        return logits, Stage(
            subtask=subtask,
            options=texts[1:],
            probabilities=self._probabilities(subtask, logits),
            chosen=chosen,
            words=options[chosen].typed,
            word_depths=word_depths,
            adjustment=adjustment,
            evidence=regions_behind_choice(self._scorer(subtask), self.batcher, scene, query, options),
            grounds=Grounds.of(getattr(output, "ties", None), chosen, len(options[chosen].words), scene),
            depth_attention_shift=self._depth_attention_shift(subtask, batch, output.logits),
        )

    def _depth_attention_shift(self, subtask: str, batch: Any, logits: torch.Tensor) -> float:
        knock_outs = self.description.family.knock_outs(self.description.network_config)
        if "depth-attention" not in knock_outs:
            return 1.0
        knock_outs["depth-attention"](plain := copy.copy(self.networks[subtask]))  # this one changes no weight
        return float((plain(batch).logits.softmax(1) - logits.softmax(1)).abs().max())


def _depth_panels(depth: Any, chosen: int, scene: Scene, option: Tagged) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The chosen option's pseudo depths and adjustments, as means over heads. Objects come before its words."""
    if not depth:
        return None, None
    objects = len(scene.labels)
    end = objects + len(option.words)
    word_depths = depth.depths[chosen, :, objects:end].mean(0)
    return word_depths.cpu().numpy(), depth.adjustment[chosen, :, :end, :objects].mean(0).cpu().numpy()
