"""`extract`: fill the cache ahead of time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deixis.cache.looks import look_lexicon
from deixis.cache.scenes import SceneCache, SceneSet
from deixis.cache.texts import cached_parses, cached_sentences
from deixis.checkpoint.description import family_of
from deixis.checkpoint.folder import read_description
from deixis.data.questions import DataSource, FilePath
from deixis.models.family import Family
from deixis.perception.looks import common_looks
from deixis.tasks.batches import encoder_inputs
from deixis.tasks.names import with_names
from deixis.types import DeixisError, Parse
from deixis.workflows.loading import locate_model, starter_for, task_of
from deixis.workflows.preparing import ChoiceTexts, asked_of, distinct_parses
from deixis.workflows.returns import Extraction
from deixis.workflows.settings import Circumstances, Request, Settings, resolve_settings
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
        if cache.faults:
            faults.append(cache.describe_faults())
        else:
            _cache_texts(cache.everything(), chosen, family)
        totals["questions"] += len(asked.examples)
        totals["images"] += len(cache.first)
        totals["perceived"] += cache.perceived
    if faults:
        raise DeixisError("\n".join(faults))
    return totals


def _cache_texts(scenes: SceneSet, settings: Settings[Any], family: Family) -> None:
    examples, extractors, config = scenes.examples, settings.perception, settings.model
    parses = None if examples[0].choices else cached_parses(examples, extractors.parser)

    def texts(together: bool) -> Iterator[tuple[Sequence[str], Parse | None]]:
        if parses is None:
            asked = asked_of(examples, "answer") + asked_of(examples, "rationale")
            for query, options in map(ChoiceTexts(scenes, asked), range(len(asked))):
                yield from ((words, None) for words in encoder_inputs(query, options, together))
        else:
            yield from ((parse.words, parse) for parse in distinct_parses(examples, parses))

    if family.reads_sentences(config):
        sentences = (words for words, _ in texts(family.reads_together(config)))
        cached_sentences(sentences, extractors.sentences, eagerly=True)
    if family.reads_looks(config):
        names = (name for words, parse in texts(together=False) for name in with_names(words, common_looks(), parse))
        look_lexicon(extractors.backbone).keep(names)
