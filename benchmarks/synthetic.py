"""Random scenes, trees and sentences. They need no pretrained network, so they also serve a bare GPU image."""

import zlib
from dataclasses import replace

import numpy as np

from deixis.data.example import Example
from deixis.scoring.answers import Targets
from deixis.tasks.batches import Batcher, Labels
from deixis.tasks.choice import ChoiceTask
from deixis.tasks.open import OpenTask
from deixis.types import COLOUR_BINS, Parse, Scene, Tagged

TAGS, RELATIONS = [f"T{number}" for number in range(49)], [f"r{number}" for number in range(45)]
WORDS = [f"w{number}" for number in range(500)]


def scene(random, regions, width, depth_side=16):
    corners = np.sort(random.uniform(0, 1, (regions, 2, 2)), 1).reshape(regions, 4).astype(np.float32)
    corners[0] = 0, 0, 1, 1
    return Scene(
        size=(640, 480),
        boxes=corners,
        labels=("", *(WORDS[number] for number in random.integers(8, size=regions - 1))),
        scores=np.array([0, *random.uniform(0.4, 1, regions - 1)], np.float32),
        features=random.standard_normal((regions, width), np.float32).astype(np.float16),
        colours=random.dirichlet(np.ones(COLOUR_BINS), regions).astype(np.float16),
        depth=random.random((depth_side, depth_side)).astype(np.float16),
        extractor="random",
    )


def parse(random, length):
    """A random forest: most are one tree, and early words gather many children."""
    order, heads = random.permutation(length).tolist(), [-1] * length
    for rank in range(1, length):
        heads[order[rank]] = order[int(rank * random.random() ** 2)] if random.random() > 0.05 else -1
    words, tags, relations = (
        tuple(names[n] for n in random.integers(len(names), size=length)) for names in (WORDS, TAGS, RELATIONS)
    )
    return Parse(words, tags, tuple(heads), relations)


def sentence(random, length, regions):
    words = tuple(WORDS[number] for number in random.integers(len(WORDS), size=length))
    return Tagged(words, words, tuple((random.integers(regions, size=length) * (random.random(length) < 0.2)).tolist()))


def batcher(device, word_width, sentence_width, look_width=0):
    def table(width):
        rows = np.random.default_rng(width).standard_normal((1021, width)).astype(np.float16)
        rows[0] = 0  # the empty word's, as its checksum is 0
        return lambda words: rows[[zlib.crc32(word.encode()) % len(rows) for word in words]]

    encode = table(sentence_width)
    plain = Batcher(device, table(word_width), lambda texts: list(map(encode, texts)), Labels(TAGS), Labels(RELATIONS))
    look_up = table(look_width)
    # Features of variance 1 are far longer than SigLIP's, so these looks are as much shorter.
    return replace(plain, looks=lambda words: look_up(words) / (4 * look_width)) if look_width else plain


def open_task(random, scenes, images, lengths, answers, batcher):
    names = [f"a{number}" for number in range(answers)]
    examples = [Example(row, "", "", "random", row, (names[random.integers(answers)],)) for row in range(len(images))]
    parses = [parse(random, length) for length in lengths]
    return OpenTask(
        examples, np.asarray(images), scenes.__getitem__, batcher, parses.__getitem__, names, Targets(names)
    )


def choice_task(random, scenes, images, lengths, batcher):
    """`lengths` has, for each question, its own and then its choices'."""
    texts = []
    for image, (query, *options) in zip(images, lengths, strict=True):
        regions = len(scenes[image].labels)
        texts.append((sentence(random, query, regions), [sentence(random, length, regions) for length in options]))
    examples = [Example(row, "", "", "random", row) for row in range(len(images))]
    labels = np.array([random.integers(len(options)) for _, options in texts])
    return ChoiceTask(examples, np.asarray(images), scenes.__getitem__, batcher, texts.__getitem__, labels)
