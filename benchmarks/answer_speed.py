"""Answering and extraction against what a user would pick today: python -m benchmarks.answer_speed"""

import io
import itertools
import os
import tempfile
from pathlib import Path
from unittest import mock

import torch
import transformers
from PIL import Image
from skimage import data

import deixis
from benchmarks.measuring import Row, print_table, seconds
from deixis.hardware import best_device
from deixis.perception.settings import Extractors

# A conversation: some questions bring a word that the model has not met yet, which costs a pass of MiniLM.
QUESTIONS = [
    "What is in the cup?",
    "What color is the cup?",
    "Is there a spoon?",
    "How many cups are there?",
    "Is the spoon in the cup?",
    "What is the table made of?",
    "Is this coffee?",
    "What color is the table?",
    "How many spoons are on the saucer?",
    "Is there a cup on the table?",
    "Is the coffee hot?",
]
PHOTOS = 24


def photo(shift=0):
    Image.fromarray(data.coffee()[:, shift:]).resize((640, 480)).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    return jpeg.getvalue()


@torch.inference_mode()
def rivals():
    """Seconds for one answer, in fp32 as they load by default. Random weights cost the same as trained ones."""
    device = best_device()
    tokens = torch.randint(1000, 2000, (1, 9), device=device)
    vilt = transformers.ViltForQuestionAnswering(transformers.ViltConfig(num_labels=3129)).eval().to(device)
    blip = transformers.BlipForQuestionAnswering(transformers.BlipConfig()).eval().to(device)
    wide, square = torch.randn(1, 3, 384, 512, device=device), torch.randn(1, 3, 384, 384, device=device)
    return {
        "ViLT": seconds(lambda: vilt(input_ids=tokens, pixel_values=wide)),
        "BLIP": seconds(
            lambda: blip.generate(input_ids=tokens, pixel_values=square, min_new_tokens=3, max_new_tokens=3), 3
        ),
    }


def answering():
    model, jpeg = deixis.load(), photo()
    model.ask(scene := model.perceive(jpeg), QUESTIONS[0])
    times = rivals()
    first = seconds(lambda: model.ask(model.perceive(jpeg), QUESTIONS[0]), repeats=9)
    yield Row(
        "First answer about a 640x480 JPEG",
        f"{first * 1e3:.0f} ms",
        f"{times['ViLT'] * 1e3:.0f} ms, ViLT",
        f"{first / times['ViLT']:.2f} of its time",
    )
    for title in ("Follow-up, most with a new word", "Follow-up, all words met before"):
        questions = iter(QUESTIONS[1:])
        follow_up = seconds(lambda: model.ask(scene, next(questions)), repeats=len(QUESTIONS) - 1, warm_up=0)  # noqa: B023
        for name, time in times.items():
            yield Row(
                title,
                f"{follow_up * 1e3:.1f} ms",
                f"{time * 1e3:.0f} ms, {name}",
                f"1/{time / follow_up:.0f} of its time",
            )


def extraction():
    device, settings = best_device(), Extractors()
    stock = [
        (transformers.AutoImageProcessor.from_pretrained(name), loader.from_pretrained(name).eval().to(device))
        for name, loader in (
            (settings.detector.name, transformers.AutoModelForObjectDetection),
            (settings.backbone.name, transformers.AutoModel),
        )
    ]
    jpeg, shifts = photo(), itertools.count()

    @torch.inference_mode()
    def by_default():
        image = Image.open(io.BytesIO(jpeg)).convert("RGB")
        return [network(**processor(images=image, return_tensors="pt").to(device)) for processor, network in stock]

    def table(folder):
        names = [f"{next(shifts)}.jpg" for _ in range(PHOTOS)]
        for name in names:
            (folder / name).write_bytes(photo(int(Path(name).stem)))
        (path := folder / f"{names[0]}.csv").write_text(
            "image,question\n" + "".join(f"{name},What is it?\n" for name in names)
        )
        return path

    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, DEIXIS_CACHE=folder):
        tables = iter([table(Path(folder)) for _ in range(2)])
        ours = seconds(lambda: deixis.extract(next(tables)), repeats=1) / PHOTOS
    theirs = seconds(by_default, repeats=3)
    yield Row(
        "`extract`, a photo",
        f"{ours * 1e3:.0f} ms",
        f"{theirs * 1e3:.0f} ms, DETR and DINOv2 by default",
        f"{theirs / ours:.1f}x",
    )


def rows():
    yield from answering()
    yield from extraction()


if __name__ == "__main__":
    print_table(rows())
