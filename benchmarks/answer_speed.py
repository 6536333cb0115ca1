"""Answering, beside BLIP with its real weights: python -m benchmarks.answer_speed

BLIP runs at the same precision, and encodes each picture once: as `transformers` has it, and as Deixis tunes it.
"""

import io
import itertools
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import torch
from PIL import Image
from skimage import data

import deixis
from benchmarks.measuring import Row, print_table, seconds
from benchmarks.stock_blip import StockBlip
from deixis.data.images import read_picture
from deixis.hardware import best_device, fast_dtype
from deixis.locations import cache_root
from deixis.peers.blip import Blip
from deixis.perception.settings import Network

BLIP = Network("Salesforce/blip-vqa-base", "787b3d35d57e49572baabd22884b3d5a05acf072")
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
PHOTOS, QUESTIONS_A_PHOTO, BLIP_BATCH = 32, 5, 4
BLIPS = {"BLIP": StockBlip, "tuned BLIP": Blip}


def photo(shift=0):
    Image.fromarray(data.coffee()[:, shift:]).resize((640, 480)).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    return jpeg.getvalue()


def faster(title, ours, theirs, name):
    return Row(title, f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.0f} ms, {name}", f"{theirs / ours:.1f} times as fast")


def conversation(ask):
    questions = iter(QUESTIONS[1:])
    return seconds(lambda: ask(next(questions)), repeats=len(QUESTIONS) - 1, warm_up=0)


def follow_ups(model):
    """Deixis reads text and reasons in fp32."""
    model.ask(scene := model.perceive(photo()), QUESTIONS[0])
    ours = conversation(lambda question: model.ask(scene, question))
    for name, load in BLIPS.items():
        blip = load(BLIP, torch.float32)
        blip.answer(seen := blip.perceive(read_picture(photo())), QUESTIONS[:1])
        theirs = conversation(lambda question, blip=blip, seen=seen: blip.answer(seen, [question]))
        yield faster("A follow-up", ours, theirs, f"{name} in fp32")


@contextmanager
def new_folders():
    """Gives a function that times `predict` on photos that are not in the cache."""
    shifts, networks = itertools.count(), cache_root() / "networks"
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, DEIXIS_CACHE=scratch):
        Path(scratch, "networks").symlink_to(networks)

        def time_a_photo(model, photos=PHOTOS):
            folder, asked = Path(tempfile.mkdtemp(dir=scratch)), QUESTIONS[:QUESTIONS_A_PHOTO]
            for shift in itertools.islice(shifts, photos):
                (folder / f"{shift}.jpg").write_bytes(photo(shift))
            return seconds(lambda: deixis.predict(folder, folder / "out.csv", model, questions=asked), 1, 0) / photos

        yield time_a_photo


@contextmanager
def busy_neighbour():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def new_photos(model):
    jpeg, asked = photo(), QUESTIONS[:QUESTIONS_A_PHOTO]
    first = seconds(lambda: model.ask(model.perceive(jpeg), QUESTIONS[0]), repeats=9)
    with new_folders() as time_a_photo:
        time_a_photo(model, photos=4)
        alone = time_a_photo(model)
        with busy_neighbour():
            shared = time_a_photo(model)
    title = f"A folder, {QUESTIONS_A_PHOTO} questions a photo"
    for name, load in BLIPS.items():
        blip = load(BLIP, fast_dtype(best_device()))

        def one_batch(blip=blip):
            pictures = [read_picture(jpeg) for _ in range(BLIP_BATCH)]
            if isinstance(blip, StockBlip):
                return blip.answer(blip.perceive(*pictures), asked)
            return blip.write([each for picture in pictures for each in blip.read(blip.perceive(picture), asked)])

        theirs = seconds(lambda blip=blip: blip.answer(blip.perceive(read_picture(jpeg)), QUESTIONS[:1]))
        yield faster("The first answer about a 640x480 JPEG", first, theirs, name)
        yield faster(title, alone, seconds(one_batch, repeats=2) / BLIP_BATCH, name)
    ratio = f"{shared / alone:.1f} times as long"
    yield Row("That folder, beside a busy process", f"{shared * 1e3:.0f} ms", f"{alone * 1e3:.0f} ms, alone", ratio)


def rows():
    model = deixis.load()
    yield from follow_ups(model)
    yield from new_photos(model)


if __name__ == "__main__":
    print_table(rows())
