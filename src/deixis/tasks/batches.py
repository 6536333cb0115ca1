"""Scenes and text -> the models' inputs. Training and a single question go through the same code."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from deixis.models.inputs import ChoiceBatch, OpenBatch, Regions, Sentences, Trees
from deixis.models.ragged import Ragged, to_device
from deixis.tasks.names import with_names
from deixis.types import Parse, Scene, Tagged

WordVectors = Callable[[Sequence[str]], np.ndarray]
SentenceVectors = Callable[[Sequence[Sequence[str]]], list[np.ndarray]]
SEPARATOR = "[SEP]"  # BERT's own; no word of a user's text has brackets


class Labels:
    """Numbers for a parser's tags or relations; 0 is for any other."""

    def __init__(self, names: Sequence[str]) -> None:
        self.numbers = {name: number for number, name in enumerate(names, 1)}

    def __call__(self, names: Sequence[str]) -> list[int]:
        return [self.numbers.get(name, 0) for name in names]


def batch_order(images: np.ndarray, together: int, seed: int, epoch: int) -> np.ndarray:
    """A shuffle that keeps runs of an image's questions side by side, so that they share its work."""
    random = np.random.default_rng([seed, epoch])
    order = np.lexsort((random.random(len(images)), images))
    place = np.arange(len(images)) - np.searchsorted(images[order], images[order])
    run = np.cumsum(place % together == 0) - 1
    return order[np.argsort(random.permutation(run[-1] + 1)[run], kind="stable")]


def encoder_inputs(query: Tagged, options: Sequence[Tagged], together: bool) -> list[Sequence[str]]:
    """What the frozen encoder reads for a query, and for each option: `together`, an option follows the query."""
    lead = (*query.words, SEPARATOR) if together else ()
    return [query.words, *((*lead, *option.words) for option in options)]


@dataclass(frozen=True)
class Batcher:
    device: torch.device
    words: WordVectors
    sentences: SentenceVectors | None
    tags: Labels
    relations: Labels
    read_together: bool = False  # see `encoder_inputs`
    looks: WordVectors | None = None
    meanings: SentenceVectors | None = None  # for telling a familiar question, where the network reads no `sentences`
    known_names: Container[str] = ()

    def as_read(self, words: Sequence[str], parse: Parse | None = None) -> Sequence[str]:
        """What is looked up for each word."""
        return with_names(words, self.known_names, parse) if self.looks else words

    def open(self, scenes: Sequence[Scene], images: np.ndarray, parses: Sequence[Parse]) -> OpenBatch:
        _, tags, heads, relations = (list(chain.from_iterable(column)) for column in zip(*parses, strict=True))
        words = [word for parse in parses for word in self.as_read(parse.words, parse)]
        trees = Trees(
            layout=Ragged(np.array([len(parse.words) for parse in parses]), self.device),
            # Before `words`, so that new words can share this pass of the encoder.
            encoded=self._encoded([parse.words for parse in parses]) if self.sentences else None,
            words=self._floats(self.words(words)),
            tags=to_device(np.array(self.tags(tags)), self.device),
            relations=to_device(np.array(self.relations(relations)), self.device),
            heads=np.array(heads),
            looks=self._floats(self.looks(words)) if self.looks else None,
        )
        return OpenBatch(self.regions(scenes, with_depth_images=False), images, trees)

    def choices(
        self,
        scenes: Sequence[Scene],
        images: np.ndarray,
        queries: Sequence[Tagged],
        options: Sequence[Sequence[Tagged]],
    ) -> ChoiceBatch:
        layout = Ragged(np.array([len(texts) for texts in options]), self.device)
        choices_as_read = []
        for query, texts in zip(queries, options, strict=True):
            _, *as_read = encoder_inputs(query, texts, self.read_together)
            choices_as_read += as_read
        choices = self._sentences(list(chain.from_iterable(options)), choices_as_read)
        asked = self._sentences(queries, [query.words for query in queries])
        return ChoiceBatch(self.regions(scenes, with_depth_images=True), images, asked, choices, layout)

    def _sentences(self, texts: Sequence[Tagged], as_read: Sequence[Sequence[str]]) -> Sentences:
        """Each of `as_read` ends with its text's words, whose vectors alone are kept."""
        assert self.sentences
        own = [rows[len(rows) - len(text.words) :] for text, rows in zip(texts, self.sentences(as_read), strict=True)]
        words = [word for text in texts for word in self.as_read(text.words)]
        return Sentences(
            layout=Ragged(np.array([len(text.words) for text in texts]), self.device),
            encoded=self._floats(np.concatenate(own)),
            words=self._floats(self.words(words)),
            tagged=np.array([region for text in texts for region in text.regions]),
            looks=self._floats(self.looks(words)) if self.looks else None,
        )

    def _encoded(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        assert self.sentences
        return self._floats(np.concatenate(self.sentences(sentences)))

    def regions(self, scenes: Sequence[Scene], with_depth_images: bool) -> Regions:
        def joined(name: str) -> Tensor:
            return self._floats(np.concatenate([getattr(scene, name) for scene in scenes]))

        return Regions(
            layout=Ragged(np.array([len(scene.boxes) for scene in scenes]), self.device),
            **{name: joined(name) for name in ("features", "boxes", "z", "scores", "colours")},
            labels=self._floats(self.words([label for scene in scenes for label in scene.labels])),
            depth=self._floats(np.stack([scene.depth for scene in scenes]) if with_depth_images else np.empty(0)),
        )

    def _floats(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device).float()
