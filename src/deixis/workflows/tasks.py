"""Examples and their cached perception -> tasks, which the training loop and prediction both read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deixis.cache.scenes import SceneSet
from deixis.cache.texts import cached_parses, cached_sentences
from deixis.checkpoint.description import Description
from deixis.data.boxes import resolve_tags
from deixis.data.example import Example
from deixis.hardware import best_device
from deixis.perception.loaded import Lexicon, text_encoder
from deixis.scoring.answers import Targets
from deixis.tasks.batches import Batcher, Labels
from deixis.tasks.task import ChoiceTask, OpenTask, Task
from deixis.types import DeixisError, Parse, Tagged

Asked = tuple[int, int | None]  # an example, and the answer whose rationale is sought (None: the answer is sought)


def live_batcher(description: Description, words: Lexicon) -> Batcher:
    def sentences(texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        return words.sentences(text_encoder(description.extractors.sentences), texts)

    labels = Labels(description.tags), Labels(description.relations)
    return Batcher(best_device(), words, sentences if description.sizes.sentences else None, *labels)


def open_task(scenes: SceneSet, description: Description, words: Lexicon) -> OpenTask:
    parse = cached_parses(scenes.examples, description.extractors.parser)
    words.keep(word for known in distinct_parses(scenes.examples, parse) for word in known.words)
    _keep_labels(scenes, words)
    batcher, answers = live_batcher(description, words), description.answers
    if batcher.sentences:
        questions = (known.words for known in distinct_parses(scenes.examples, parse))
        batcher = replace(batcher, sentences=cached_sentences(questions, description.extractors.sentences))
    return OpenTask(
        scenes.examples,
        scenes.images,
        scenes.scene,
        batcher,
        parse,
        answers,
        Targets(answers),
        description.config.get("softmax_loss", 0),
    )


def distinct_parses(examples: Sequence[Example], parse: Callable[[int], Parse]) -> Iterator[Parse]:
    return map(parse, {example.question: index for index, example in enumerate(examples)}.values())


def _keep_labels(scenes: SceneSet, words: Lexicon) -> None:
    words.keep(label for image in np.unique(scenes.images).tolist() for label in scenes.source.labels(image))


def query_and_options(question: str, choices: Sequence[str], rationales: Sequence[str], given: int | None) -> list[str]:
    """QA->R's query is the question followed by an answer."""
    return [question, *choices] if given is None else [f"{question} {choices[given]}", *rationales]


@dataclass(frozen=True)
class ChoiceTexts:
    scenes: SceneSet
    asked: Sequence[Asked]

    def __call__(self, position: int) -> tuple[Tagged, list[Tagged]]:
        index, given = self.asked[position]
        example = self.scenes.examples[index]
        texts = query_and_options(example.question, example.choices, example.rationales, given)
        labels = self.scenes.source.labels(int(self.scenes.images[index])) if "[" in "".join(texts) else ("",)
        try:
            query, *options = (resolve_tags(text, labels) for text in texts)
        except DeixisError as error:
            raise DeixisError(f"{example.where}: {error}") from error
        return query, options


def asked_of(examples: Sequence[Example], subtask: str, every_answer: bool = False) -> list[Asked]:
    """Rationales are sought for the right answer or, as a submission needs, for each answer in turn."""
    if subtask == "answer":
        return [(index, None) for index in range(len(examples))]
    return [
        (index, given)
        for index, example in enumerate(examples)
        if example.rationales
        for given in (range(len(example.choices)) if every_answer else [example.label])
    ]


def choice_task(scenes: SceneSet, asked: Sequence[Asked], description: Description, words: Lexicon) -> ChoiceTask:
    texts, vocabulary = ChoiceTexts(scenes, asked), set[str]()

    def sentences() -> Iterator[Sequence[str]]:
        for query, options in map(texts, range(len(asked))):
            for text in (query, *options):
                vocabulary.update(text.words)
                yield text.words

    batcher = replace(
        live_batcher(description, words), sentences=cached_sentences(sentences(), description.extractors.sentences)
    )
    words.keep(vocabulary)
    _keep_labels(scenes, words)
    part = scenes.subset([index for index, _ in asked])
    labels = [
        (e.label if given is None else e.rationale_label) or 0
        for e, (_, given) in zip(part.examples, asked, strict=True)
    ]
    return ChoiceTask(part.examples, part.images, scenes.scene, batcher, texts, np.array(labels))


def task_for(scenes: SceneSet, subtask: str, description: Description, words: Lexicon) -> Task | None:
    """None where the examples hold nothing for this subtask."""
    if not (asked := asked_of(scenes.examples, subtask)):
        return None
    return (
        open_task(scenes, description, words)
        if description.kind == "stcgn"
        else choice_task(scenes, asked, description, words)
    )
