"""Examples and their cached perception -> tasks, which the training loop and prediction both read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deixis.cache.looks import look_lexicon
from deixis.cache.scenes import SceneSet
from deixis.cache.texts import cached_parses, cached_sentences
from deixis.checkpoint.description import Description
from deixis.data.boxes import resolve_tags
from deixis.data.example import Example
from deixis.hardware import best_device
from deixis.perception.loaded import Lexicon, text_encoder
from deixis.perception.looks import common_looks
from deixis.scoring.answers import Targets
from deixis.tasks.batches import Batcher, Labels, encoder_inputs
from deixis.tasks.choice import ChoiceTask, query_and_options
from deixis.tasks.open import OpenTask
from deixis.types import DeixisError, Parse, Tagged
from deixis.workflows.respondent import answers_given

RECENT_TEXTS = 256
Asked = tuple[int, int | None]  # an example, and the answer whose rationale is sought (None: the answer is sought)


def live_batcher(description: Description, words: Lexicon) -> Batcher:
    recent: dict[tuple[str, ...], np.ndarray] = {}  # explaining an answer reads the same texts many times

    def sentences(texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        keys = [tuple(text) for text in texts]
        known = {key: rows for key in keys if (rows := recent.get(key)) is not None}
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known |= zip(new, words.sentences(text_encoder(description.extractors.sentences), new), strict=True)
        if len(recent) > RECENT_TEXTS:
            recent.clear()
        recent.update(known)
        return [known[key] for key in keys]

    labels = Labels(description.tags), Labels(description.relations)
    together = description.family.reads_together(description.network_config)
    batcher = Batcher(best_device(), words, sentences if description.sizes.sentences else None, *labels, together)
    if not description.sizes.looks:
        return batcher
    return replace(
        batcher, looks=look_lexicon(description.extractors.backbone), known_names=common_looks(), meanings=sentences
    )


def _look_up(vocabulary: set[str], scenes: SceneSet, description: Description, words: Lexicon) -> None:
    """All at once, which is far quicker than batch by batch."""
    words.keep(vocabulary)
    words.keep(label for image in np.unique(scenes.images).tolist() for label in scenes.source.labels(image))
    if description.sizes.looks:
        look_lexicon(description.extractors.backbone).keep(vocabulary)


def open_task(scenes: SceneSet, description: Description, words: Lexicon) -> OpenTask:
    parse = cached_parses(scenes.examples, description.extractors.parser)
    batcher, answers = live_batcher(description, words), description.answers
    parses = distinct_parses(scenes.examples, parse)
    _look_up({word for known in parses for word in batcher.as_read(known.words, known)}, scenes, description, words)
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
    if subtask == "answer":
        return [(index, None) for index in range(len(examples))]
    return [(index, given) for index, example in enumerate(examples) for given in answers_given(example, every_answer)]


def choice_task(scenes: SceneSet, asked: Sequence[Asked], description: Description, words: Lexicon) -> ChoiceTask:
    texts, vocabulary = ChoiceTexts(scenes, asked), set[str]()
    live = live_batcher(description, words)

    def sentences() -> Iterator[Sequence[str]]:
        for query, options in map(texts, range(len(asked))):
            for text in (query, *options):
                vocabulary.update(live.as_read(text.words))
            yield from encoder_inputs(query, options, live.read_together)

    batcher = replace(live, sentences=cached_sentences(sentences(), description.extractors.sentences))
    _look_up(vocabulary, scenes, description, words)
    part = scenes.subset([index for index, _ in asked])
    labels = [
        (e.label if given is None else e.rationale_label) or 0
        for e, (_, given) in zip(part.examples, asked, strict=True)
    ]
    return ChoiceTask(part.examples, part.images, scenes.scene, batcher, texts, np.array(labels))
