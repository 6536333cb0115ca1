"""What Deixis's own models have in common. `Answerer` and `Chooser` add what is particular to their task."""

import copy
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from torch import nn

from deixis.cache.scenes import SceneCache, SceneSet
from deixis.checkpoint.description import Description
from deixis.data.boxes import read_boxes
from deixis.data.example import Example
from deixis.data.images import ImageSource, Picture, read_picture
from deixis.perception.loaded import Lexicon, lexicon, scene_reader
from deixis.tasks.batches import Batcher
from deixis.tasks.familiarity import Familiar, is_negated, picture_vector, question_vectors
from deixis.tasks.open_confidence import USUAL_WORDS
from deixis.tasks.task import Task
from deixis.tasks.wording import trust_in_wording
from deixis.types import DeixisError, Scene
from deixis.workflows.preparing import live_batcher
from deixis.workflows.respondent import Asking, Respondent, on_other_pictures
from deixis.workflows.results import Evidence, Fault, Result, Unsure
from deixis.workflows.settings import DataConfig

QUESTIONS_AT_ONCE = 8192
TRUST_IN_DOUBT = 0.45  # what is left of a confidence where there is a reason for doubt: always under a half


@dataclass
class Guess:
    """What the networks make of one question, before calibration."""

    logits: list[float]  # of the best answers, best first; or of each option
    answers: list[str] = field(default_factory=list)  # for an open question, the answers that those belong to
    rationale_logits: dict[int, list[float]] = field(default_factory=dict)  # by the answer that was given
    evidence: list[Evidence] = field(default_factory=list)
    doubt: Unsure | None = None
    trust: float = 1  # confidences are multiplied by this
    words: int = USUAL_WORDS  # in an open question, as it was parsed
    ease: float = 0  # of its wording, for a model that has a `wording_calibration`


class Model(Respondent):
    does: ClassVar[str]
    reads_parses: ClassVar[bool]

    def __init__(
        self,
        folder: Path | None,
        description: Description,
        networks: Mapping[str, nn.Module],
        familiar: Mapping[str, Familiar] | None = None,
    ) -> None:
        self.folder, self.description = folder, description
        self.networks, self.familiar = dict(networks), dict(familiar or {})
        self.name = str(folder or f"a new {description.kind}")

    def __repr__(self) -> str:
        return f"<{self.description.kind.upper()} from {self.name}>"

    @property
    def network(self) -> nn.Module:
        """The network that gives the answer."""
        return self.networks["answer"]

    @property
    def picks_rationales(self) -> bool:
        return "rationale" in self.networks

    @property
    def reads_pictures(self) -> bool:
        return not self.description.extractors.features

    @cached_property
    def words(self) -> Lexicon:
        return lexicon(self.description.extractors.words)

    @cached_property
    def batcher(self) -> Batcher:
        return live_batcher(self.description, self.words)

    def perceive(self, image: ImageSource | Picture, boxes: Sequence[Any] | None = None) -> Scene:
        """Look at a picture: a path, bytes, a PIL image or an array. Given `boxes` replace the detector's."""
        given = None if boxes is None else read_boxes(boxes)
        picture = image if isinstance(image, Picture) else read_picture(image)
        wait_for_scene = scene_reader(self.description.extractors).start(picture, given)
        self._load_readers_of_text()  # which keeps Python busy, while perceiving hardly does
        return wait_for_scene()

    def _load_readers_of_text(self) -> None:
        _ = self.batcher

    def respond(self, examples: Sequence[Example], asking: Asking) -> Iterator[Result | Fault]:
        scenes, faults = self._perceive_all(examples, asking.tolerant)
        moved = scenes.images[on_other_pictures(scenes.picture_digests())] if asking.shuffled else None
        for start in range(0, len(examples), QUESTIONS_AT_ONCE):
            indices = range(start, min(start + QUESTIONS_AT_ONCE, len(examples)))
            sound = [index for index in indices if index not in faults]
            others = None if moved is None else moved[sound]
            guesses = iter(self.guesses(scenes.subset(sound), asking, others) if sound else ())
            for index in indices:
                yield faults.get(index) or self.result(examples[index].question, next(guesses), asking)

    def scenes_of(self, examples: Sequence[Example]) -> SceneSet:
        return self._perceive_all(examples, tolerant=False)[0]

    def changed(self, **entries: Any) -> Self:
        """The same networks, with other entries in the description."""
        other = copy.copy(self)
        other.description = replace(self.description, **entries)
        return other

    def knocked_out(self) -> Iterator[tuple[str, Self]]:
        """Each module's name, and a copy of this model in which it is disabled."""
        for name, knock_out in self.description.family.knock_outs(self.description.network_config).items():
            other = copy.copy(self)
            other.networks = copy.deepcopy(self.networks)
            for network in other.networks.values():
                knock_out(network)
            yield name, other

    @classmethod
    @abstractmethod
    def suit(
        cls, blank: Description, examples: Sequence[Example], data: DataConfig, before: Description | None
    ) -> Description:
        """Add to a new model's description what its training questions decide. It starts from `before`."""

    @abstractmethod
    def task(self, scenes: SceneSet, subtask: str = "answer") -> Task | None:
        """None where the examples hold nothing for this subtask."""

    @abstractmethod
    def guesses(self, scenes: SceneSet, asking: Asking, others: np.ndarray | None = None) -> list[Guess]:
        """With `others`, each question is put to that scene in place of its own."""

    @abstractmethod
    def result(self, question: str, guess: Guess, asking: Asking) -> Result: ...

    @abstractmethod
    def fit_calibration(self, examples: Sequence[Example], guesses: Sequence[Guess]) -> dict[str, tuple[float, ...]]:
        """From held-out questions. With none, the calibration that leaves the networks' outputs as they are."""

    def check_example(self, example: Example, labels: tuple[str, ...]) -> None:
        """Raise a DeixisError if this question cannot be put to a scene with these labels."""

    def _perceive_all(self, examples: Sequence[Example], tolerant: bool) -> tuple[SceneSet, dict[int, Fault]]:
        cache = SceneCache(examples, self.description.extractors)
        if cache.faults and (not tolerant or len(cache.faults) == len(cache.first)):
            raise DeixisError(cache.describe_faults())
        width, expected = cache.read(int(cache.images[cache.readable()][0])).features.shape[1], self.description.sizes
        if width != expected.features:
            raise DeixisError(f"[{cache.vision}] is now {width} wide, but {self.name} read {expected.features}")
        faults = {}
        for index, scene in enumerate(cache.images.tolist() if tolerant else ()):
            try:
                if scene in cache.faults:
                    raise DeixisError(cache.faults[scene])
                self.check_example(examples[index], cache.labels(scene))
            except DeixisError as error:
                faults[index] = Fault(str(error))
        return SceneSet(examples, cache.images, cache.digests, cache), faults

    def _scene(self, scene: Scene | ImageSource) -> Scene:
        if not isinstance(scene, Scene):
            return self.perceive(scene)
        if scene.extractor != (own := self.description.extractors.vision):
            raise DeixisError(f"this scene was perceived by [{scene.extractor}], but the model reads [{own}]")
        return scene

    @cached_property
    def _familiar_words(self) -> frozenset[int]:
        return frozenset(self.description.familiar_words)

    def _add_doubts(
        self, guesses: Sequence[Guess], scenes: Sequence[Scene], wordings: Sequence[Sequence[str]], batcher: Batcher
    ) -> None:
        pictures, questions = self.familiar.get("pictures"), self.familiar.get("questions")
        vectors = question_vectors(batcher, wordings) if questions else [None] * len(guesses)
        for guess, scene, vector in zip(guesses, scenes, vectors, strict=True):
            if pictures and not pictures.holds(picture_vector(scene)):
                guess.doubt, guess.trust = "unfamiliar picture", TRUST_IN_DOUBT
            elif questions and vector is not None and not questions.holds(vector):
                guess.doubt, guess.trust = "unfamiliar question", TRUST_IN_DOUBT

    def _add_doubt_of_wording(self, guess: Guess, question: str) -> None:
        trust = trust_in_wording(question, self._familiar_words)
        if self.description.ignores_negation and is_negated(question):
            trust = min(trust, TRUST_IN_DOUBT)
        guess.trust *= trust
        if trust <= TRUST_IN_DOUBT:
            guess.doubt = "unfamiliar question"
