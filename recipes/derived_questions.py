"""Longer questions, in the manner of GQA, whose answers follow from shorter ones. Most are model-labelled."""

import numpy as np

from deixis.models.additions.grounding import LOOK_GAIN
from deixis.perception.looks import common_looks
from recipes import place_questions
from recipes.attribute_questions import AttributeQuestions
from recipes.coco import Photo, row
from recipes.english import spell
from recipes.facts import GROUPS
from recipes.referring import NAMED_KINDS, NAMING
from recipes.relation_questions import relation_questions
from recipes.statements import standard, statements_by_image
from recipes.teacher_questions import stated_words
from recipes.teacher_words import KIND_OF, word_set

NAMING_ALONE = [
    "(What|Which) (kind|type) of {kind} is (it|this|that|pictured|shown|in {picture})?",
    "(What is|What's|How is) (the|this) {named} (|in {picture}) called?",
    "(What|Which) {named} is (it|this|that)?",
    "What is the name of (the|this) {named} (|in {picture})?",
]
NEAR = "(near|next to|in front of|behind|on|above|below|beside|by|to the left of|to the right of|on top of|under)"
PEOPLE = word_set("man woman boy girl child men women")
SAME_KIND = {
    True: ["Are (|all) (the|these) animals (|of) the same (type|species|kind)?"],
    False: ["Are (the|these) animals of different (types|species|kinds)?"],
}
PLAIN_LOOK, CLEAR_LEAD = 3.0, 1.0  # a tile shows a thing at this look, and more than another tile does by this lead


def about_kinds(photo, words, random):
    """Where a photo is said to show just one thing of a kind, any question that asks for that kind has it as answer."""
    nouns = sorted(words & KIND_OF.keys())
    for kind, (named, members) in NAMED_KINDS.items():
        if len(found := {standard(noun) for noun in words & members}) == 1 and random.random() < 0.6:
            others = [noun for noun in nouns if noun not in members and KIND_OF[noun] != "clothing"]
            is_placed = others and random.random() < 0.75
            clause = f"is {NEAR} the {random.choice(others)}" if is_placed else ""
            question = spell(NAMING if is_placed else NAMING_ALONE, random, kind=kind, named=named, clause=clause)
            yield row(photo, question, *found)
    things = [noun for noun in nouns if KIND_OF[noun] != "person"]
    if len(people := stated_words(photo.captions) & PEOPLE) == 1 and things:
        thing = random.choice(things)
        doing = {"clothing": "wearing", "belonging": f"(holding|using|{NEAR})"}.get(KIND_OF[thing], NEAR)
        yield row(photo, spell([f"Who is {doing} the {thing}?"], random), *people)


def about_animals(photo, random):
    animals = [entry["label"] for entry in photo.objects if entry["label"] in GROUPS["animal"]]
    is_same = len(set(animals)) == 1
    for asks_same in SAME_KIND if len(animals) > 1 and (not is_same or random.random() < 0.25) else ():
        yield row(photo, spell(SAME_KIND[asks_same], random), asks_same == is_same)


def located_by_look(photo, scene, words):
    """The photo with a box for each stated thing that the detector has no name for: the tile most like it."""
    nouns = sorted(noun for noun in words & KIND_OF.keys() if noun in common_looks())
    nouns = [noun for noun in nouns if noun not in scene.labels and KIND_OF[noun] != "person"]
    objects = [entry for entry in photo.objects if entry["label"] not in nouns]
    looks = LOOK_GAIN * common_looks()(nouns).astype(np.float32) @ scene.features[-9:].astype(np.float32).T
    for noun, tiles in zip(nouns, looks, strict=True):
        second, first = np.sort(tiles.reshape(3, 3).max(0))[-2:]
        if first > PLAIN_LOOK and first - second > CLEAR_LEAD:
            objects.append({"label": noun, "box": scene.boxes[-9:][tiles.argmax()].tolist()})
    return Photo(photo.image, objects, photo.captions) if len(objects) > len(photo.objects) else None


def derived_questions(rows, photos, scenes, random):
    """`rows` are the answered questions about `photos`."""
    stated = statements_by_image(rows, photos)
    yield from AttributeQuestions(stated, random)
    yield from relation_questions(stated, random)
    for photo, scene in zip(photos, scenes, strict=True):
        yield from about_kinds(photo, words := stated[photo.image].words, random)
        yield from about_animals(photo, random)
        if located := located_by_look(photo, scene, words):
            yield from place_questions.sides(located, random)
            yield from place_questions.relations(located, random, 2)
