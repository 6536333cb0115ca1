"""Scenes and results as JSON for the page."""

from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from deixis.explain.pages import data_url
from deixis.explain.photo import depth_picture
from deixis.explain.reason import Reason, plain_names, reasons_for
from deixis.types import Scene

if TYPE_CHECKING:
    from deixis.workflows.answerer import Answer
    from deixis.workflows.chooser import Choice

PICTURE_SIDE, DEPTH_SIDE = 1280, 256


def scene_view(scene: Scene) -> dict[str, Any]:
    assert scene.picture
    columns = {
        "name": scene.names,
        "plain_name": plain_names(scene),
        "label": scene.labels,
        "box": (scene.boxes * np.tile(scene.size, 2)).tolist(),
        "score": scene.scores.tolist(),
        "z": scene.z.tolist(),
    }
    depth = depth_picture(scene).resize((DEPTH_SIDE, DEPTH_SIDE), Image.Resampling.BICUBIC)
    return {
        "size": scene.size,
        "regions": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "picture": data_url(scene.picture, PICTURE_SIDE),
        "depth": data_url(depth, DEPTH_SIDE),
    }


def answer_view(answer: "Answer") -> dict[str, Any]:
    trace = answer.trace
    assert trace
    rounds = [
        {"words": weights.tolist(), "messages": [message._asdict() for message in trace.strongest_messages(step)]}
        for step, weights in enumerate(trace.instructions)
    ]
    return answer.to_dict() | {
        "words": trace.parse.words,
        "attention": trace.attention.tolist(),
        "rounds": rounds,
    }


def choice_view(choice: "Choice") -> dict[str, Any]:
    assert choice.trace
    first = choice.trace.stages[0]
    return choice.to_dict() | {
        "words": first.words,
        "word_depths": None if first.word_depths is None else first.word_depths.tolist(),
    }


def reasons_view(result: "Answer | Choice") -> dict[str, Any]:
    assert result.trace
    return {"reasons": [_reason_view(reason) for reason in reasons_for(result.trace)]}


def _reason_view(reason: Reason) -> dict[str, Any]:
    return {
        "subtask": reason.subtask,
        "headline": reason.headline,
        "sentence": reason.sentence,
        "regions": [{"region": region.position, "weight": region.weight} for region in reason.regions],
        "words": [{"word": word.name, "weight": word.weight} for word in reason.words],
        "options": [
            {"text": text, "confidence": confidence, "chosen": index == reason.chosen}
            for index, (text, confidence) in enumerate(reason.options)
        ],
    }
