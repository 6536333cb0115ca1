"""People's questions put to similar photos and answered by several teachers, so that one model learns their mean."""

import numpy as np
import torch
from torch.nn import functional

from deixis.cache.scenes import SceneCache
from deixis.data.example import Example
from deixis.processes import map_batches
from deixis.workflows.preparing import open_task
from recipes.coco import scenes_of

NEIGHBOURS = 12
FULL_MARKS = 3  # of ten answers, by the VQA rule
NO_VOTE = "(no vote)"


def moved_questions(rows, photos, random, copies):
    looks = functional.normalize(torch.tensor(np.array([scene.features[0] for scene in scenes_of(photos)])).float())
    nearest = (looks @ looks.T).topk(NEIGHBOURS + 1).indices[:, 1:].tolist()
    similar = {photo.image: [photos[n].image for n in others] for photo, others in zip(photos, nearest, strict=True)}
    pairs = [
        (image, row["question"])
        for row in rows
        if row["image"] in similar
        for image in random.sample(similar[row["image"]], copies)
    ]
    return [Example(number, *pair) for number, pair in enumerate(pairs)]


def probabilities(teacher, scenes):
    task, network = open_task(scenes, teacher.description, teacher.words), teacher.networks["answer"]
    return np.stack(
        map_batches(
            lambda batch: list(network(task.inputs(batch)).logits.sigmoid().cpu().numpy()), task.images, "Teaching"
        )
    )


def votes(chances, answers, random):
    """Ten answers whose soft target is, on average, `chances`: evenly spaced draws, and abstentions."""
    marks = (random.random() + np.arange(FULL_MARKS)) / FULL_MARKS
    drawn = np.searchsorted(np.cumsum(chances) / max(chances.sum(), 1), marks)
    cast = [answers[number] for number in drawn if number < len(answers)]
    return cast + [NO_VOTE] * (10 - len(cast))


def taught_questions(teachers, rows, photos, random, copies):
    """The teachers share one list of answers."""
    examples, description = moved_questions(rows, photos, random, copies), teachers[0].description
    scenes = SceneCache(examples, description.extractors).everything()
    mean = sum(probabilities(teacher, scenes) for teacher in teachers) / len(teachers)
    for example, chances in zip(examples, mean, strict=True):
        panel = votes(chances, description.answers, random)
        yield {"image": example.image, "question": example.question, "answers": panel}
