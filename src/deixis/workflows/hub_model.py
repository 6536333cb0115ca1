"""A vision-language model from the Hub, behind the same calls as Deixis's own."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deixis.cache.scenes import picture_digests
from deixis.cache.shards import Record, Store, array_text, text_array
from deixis.data.example import Example
from deixis.data.images import ImageSource, Picture, read_picture
from deixis.data.limits import check_text
from deixis.digests import file_digests
from deixis.locations import cache_root
from deixis.models.catalog import CATALOG
from deixis.peers import is_peer, load_peer
from deixis.perception.hub import cached_file, named_network
from deixis.progress import track
from deixis.tasks.choice import query_and_options
from deixis.types import DeixisError, Scene, fingerprint
from deixis.workflows.respondent import (
    Asking,
    Respondent,
    answers_given,
    checked_answers,
    checked_options,
    on_other_pictures,
)
from deixis.workflows.results import Answer, Candidate, Choice, Fault, Result, choice_of, why_unsure

TAG = re.compile(r"\[\s*([^\W\d][^\[\]]*?)_?\d+\s*\]")
Ranked = list[tuple[str, float]]  # answers and their confidences, best first


def names_hub_model(model: Any) -> bool:
    return model not in (None, "starter", *CATALOG) and is_peer(model)


class HubModel(Respondent):
    """It gives no evidence. Its answers to a file are cached, so that a long job resumes."""

    def __init__(self, name: str) -> None:
        self.name, self.peer = name, load_peer(name)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    @property
    def picks_rationales(self) -> bool:
        return True

    def perceive(self, image: ImageSource | Picture, boxes: Sequence[Any] | None = None) -> "Seen":
        """It finds no boxes, and reads a tag such as [dog1] as the word dog."""
        return Seen(self.name, self.peer.perceive(image if isinstance(image, Picture) else read_picture(image)))

    def ask(self, scene: Any, question: str, answers: Sequence[str] | None = None) -> Answer:
        asking = Asking(checked_answers(answers))
        (ranked,) = self._answer(self._seen(scene), [check_text(question, "question")], asking)
        return _answer(question, ranked, asking)

    def choose(
        self, scene: Any, question: str, answers: Sequence[str], rationales: Sequence[str] | None = None
    ) -> Choice:
        answers, rationales = checked_options(answers, rationales)
        example = Example(0, "", check_text(question, "question"), choices=answers, rationales=rationales)
        return _choice(self._choose(self._seen(scene), example, Asking()), Asking())

    def respond(self, examples: Sequence[Example], asking: Asking) -> Iterator[Result | Fault]:
        if asking.shuffled:
            others = [examples[row] for row in on_other_pictures([example.image for example in examples])]
            examples = [replace(e, image=o.image, embedded=o.embedded) for e, o in zip(examples, others, strict=True)]
        store, digests = Store(cache_root() / "answers" / _identity(self.name)), picture_digests(examples)
        keys = [_key(example, str(digests[example.image]), asking) for example in examples]
        faults: dict[str, str] = {}
        by_picture: dict[str, dict[str, Example]] = {}
        for row in np.flatnonzero(store.find(keys) < 0).tolist():
            by_picture.setdefault(examples[row].image, {})[keys[row]] = examples[row]
        store.write(self._records(by_picture, asking, faults))
        if faults and (not asking.tolerant or len(faults) == len(digests)):
            first = next(example for example in examples if example.image in faults)
            raise DeixisError(f"{first.where}: {faults[first.image]} ({len(faults):,} images cannot be used)")
        for example, position in zip(examples, store.find(keys).tolist(), strict=True):
            if example.image in faults:
                yield Fault(faults[example.image])
                continue
            stored = json.loads(array_text(store.read(position)["json"]))
            yield _choice(stored, asking) if example.choices else _answer(example.question, stored, asking)

    def _records(
        self, by_picture: dict[str, dict[str, Example]], asking: Asking, faults: dict[str, str]
    ) -> Iterator[tuple[str, Record]]:
        for name, wanted in track(by_picture.items(), "Answering", len(by_picture)):
            examples = list(wanted.values())
            try:
                seen = self.perceive(read_picture(examples[0].picture, name))
            except DeixisError as error:
                faults[name] = str(error)
                continue
            replies: Sequence[Any]
            if examples[0].choices:
                replies = [self._choose(seen, example, asking) for example in examples]
            else:
                replies = self._answer(seen, [example.question for example in examples], asking)
            yield from (
                (key, {"json": text_array(json.dumps(reply))}) for key, reply in zip(wanted, replies, strict=True)
            )

    def _seen(self, scene: Any) -> "Seen":
        if isinstance(scene, Scene) or (isinstance(scene, Seen) and scene.by != self.name):
            raise DeixisError(f"another model perceived this scene; pass {self.name} the picture itself")
        return scene if isinstance(scene, Seen) else self.perceive(scene)

    def _answer(self, seen: "Seen", questions: Sequence[str], asking: Asking) -> list[Ranked]:
        return [list(reply.top) for reply in self.peer.answer(seen.encoding, questions, asking.answers or None)]

    def _choose(self, seen: "Seen", example: Example, asking: Asking) -> dict[str, Any]:
        def probabilities(given: int | None) -> list[float]:
            texts = query_and_options(example.question, example.choices, example.rationales, given)
            query, *options = (TAG.sub(r"\1", text) for text in texts)
            distinct = list(dict.fromkeys(options))
            shares = dict(self.peer.answer(seen.encoding, [query], distinct, top=len(distinct))[0].top)
            return [shares[option] / options.count(option) for option in options]

        rationales = [(given, probabilities(given)) for given in answers_given(example, asking.every_answer)]
        return {"answers": probabilities(None), "rationales": rationales}


class Seen(NamedTuple):
    by: str
    encoding: Any


def _identity(name: str) -> str:
    """Changes with the weights: a Hub model's files lie in a folder named after its commit."""
    if name.startswith("hf:"):
        return fingerprint(name, str(cached_file(named_network(name.removeprefix("hf:")), "config.json")))
    files = sorted(str(path) for path in Path(name).expanduser().resolve().iterdir() if path.is_file())
    return fingerprint([str(digest) for digest in file_digests(files).values()])


def _key(example: Example, digest: str, asking: Asking) -> str:
    given = list(answers_given(example, asking.every_answer))
    return fingerprint(digest, example.question, example.choices, example.rationales, given, asking.answers)


def _answer(question: str, ranked: Ranked, asking: Asking) -> Answer:
    top = [Candidate(*pair) for pair in ranked]
    return Answer(question, *top[0], top, why_unsure(None, top[0].confidence, asking.min_confidence))


def _choice(reply: dict[str, Any], asking: Asking) -> Choice:
    return choice_of(reply["answers"], dict(reply["rationales"]), max(reply["answers"]), None, asking.min_confidence)
