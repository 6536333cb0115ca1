"""`extract`: fill the cache ahead of time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deixis.cache.scenes import SceneCache
from deixis.cache.texts import cached_parses, cached_sentences
from deixis.data.questions import FilePath, read_questions
from deixis.types import DeixisError
from deixis.workflows.files_only import paths_of
from deixis.workflows.loading import locate_model
from deixis.workflows.settings import read_config
from deixis.workflows.starting import Start
from deixis.workflows.tasks import ChoiceTexts, asked_of, distinct_parses
from deixis.workflows.training import resolve_settings


def extract(
    data: FilePath | Sequence[FilePath],
    *,
    model: FilePath | None = None,
    preset: str | None = None,
    config: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    features: str | None = None,
    images: FilePath | None = None,
) -> dict[str, int]:
    """Perceive for `model`, or for a run with these settings. Bad pictures are reported after the rest are done."""
    changes = [read_config(Path(config)) if config else {}, settings or {}, {"features": features} if features else {}]
    totals, faults = {"questions": 0, "images": 0, "perceived": 0}, []
    for questions in [read_questions(path, images) for path in paths_of(data)]:
        kind, examples = "pptmco" if questions.has_choices else "stcgn", questions.examples
        chosen = resolve_settings(kind, preset, changes, Start(locate_model(model, kind)) if model else None)
        extractors = chosen.perception
        cache = SceneCache(examples, extractors)
        if cache.faults:
            faults.append(cache.describe_faults())
        elif questions.has_choices:
            asked = asked_of(examples, "answer") + asked_of(
                examples, "rationale", every_answer=examples[0].label is None
            )
            texts = map(ChoiceTexts(cache.everything(), asked), range(len(asked)))
            sentences = (text.words for query, options in texts for text in (query, *options))
            cached_sentences(sentences, extractors.sentences, eagerly=True)
        else:
            parses = distinct_parses(examples, cached_parses(examples, extractors.parser))
            if getattr(chosen.model, "sentence_vectors", False):
                cached_sentences((parse.words for parse in parses), extractors.sentences, eagerly=True)
        for name, count in zip(totals, (len(examples), len(cache.first), cache.perceived), strict=True):
            totals[name] += count
    if faults:
        raise DeixisError("\n".join(faults))
    return totals
