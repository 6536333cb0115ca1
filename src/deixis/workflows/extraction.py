"""`extract`: fill the cache ahead of time."""

from collections.abc import Mapping, Sequence
from typing import Any

from deixis.cache.scenes import SceneCache, SceneSet
from deixis.cache.texts import cached_parses, cached_sentences
from deixis.checkpoint.description import family_of
from deixis.checkpoint.folder import read_description
from deixis.data.questions import DataSource, FilePath
from deixis.perception.settings import Extractors
from deixis.tasks.batches import encoder_inputs
from deixis.types import DeixisError
from deixis.workflows.loading import locate_model, starter_for, task_of
from deixis.workflows.preparing import ChoiceTexts, asked_of, distinct_parses
from deixis.workflows.returns import Extraction
from deixis.workflows.settings import Circumstances, Request, resolve_settings
from deixis.workflows.sources import Source, each_source


def extract(
    data: DataSource | Sequence[DataSource],
    *,
    model: FilePath | None = None,
    preset: str | None = None,
    config: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    features: str | None = None,
    images: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
) -> Extraction:
    """Perceive for `model`, or for a run with these settings. Bad pictures are reported after the rest are done."""
    totals: Extraction = {"questions": 0, "images": 0, "perceived": 0}
    faults = []
    for asked in [Source(each, images, None, None, columns, questions).read() for each in each_source(data)]:
        start = read_description(locate_model(model, task_of(asked))) if model else None
        kind = start.kind if start else starter_for(task_of(asked))
        circumstances = Circumstances(start, has_boxes=any(example.boxes for example in asked.examples))
        chosen = resolve_settings(Request.of(kind, preset, config, settings, features=features), circumstances).settings
        cache = SceneCache(asked.examples, chosen.perception)
        family = family_of(kind, circumstances.network_format)
        reads_sentences, together = family.reads_sentences(chosen.model), family.reads_together(chosen.model)
        if cache.faults:
            faults.append(cache.describe_faults())
        else:
            _cache_texts(cache.everything(), chosen.perception, reads_sentences, together)
        totals["questions"] += len(asked.examples)
        totals["images"] += len(cache.first)
        totals["perceived"] += cache.perceived
    if faults:
        raise DeixisError("\n".join(faults))
    return totals


def _cache_texts(scenes: SceneSet, extractors: Extractors, reads_sentences: bool, together: bool) -> None:
    examples = scenes.examples
    if examples[0].choices:
        asked = asked_of(examples, "answer") + asked_of(examples, "rationale")
        texts = map(ChoiceTexts(scenes, asked), range(len(asked)))
        sentences = (words for query, options in texts for words in encoder_inputs(query, options, together))
    else:
        sentences = (parse.words for parse in distinct_parses(examples, cached_parses(examples, extractors.parser)))
    if reads_sentences:
        cached_sentences(sentences, extractors.sentences, eagerly=True)
