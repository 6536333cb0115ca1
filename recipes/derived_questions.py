"""Longer questions, in the manner of GQA, whose answers follow from shorter ones. Most are model-labelled."""

import re
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from deixis.models.additions.grounding import LOOK_GAIN
from deixis.perception.looks import common_looks
from recipes import place_questions
from recipes.coco import Photo, row
from recipes.english import UNCOUNTED, plural, spell, with_article
from recipes.model_labelled import FULL_MARKS
from recipes.teacher_questions import NAMED, singular, stated_words
from recipes.teacher_words import KIND_OF, KINDS, word_set

VALUES = {
    "color": word_set("white black brown blue red green gray yellow orange pink purple silver tan"),
    "material": word_set("wood metal plastic glass concrete brick leather stone cloth steel"),
}
ASKED = {
    "color": re.compile(r"(?:what|which) colou?r (?:is|are|does) the (?:\w+'s )?(\w+(?: \w+)??)(?: have)? ?\?"),
    "material": re.compile(r"what (?:is|are) the (\w+(?: \w+)?) made of ?\?|which material makes up the (\w+)\?"),
}
HOLDS = [
    "(Is there|Do you see) {a} (||in {picture}|there) that is {said}?",
    "(Are there|Do you see) (|any) {many} (||in {picture}) that are {said}?",
    "(Is (the|that) {one}|Does (the|that) {one} (look|appear to be)) {said}?",
]
COMPARED = {
    True: [
        "(Do|Do both) the {one} and the {other} have the same {what}?",
        "Are (|both) the {one} and the {other} the same {what}?",
        "Does the {one} have the same {what} as the {other}?",
    ],
    False: [
        "Do the {one} and the {other} have (|a) different {what}?",
        "Does the {one} have a different {what} than the {other}?",
        "Is the {what} of the {one} different (than|from) (|the {what} of) the {other}?",
    ],
}
NAMING = [
    "(What|Which) (kind|type) of {kind} {clause}?",
    "(What|Which) {named} {clause}?",
    "(What|How) is the {named} that {clause} called?",
    "(What is|What's) the (|name of the) {named} that {clause}?",
]
NAMING_ALONE = ["(What|Which) (kind|type) of {kind} is (it|this)?", "(What is|What's|How is) the {named} called?"]
NEAR = "(near|next to|in front of|behind|on|above|below|beside|by|to the left of|to the right of|on top of|under)"
PEOPLE = word_set("man woman boy girl child men women")
PLAIN_KINDS = ("animal", "vehicle", "furniture", "appliance", "device", "clothing", "food", "fruit", "vegetable")
PLAIN_LOOK, CLEAR_LEAD = 3.0, 1.0  # a tile shows a thing at this look, and more than another tile does by this lead


def answer_of(each):
    """A person's answer, or the teacher's where most of its votes agree."""
    if "answer" in each:
        return each["answer"]
    answer, votes = Counter(each["answers"][:FULL_MARKS]).most_common(1)[0]
    return answer if votes > 1 else ""


def attributes(rows):
    """By image, and "color" or "material": each thing's."""
    known = defaultdict(dict)
    for each in rows:
        for what, pattern in ASKED.items():
            if (match := pattern.fullmatch(each["question"].lower())) and answer_of(each) in VALUES[what]:
                thing = match[match.lastindex]
                known[each["image"], what][thing if thing in UNCOUNTED else singular(thing)] = answer_of(each)
    return known


def about_attributes(rows, random):
    known = attributes(rows)
    usual = defaultdict(list)  # wrong values are drawn from these, so that a wording alone says little
    for (_, what), values in known.items():
        for thing, value in values.items():
            usual[thing, what].append(value)
    for (image, what), values in known.items():
        photo = Photo(image, [], [])
        for thing, value in values.items():
            wrong = random.choice(
                [other for other in usual[thing, what] if other != value] or sorted(VALUES[what] - {value})
            )
            for claimed in (value, wrong):
                yield row(photo, *_claim(thing, what, claimed, claimed == value, random))
            if (kind := KIND_OF.get(thing)) in PLAIN_KINDS:
                clause = f"is {value}" if what == "color" else f"is made of {value}"
                yield row(photo, spell(NAMING, random, kind=kind, named=NAMED.get(kind, kind), clause=clause), thing)
        for one, other in combinations(values, 2):
            is_same = values[one] == values[other]
            for asks_same in (True, False) if is_same else (random.random() < 0.5,) * (random.random() < 0.5):
                yield row(
                    photo, spell(COMPARED[asks_same], random, one=one, other=other, what=what), asks_same == is_same
                )


def _claim(thing, what, value, holds, random):
    fields = {"one": thing, "a": with_article(thing), "many": plural(thing)}
    if what == "color" and random.random() < 0.25:
        return spell(["(Are there|Do you see) (|any) {value} {many} {here}?"], random, **fields, value=value), holds
    is_negated = random.random() < 0.3
    said = "not " * is_negated + (value if what == "color" else f"made (of|out of) {value}")
    return spell(HOLDS, random, **fields, said=said), holds != is_negated


def about_kinds(photo, answers, random):
    """Where a photo is said to show just one thing of a kind, any question that asks for that kind has it as answer."""
    stated = stated_words([*photo.captions, *photo.labels, *answers])
    nouns = sorted(stated & KIND_OF.keys())
    for kind in PLAIN_KINDS:
        if len(found := [noun for noun in nouns if noun in KINDS[kind]]) == 1:
            others = [noun for noun in nouns if KIND_OF[noun] not in (kind, "clothing")]
            fields = {"kind": kind, "named": NAMED.get(kind, kind)}
            if others and random.random() < 0.8:
                yield row(
                    photo, spell(NAMING, random, **fields, clause=f"is {NEAR} the {random.choice(others)}"), *found
                )
            else:
                yield row(photo, spell(NAMING_ALONE, random, **fields), *found)
    things = [noun for noun in nouns if KIND_OF[noun] != "person"]
    if len(people := stated_words(photo.captions) & PEOPLE) == 1 and things:
        thing = random.choice(things)
        doing = {"clothing": "wearing", "belonging": f"(holding|using|{NEAR})"}.get(KIND_OF[thing], NEAR)
        yield row(photo, spell([f"Who is {doing} the {thing}?"], random), *people)


def located_by_look(photo, scene, answers):
    """The photo with a box for each stated thing that the detector has no name for: the tile most like it."""
    nouns = sorted(
        noun for noun in stated_words([*photo.captions, *answers]) & KIND_OF.keys() if noun in common_looks()
    )
    nouns = [noun for noun in nouns if noun not in scene.labels and KIND_OF[noun] != "person"]
    objects = [entry for entry in photo.objects if entry["label"] not in nouns]
    looks = LOOK_GAIN * common_looks()(nouns).astype(np.float32) @ scene.features[-9:].astype(np.float32).T
    for noun, tiles in zip(nouns, looks, strict=True):
        second, first = np.sort(tiles.reshape(3, 3).max(0))[-2:]
        if first > PLAIN_LOOK and first - second > CLEAR_LEAD:
            objects.append({"label": noun, "box": scene.boxes[-9:][tiles.argmax()].tolist()})
    return Photo(photo.image, objects, photo.captions) if len(objects) > len(photo.objects) else None


def derived_questions(rows, photos, scenes, random):
    answers = defaultdict(list)
    for each in rows:
        answers[each["image"]].append(answer_of(each))
    yield from about_attributes(rows, random)
    for photo, scene in zip(photos, scenes, strict=True):
        yield from about_kinds(photo, answers[photo.image], random)
        if located := located_by_look(photo, scene, answers[photo.image]):
            yield from place_questions.sides(located, random)
            yield from place_questions.relations(located, random, 2)
