"""Whether the directly run networks answer as `transformers`' own do: python -m benchmarks.fast_and_plain QUESTIONS"""

import sys
from collections import defaultdict
from unittest import mock

import numpy as np
import torch

import deixis
from benchmarks.plain_siglip import PlainSiglip
from deixis.data.images import read_picture
from deixis.data.questions import read_questions
from deixis.hardware import best_device, fast_dtype
from deixis.perception.other_detrs import OtherDetr
from deixis.perception.scenes import SceneReader
from deixis.progress import track
from deixis.scoring.rules import example_score


def plain_reader(extractors):
    """`transformers`' own networks, in fp32."""
    reader = SceneReader(extractors, best_device())
    with mock.patch("torch.cpu.get_capabilities", dict):
        reader.detector.detr = OtherDetr(extractors.detector, reader.device)
        reader.backbone = PlainSiglip(extractors.backbone, reader.device)
    assert reader.detector.detr.dtype == torch.float32
    return reader


def answers_by(reader, model, examples):
    by_image = defaultdict(list)
    for example in examples:
        by_image[example.image].append(example)
    answers = {}
    for image, asked in track(by_image.items(), "Answering", len(by_image)):
        scene = reader(read_picture(image))
        answers |= {example.id: model.ask(scene, example.question).answer for example in asked}
    return [answers[example.id] for example in examples]


def main(questions):
    model, examples = deixis.load(), read_questions(questions).examples
    extractors = model.description.extractors
    plain = answers_by(plain_reader(extractors), model, examples)
    fast = answers_by(SceneReader(extractors, best_device()), model, examples)
    for name, answers in {"plain, fp32": plain, f"fast, {fast_dtype(best_device())}": fast}.items():
        score, same = np.mean(list(map(example_score, examples, answers))), np.mean(np.equal(answers, plain))
        print(f"{name}: scores {100 * score:.2f}; {same:.2%} of {len(answers):,} answers are the same", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
