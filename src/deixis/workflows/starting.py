"""A new model: its description, from the data, and its first weights, perhaps from another model."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from deixis.cache.scenes import SceneSet
from deixis.cache.texts import cached_parses
from deixis.checkpoint.description import FORMAT, Description, family_of
from deixis.checkpoint.folder import read_description, read_weights, weights_path
from deixis.data.example import Example
from deixis.data.records import parse_json, read_text
from deixis.data.table import cell_text
from deixis.models.inputs import Sizes
from deixis.perception.loaded import Lexicon, parser, text_encoder
from deixis.perception.settings import IMPORTED_PARSES
from deixis.progress import note
from deixis.scoring.answers import build_vocabulary, match_key
from deixis.tasks.confidence import familiar_words
from deixis.types import DeixisError
from deixis.workflows.settings import DataConfig, Settings
from deixis.workflows.tasks import distinct_parses


class Start:
    """What `--from` names: a model folder, or a file of weights for some of the modules."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.description = None if path.is_file() else read_description(path)

    def weights_file(self, subtask: str) -> Path:
        if not self.description:
            return self.path
        return weights_path(self.path, subtask if subtask in self.description.subtasks else "answer")

    def apply(self, network: nn.Module, subtask: str, answers: Sequence[str]) -> None:
        """Carry over each weight whose name and shape fit, and the classifier's rows for answers that both know."""
        old, new = read_weights(self.weights_file(subtask)), network.state_dict()
        if self.description and answers:
            known = {match_key(answer): row for row, answer in enumerate(self.description.answers)}
            shared = {row: known[key] for row, key in enumerate(map(match_key, answers)) if key in known}
            for name in ("w16.weight", "w16.bias"):
                if old[name].shape[1:] == new[name].shape[1:]:
                    old[name] = _with_rows(new[name], old[name], shared)
            note(f"Starting from {self.path}, which knows {len(shared):,} of the {len(answers):,} answers.")
        fitting = {name: weight for name, weight in old.items() if name in new and weight.shape == new[name].shape}
        if not fitting:
            raise DeixisError(f"{self.path}: none of its weights fits this model")
        network.load_state_dict(fitting, strict=False)


def _with_rows(fresh: Tensor, trained: Tensor, rows: dict[int, int]) -> Tensor:
    merged = fresh.clone()
    merged[list(rows)] = trained[list(rows.values())].to(fresh.dtype)
    return merged


def fill_answer_vectors(network: Any, description: Description, words: Lexicon) -> None:
    if description.answers:
        description.family.set_answer_vectors(network, torch.as_tensor(words(description.answers)).float())


def describe(kind: str, settings: Settings[Any], train: SceneSet, words: Lexicon, start: Start | None) -> Description:
    extractors, config = settings.perception, asdict(settings.model)
    features = train.scene(int(train.images[0])).features.shape[1]
    if kind == "pptmco":
        sizes = Sizes(features, words.width, sentences=text_encoder(extractors.sentences).width)
        with_rationales = any(example.rationales for example in train.examples)
        return Description(
            "pptmco", config, sizes, extractors, ("answer", "rationale") if with_rationales else ("answer",)
        )
    before = start and start.description
    if before and str(before.extractors.parser) == str(extractors.parser):
        tags, relations = before.tags, before.relations
    elif extractors.parser.revision == IMPORTED_PARSES:
        parse = cached_parses(train.examples, extractors.parser)
        tags = tuple(sorted({tag for known in distinct_parses(train.examples, parse) for tag in known.tags}))
        relations = tuple(
            sorted({name for known in distinct_parses(train.examples, parse) for name in known.relations})
        )
    else:
        tags, relations = tuple(parser(extractors.parser).tags), tuple(parser(extractors.parser).relations)
    answers = tuple(_answer_list(train.examples, settings.data))
    familiar = {
        *familiar_words(example.question for example in train.examples),
        *(before.familiar_words if before else ()),
    }
    sentences = (
        text_encoder(extractors.sentences).width
        if family_of(kind, before.network_format if before else FORMAT).reads_sentences(settings.model)
        else 0
    )
    sizes = Sizes(features, words.width, sentences, len(tags) + 1, len(relations) + 1, len(answers))
    return Description(
        "stcgn",
        config,
        sizes,
        extractors,
        answers=answers,
        tags=tags,
        relations=relations,
        familiar_words=tuple(sorted(familiar)),
    )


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
