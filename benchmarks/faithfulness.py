"""Whether the regions given as evidence are those that decide: python -m benchmarks.faithfulness QUESTIONS [MODEL]"""

import sys
from dataclasses import replace

import numpy as np
import torch

import deixis
from deixis.cache.scenes import SceneCache
from deixis.data.questions import read_questions
from deixis.tasks.evidence import MOST_TRACED, traced_attention
from deixis.workflows.preparing import open_task

REMOVED = 3


def without(scene, regions):
    """Region 0 must stay first, so removing it blanks it."""
    features, colours = scene.features.copy(), scene.colours.copy()
    features[regions] = colours[regions] = 0
    kept = [region for region in range(len(scene.labels)) if region == 0 or region not in regions]
    columns = {"boxes": scene.boxes, "scores": scene.scores, "features": features, "colours": colours}
    return replace(
        scene, labels=tuple(scene.labels[r] for r in kept), **{name: rows[kept] for name, rows in columns.items()}
    )


@torch.no_grad()
def main(path, model=None):
    model, random = deixis.load(model), np.random.default_rng(0)
    task = open_task(
        SceneCache(read_questions(path).examples, model.description.extractors).everything(),
        model.description,
        model.words,
    )
    network, changes = model.networks["answer"], {"strongest": 0, "others, at random": 0}
    for batch in np.array_split(np.arange(len(task)), len(task) // MOST_TRACED + 1):
        scenes, parses = [task.scene(task.images[index]) for index in batch], [task.parse(index) for index in batch]
        output = network(task.batcher.open(scenes, np.arange(len(batch)), parses))
        ranks = [
            np.argsort(-weights[: len(scene.labels)])
            for weights, scene in zip(traced_attention(output), scenes, strict=True)
        ]
        picks = [rank[:REMOVED] for rank in ranks], [random.permutation(rank[REMOVED:])[:REMOVED] for rank in ranks]
        for name, removed in zip(changes, picks, strict=True):
            logits = network(
                task.batcher.open(list(map(without, scenes, removed)), np.arange(len(batch)), parses)
            ).logits
            changes[name] += int((logits.argmax(-1) != output.logits.argmax(-1)).sum())
    for name, count in changes.items():
        print(f"Removing the {REMOVED} {name}: {count / len(task):.1%} of {len(task):,} answers change")


if __name__ == "__main__":
    main(*sys.argv[1:])
