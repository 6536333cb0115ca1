"""Captions as rationales, for multiple-choice rows."""

import re
from collections import defaultdict

import numpy as np

from deixis.perception.loaded import lexicon
from deixis.perception.settings import MINILM
from recipes.choice_questions import opening
from recipes.teacher_questions import words_of
from recipes.teacher_words import FREE

RELATED = 0.55  # a caption bears on an answer where one of its words has this cosine with it
PRONOUNS = {"man|boy|guy": "he is", "woman|girl|lady": "she is", "people|men|women|children|players": "they are"}


def with_captions(rows, photos, random):
    """One of the photo's own captions, among those of other photos, with the same answer if possible."""
    photos = [photo for photo in photos if photo.captions]
    rows, captions, alike = list(rows), {photo.image: photo.captions for photo in photos}, defaultdict(list)
    yield from (row for row in rows if row["image"] not in captions)
    rows = [row for row in rows if row["image"] in captions]
    for row in rows:
        alike[_answer(row)].append(row["image"])
    for row in rows:
        drawn = [*random.choices(alike[_answer(row)], k=2), *(photo.image for photo in random.sample(photos, 4))]
        images = random.sample([row["image"], *[i for i in dict.fromkeys(drawn) if i != row["image"]][:3]], 4)
        rationales = [random.choice(captions[image]) for image in images]
        yield row | {"rationales": rationales, "rationale_label": images.index(row["image"])}


def with_reasons(rows, photos, random):
    """Only rows with a caption that bears on the answer. The wrong ones bear on like questions, or share a word."""
    captions, words, reasoned = {photo.image: photo.captions for photo in photos}, lexicon(MINILM), []
    words.keep(word for texts in captions.values() for text in texts for word in words_of(text))
    for row in rows:
        if reason := _bearing_on(_answer(row), captions.get(row["image"], ()), words):
            reasoned.append((row, reason))
    by_opening, by_word = defaultdict(list), defaultdict(list)
    for row, reason in reasoned:
        by_opening[opening(row["question"])].append((row, reason))
        for word in sorted(set(words_of(reason)) - FREE):
            by_word[word].append((row, reason))
    for row, reason in reasoned:
        shared = [by_word[word] for word in words_of(f"{row['question']} {_answer(row)}") if word in by_word]
        pools = [by_opening[opening(row["question"])]] * 6 + random.choices(shared or [reasoned], k=4)
        drawn = [random.choice(pool) for pool in [*random.sample(pools, len(pools)), *[reasoned] * 6]]
        wrong = [text for other, text in drawn if other["image"] != row["image"] and _answer(other) != _answer(row)]
        rationales = random.sample([reason, *[text for text in dict.fromkeys(wrong) if text != reason][:3]], 4)
        is_spoken = random.random() < 0.6
        reworded = [_as_people_say(text) if is_spoken else text for text in rationales]
        yield row | {"rationales": reworded, "rationale_label": rationales.index(reason)}


def _answer(row):
    return row["choices"][row["label"]]


def _bearing_on(answer, captions, words):
    def unit_vectors(text):
        vectors = words(words_of(text) or ["a"]).astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    cosines = [(unit_vectors(caption) @ unit_vectors(answer)[-1]).max() for caption in captions]
    return captions[np.argmax(cosines)] if cosines and max(cosines) > RELATED and not answer.isdigit() else None


def _as_people_say(caption):
    """ "A man riding a wave." -> "he is riding a wave"."""
    caption = caption.lower().strip(". \n")
    for nouns, pronoun in PRONOUNS.items():
        if doing := re.fullmatch(rf"(?:\w+ ){{0,3}}(?:{nouns}) (?:is |are )?(\w+ing .+)", caption):
            return f"{pronoun} {doing[1]}"
    return f"there is {caption}" if re.match(r"an? (?!.*\b(is|are)\b)", caption) else caption
