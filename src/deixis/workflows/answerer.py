"""A model that answers open questions."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from deixis.cache.scenes import SceneSet
from deixis.cache.texts import cached_parses, parse_texts
from deixis.checkpoint.description import Description
from deixis.data.example import Example
from deixis.data.images import ImageSource
from deixis.data.limits import check_text
from deixis.data.records import parse_json, read_text
from deixis.data.table import cell_text
from deixis.perception.loaded import parser
from deixis.perception.settings import IMPORTED_PARSES, Network
from deixis.processes import BATCH_SIZE, map_batches
from deixis.scoring.answers import build_vocabulary, match_key
from deixis.scoring.rules import example_score
from deixis.tasks import open_confidence
from deixis.tasks.batches import Batcher
from deixis.tasks.blanking import words_behind_answer
from deixis.tasks.calibration import most_certain
from deixis.tasks.evidence import MOST_TRACED, traced_attention
from deixis.tasks.open import OpenTask
from deixis.tasks.read_out import ReadOut
from deixis.tasks.traces import AnswerTrace, Grounds
from deixis.tasks.wording import ease_of_wording, mean_meaning
from deixis.types import DeixisError, Parse, Scene
from deixis.workflows.model import TRUST_IN_DOUBT, Guess, Model
from deixis.workflows.preparing import distinct_parses, open_task
from deixis.workflows.respondent import Asking, checked_answers
from deixis.workflows.results import Answer, Candidate, evidence_in, why_unsure
from deixis.workflows.settings import DataConfig


class Answerer(Model):
    does = "answers open questions"
    reads_parses = True

    def ask(self, scene: Scene | ImageSource, question: str, answers: Sequence[str] | None = None) -> Answer:
        """Answer one question, from `answers` if those are given. Pass a scene from `perceive` to ask several."""
        text, asking = check_text(question, "question"), Asking(checked_answers(answers))
        scene = self._scene(scene)
        (parse,) = parse_texts(self.description.extractors.parser, [text])
        with torch.inference_mode():
            output = self.network(self.batcher.open([scene], np.zeros(1, int), [parse]))
            (guess,) = self._read_out(output, [scene], [text], [parse], self.batcher, asking)
        (sources,) = self._region_weights(output)
        answer = self.result(question, replace(guess, evidence=evidence_in(scene, sources)), asking)
        trace = AnswerTrace(
            scene=scene,
            question=question,
            parse=parse,
            top=list(answer.top),
            attention=output.attention[0].cpu().numpy(),
            instructions=output.instructions[0].cpu().numpy() if output.edges else np.empty((0, len(parse.words))),
            edges=np.array([edges[0].cpu().numpy() for edges in output.edges]),
            unsure=answer.unsure,
            grounds=Grounds.of(getattr(output, "ties", None), 0, len(parse.words), scene),
            sources=sources,
            weigh_words=functools.partial(words_behind_answer, self._scorer(asking), self.batcher, scene, parse),
        )
        return replace(answer, trace=trace)

    def task(self, scenes: SceneSet, subtask: str = "answer") -> OpenTask | None:
        return open_task(scenes, self.description, self.words) if scenes.examples else None

    def guesses(self, scenes: SceneSet, asking: Asking, others: np.ndarray | None = None) -> list[Guess]:
        task = open_task(scenes, self.description, self.words)
        task = task if others is None else task.put_to(others)

        def guess(indices: np.ndarray) -> list[Guess]:
            distinct, places = task.scenes(indices)
            parses = [task.parse(index) for index in indices.tolist()]
            output = self.network(task.batcher.open(distinct, places, parses))
            questions = [task.examples[index].question for index in indices.tolist()]
            return self._read_out(output, [distinct[p] for p in places], questions, parses, task.batcher, asking)

        return map_batches(guess, task.images, "Answering", MOST_TRACED if asking.evidence else BATCH_SIZE)

    def result(self, question: str, guess: Guess, asking: Asking) -> Answer:
        calibration, pictures = self.description.calibration.get("answer"), self.description.held_out_pictures
        confidences: Sequence[float | None]
        if calibration is None:
            confidences = [None] * len(guess.logits)
        elif asking.answers:
            confidences = [math.exp(share) * most_certain(pictures) * guess.trust for share in guess.logits]
        else:
            calibrated = open_confidence.confidences(guess.logits, calibration, pictures, _kind_of(guess))
            confidences = [confidence * guess.trust for confidence in calibrated]
        top = [Candidate(*pair) for pair in zip(guess.answers, confidences, strict=True)]
        unsure = why_unsure(guess.doubt, confidences[0], asking.min_confidence)
        return Answer(question, *top[0], top, unsure, guess.evidence)

    def fit_calibration(self, examples: Sequence[Example], guesses: Sequence[Guess]) -> dict[str, tuple[float, ...]]:
        if not examples:
            return {"answer": open_confidence.UNCALIBRATED}
        scores = [[example_score(e, answer) for answer in g.answers] for e, g in zip(examples, guesses, strict=True)]
        logits, kinds = [guess.logits for guess in guesses], list(map(_kind_of, guesses))
        return {"answer": open_confidence.fit_calibration(logits, scores, kinds)}

    @classmethod
    def suit(
        cls, blank: Description, examples: Sequence[Example], data: DataConfig, before: Description | None
    ) -> Description:
        if before and str(before.extractors.parser) == str(blank.extractors.parser):
            tags, relations = before.tags, before.relations
        else:
            tags, relations = _tags_and_relations(examples, blank.extractors.parser)
        answers = _answer_list(examples, data)
        if before and data.keep_answers and not data.answers:
            known = set(map(match_key, answers))
            answers += [answer for answer in before.answers if match_key(answer) not in known]
        sizes = replace(blank.sizes, tags=len(tags) + 1, relations=len(relations) + 1, answers=len(answers))
        return replace(blank, sizes=sizes, answers=tuple(answers), tags=tags, relations=relations)

    def _read_out(
        self,
        output: Any,
        scenes: Sequence[Scene],
        questions: Sequence[str],
        parses: Sequence[Parse],
        batcher: Batcher,
        asking: Asking,
    ) -> list[Guess]:
        ranked = self._reader(output, parses, asking.answers)
        guesses = [Guess(r.logits, r.answers, words=len(p.words)) for r, p in zip(ranked, parses, strict=True)]
        self._add_doubts(guesses, scenes, [parse.words for parse in parses], batcher)
        weights = self._region_weights(output) if asking.evidence else np.empty(0)
        for row, guess in enumerate(guesses):
            self._add_doubt_of_wording(guess, questions[row])
            if (by_wording := self.description.wording_calibration) and not _kind_of(guess).is_yes_or_no:
                guess.ease = ease_of_wording(mean_meaning(batcher.words, parses[row].words), by_wording)
            if ranked[row].subject_is_absent and not guess.doubt:
                guess.doubt, guess.trust = "not in the picture", TRUST_IN_DOUBT
            if asking.evidence:
                guess.evidence = evidence_in(scenes[row], weights[row])
        return guesses

    def _region_weights(self, output: Any) -> np.ndarray:
        """Without looks, messages carry little, and what is attended to is itself the source."""
        return traced_attention(output) if self.description.sizes.looks else output.attention.cpu().numpy()

    def _load_readers_of_text(self) -> None:
        if (network := self.description.extractors.parser).revision != IMPORTED_PARSES:
            parser(network)
        super()._load_readers_of_text()

    def _scorer(self, asking: Asking) -> Callable[[Any], torch.Tensor]:
        return lambda batch: self._reader.scores(self.network(batch), asking.answers)

    @functools.cached_property
    def _reader(self) -> ReadOut:
        return ReadOut(self.description.answers, self.batcher)


def _kind_of(guess: Guess) -> open_confidence.Kind:
    return open_confidence.Kind(open_confidence.is_yes_or_no(guess.answers[0]), guess.words, guess.ease)


def _tags_and_relations(examples: Sequence[Example], network: Network) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if network.revision != IMPORTED_PARSES:
        return tuple(parser(network).tags), tuple(parser(network).relations)
    tags, relations = set[str](), set[str]()
    for parse in distinct_parses(examples, cached_parses(examples, network)):
        tags.update(parse.tags)
        relations.update(parse.relations)
    return tuple(sorted(tags)), tuple(sorted(relations))


def _answer_list(examples: Sequence[Example], config: DataConfig) -> list[str]:
    if config.answers:
        text = read_text(path := Path(config.answers))
        is_array = text.lstrip().startswith("[")
        entries = parse_json(text, path, list[str | int | float]) if is_array else filter(str.strip, text.splitlines())
        answers = list(dict.fromkeys(map(cell_text, entries)))
    else:
        # 1 for a few thousand questions, and VQA's customary 9 at its size.
        min_count = config.min_answer_count or min(max(round(math.sqrt(len(examples)) / 75), 1), 9)
        answers = build_vocabulary([example.answers for example in examples], min_count)
    if not answers:
        raise DeixisError(f"{config.answers or examples[0].source}: no answers to learn; see data.min_answer_count")
    return answers
