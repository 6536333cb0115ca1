"""Scenes and results as JSON for the page."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image

from deixis.explain.choice_figure import DEPTH_COLOURS
from deixis.explain.pages import data_url
from deixis.types import Scene
from deixis.workflows.answerer import Answer
from deixis.workflows.chooser import Choice

PICTURE_SIDE = 1024


def scene_view(scene: Scene) -> dict[str, Any]:
    assert scene.picture
    depth = Image.fromarray(colormaps[DEPTH_COLOURS](scene.depth.astype(np.float32), bytes=True)[..., :3])
    columns = (
        scene.names,
        scene.labels,
        (scene.boxes * np.tile(scene.size, 2)).tolist(),
        scene.scores.tolist(),
        scene.z.tolist(),
    )
    return {
        "size": scene.size,
        "regions": [
            dict(zip(("name", "label", "box", "score", "z"), row, strict=True)) for row in zip(*columns, strict=True)
        ],
        "picture": data_url(scene.picture, PICTURE_SIDE),
        "depth": data_url(depth.resize((256, 256), Image.Resampling.BICUBIC), 256),
    }


def answer_view(answer: Answer) -> dict[str, Any]:
    trace = answer.trace
    assert trace
    rounds = [
        {"words": weights.tolist(), "messages": [message._asdict() for message in trace.strongest_messages(step)]}
        for step, weights in enumerate(trace.instructions)
    ]
    return answer.to_dict() | {"words": trace.parse.words, "attention": trace.attention.tolist(), "rounds": rounds}


def choice_view(choice: Choice) -> dict[str, Any]:
    assert choice.trace
    first = choice.trace.stages[0]
    return choice.to_dict() | {
        "words": first.words,
        "word_depths": None if first.word_depths is None else first.word_depths.tolist(),
    }
