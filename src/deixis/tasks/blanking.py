"""What an answer rested on, found by blanking each region, or leaving out each word, and asking again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from deixis.tasks.batches import Batcher
from deixis.types import Parse, Scene, Tagged

Scorer = Callable[[Any], torch.Tensor]  # a batch -> its logits
MOST_REGIONS = 32  # every region of a perceived scene; of many given boxes, the tagged ones and the first
AT_ONCE = 16
SLIGHT_FALL = 1.0  # in log-odds: where all falls together are less, the shares add up to less than 1


@torch.inference_mode()
def regions_behind_choice(
    score: Scorer, batcher: Batcher, scene: Scene, query: Tagged, options: Sequence[Tagged]
) -> np.ndarray:
    """A weight for each region."""
    tagged = [region for text in (query, *options) for region in text.regions]
    tried = list(dict.fromkeys([*tagged, *range(len(scene.labels))]))[:MOST_REGIONS]
    logits = []
    for scenes in _groups([scene, *(_without_region(scene, region) for region in tried)]):
        batch = batcher.choices(scenes, np.arange(len(scenes)), [query] * len(scenes), [options] * len(scenes))
        logits.append(score(batch))
    weights = np.zeros(len(scene.labels), np.float32)
    weights[tried] = _shares_of_support(logits)
    return weights


@torch.inference_mode()
def words_behind_choice(
    score: Scorer, batcher: Batcher, scene: Scene, query: Tagged, options: Sequence[Tagged]
) -> np.ndarray:
    """A weight for each word of the query."""
    if len(query.words) == 1:
        return np.ones(1, np.float32)
    shortened = [Tagged(*(_without(column, place) for column in query)) for place in range(len(query.words))]
    logits = []
    for queries in _groups([query, *shortened]):
        batch = batcher.choices([scene], np.zeros(len(queries), int), queries, [options] * len(queries))
        logits.append(score(batch))
    return _shares_of_support(logits)


@torch.inference_mode()
def words_behind_answer(score: Scorer, batcher: Batcher, scene: Scene, parse: Parse) -> np.ndarray:
    """A weight for each word of the question."""
    if len(parse.words) == 1:
        return np.ones(1, np.float32)
    shortened = [_without_word(parse, place) for place in range(len(parse.words))]
    logits = [
        score(batcher.open([scene], np.zeros(len(parses), int), parses)) for parses in _groups([parse, *shortened])
    ]
    return _shares_of_support(logits)


def _shares_of_support(logits: list[torch.Tensor]) -> np.ndarray:
    """How far each blank lowers the chosen answer's log-odds, as shares of all that do. Row 0 has nothing blanked."""
    rows = torch.cat(logits).float().cpu()
    chosen = int(rows[0].argmax())
    rivals = rows.index_fill(1, torch.tensor([chosen]), torch.finfo(rows.dtype).min).logsumexp(1).clamp(min=-1e3)
    log_odds = rows[:, chosen] - rivals
    falls = (log_odds[0] - log_odds[1:]).clamp(min=0)
    return (falls / falls.sum().clamp(min=SLIGHT_FALL)).numpy()


def _without_region(scene: Scene, region: int) -> Scene:
    """It keeps its number, which tags refer to, but has no look, label or place of its own."""
    arrays = {name: getattr(scene, name).copy() for name in ("features", "colours", "scores", "boxes")}
    for name, array in arrays.items():
        array[region] = scene.boxes[0] if name == "boxes" else 0
    return replace(scene, labels=_with(scene.labels, region, ""), **arrays)


def _without_word(parse: Parse, place: int) -> Parse:
    """Its dependents pass to its head."""
    heads = (parse.heads[place] if head == place else head for head in _without(parse.heads, place))
    shorter = Parse(*(_without(column, place) for column in parse))
    return shorter._replace(heads=tuple(head - (head > place) for head in heads))


def _without(items: tuple, place: int) -> tuple:
    return items[:place] + items[place + 1 :]


def _with(items: tuple, place: int, item: object) -> tuple:
    return (*items[:place], item, *items[place + 1 :])


def _groups(items: list) -> list[list]:
    return [items[start : start + AT_ONCE] for start in range(0, len(items), AT_ONCE)]
