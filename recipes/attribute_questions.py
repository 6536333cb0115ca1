"""Questions about the colours, materials and other attributes that are stated of a photo's things."""

from collections import defaultdict
from itertools import combinations

from recipes.coco import Photo, row
from recipes.english import plural, spell, with_article
from recipes.referring import agreeing, is_person, kind_of, named_by, referring_to
from recipes.statements import VALUES, is_plural
from recipes.teacher_questions import singular

ASKING = {
    "color": [
        "(What|Which|Of what|Of which) color {is} {the}",
        "(What|Which) color ({does} {the} have|do you think {the} {is})",
        "(What is|What's) the color of {the}",
    ],
    "material": [
        "What (|material|kind of material|type of material) {is} {the} made of",
        "(What|Which material|What material|What kind of material) (makes up|is used to make|was used to make) {the}",
        "(What|Which) material {is} {the}",
    ],
    "size": ["How (big|large) {is} {the}", "(What|Which) size {is} {the}", "What is the size of {the}"],
    "height": ["How tall {is} {the}", "What is the height of {the}"],
    "length": ["How long {is} {the}", "What is the length of {the}"],
    "shape": ["(What|Which) shape ({is} {the}|{does} {the} have)", "What is the shape of {the}"],
    "cleanliness": ["How clean {is} {the}"],
    "age": ["How old {is} {the}"],
    "pattern": ["(What|Which) pattern {does} {the} have", "What is the pattern of {the}"],
    "activity": ["What {is} {the} doing", "What do you think {the} {is} doing"],
}
IS_IT = ["{is} {the} {said}?", "{is} {the} {said}?", "{does} {the} (look|seem to be|appear to be|appear) {said}?"]
IS_THERE = [
    "(Is there|Do you see) {a} (||in {picture}|there) that is {said}?",
    "(Are there|Do you see) (|any) {many} (||in {picture}) that are {said}?",
]
IS_THERE_PLAINLY = [
    "(Are there|Do you see) (|any) {value} {many} {here}?",
    "(Is there|Do you see|Is this|Is that) (a|a|any) {value} {one} {here}?",
    "Are there (|either) (|any) ({value} {many} or {absent}|{absent} or {value} {many}) {here}?",
]
COMPARED = {
    True: [
        "(Do|Do both) the {one} and the {other} have the same {what}?",
        "Are (|both) the {one} and the {other} (|of) the same {what}?",
        "Does the {one} have the same {what} as the {other}?",
        "Is the {what} of the {one} the same as (|the {what} of|that of) the {other}?",
    ],
    False: [
        "Do the {one} and the {other} have (|a) different {what}?",
        "Does the {one} have a different {what} than the {other}?",
        "Is the {what} of the {one} different (than|from) (|the {what} of) the {other}?",
    ],
}
IN_COMMON = [
    "What do (|both) the {one} and the {other} have in common?",
    "What is common to the {one} and the {other}?",
]
RARE_THINGS = ["bears", "trains", "helmets", "mirrors", "kites", "lamps", "rugs", "boats", "pillows", "flags", "ovens"]
FEWEST_USES = 3  # of a value for a thing, before its other values serve as the wrong ones


def said(axis, value):
    return f"made (of|of|out of) {value}" if axis == "material" else value


class AttributeQuestions:
    def __init__(self, by_image, random):
        self.by_image, self.random, self.usual = by_image, random, defaultdict(list)
        for stated in by_image.values():
            for (thing, axis), value in stated.attributes.items():
                self.usual[singular(thing), axis].append(value)
                self.usual[axis].append(value)

    def __iter__(self):
        for image, stated in self.by_image.items():
            for question, answer in (*self._of_each(stated), *self._of_pairs(stated)):
                if question:
                    yield row(Photo(image, [], []), question, answer)

    def wrong(self, thing, axis, value):
        """Drawn as the right ones are, so that a wording alone says little."""
        own = [other for other in self.usual[singular(thing), axis] if other != value]
        pool = own if len(own) >= FEWEST_USES else [other for other in self.usual[axis] if other != value]
        return self.random.choice(pool or sorted(VALUES[axis] - {value}))

    def _of_each(self, stated):
        random = self.random
        for (thing, axis), value in stated.attributes.items():
            wrong = self.wrong(thing, axis, value)
            fields = agreeing(thing) | {"the": referring_to(thing, stated, random, hiding=(axis,))}
            asked, (first, second) = ASKING.get(axis), random.sample([value, wrong], 2)
            if asked and random.random() < 0.7:
                yield spell([f"{each}?" for each in asked], random, **fields), value
            if random.random() < 0.4:
                is_appended = asked and random.random() < 0.4
                wordings = [f"{each}, {first} or {second}?" for each in asked] if is_appended else IS_IT
                yield spell(wordings, random, **fields, said=f"{said(axis, first)} or {second}"), value
            if random.random() < 0.7:
                yield from (self._claim(stated, thing, axis, claimed, fields) for claimed in (value, wrong))
            if random.random() < 0.7:
                yield self._naming(thing, axis, value, wrong), thing

    def _claim(self, stated, thing, axis, value, fields):
        random, holds, one = self.random, stated.attributes[thing, axis] == value, singular(thing)
        fields = fields | {"one": one, "a": with_article(one), "many": thing if is_plural(thing) else plural(thing)}
        others = [(other, told) for (name, other), told in stated.attributes.items() if name == thing and other != axis]
        if others and random.random() < 0.3:
            both = random.sample([said(axis, value), said(*random.choice(others))], 2)
            return spell(IS_IT, random, **fields | {"the": f"the {thing}"}, said=" and ".join(both)), holds
        if axis != "activity" and random.random() < 0.25:
            absent = random.choice([name for name in RARE_THINGS if singular(name) not in stated.words])
            return spell(IS_THERE_PLAINLY, random, **fields, value=value, absent=absent), holds
        if random.random() < 0.55:
            return spell(IS_IT, random, **fields, said=said(axis, value)), holds
        is_negated = random.random() < 0.5
        return spell(IS_THERE, random, **fields, said="not " * is_negated + said(axis, value)), holds != is_negated

    def _naming(self, thing, axis, value, wrong):
        random = self.random
        if axis != "activity" and (kind := kind_of(thing, random)) and random.random() < 0.4:
            wordings = [
                "What is the {value} {named} (|called|in {picture})?",
                "What is the name of the {value} {named}?",
            ]
            return spell(wordings, random, **kind, value=value)
        is_negated = not is_person(thing) and random.random() < 0.3
        return named_by(thing, f"is not {said(axis, wrong)}" if is_negated else f"is {said(axis, value)}", random)

    def _of_pairs(self, stated):
        random = self.random
        for ((one, axis), value), ((other, other_axis), other_value) in combinations(stated.attributes.items(), 2):
            if axis != other_axis or axis not in ("color", "material") or singular(one) in other or other in one:
                continue
            fields, is_same = {"one": one, "other": other, "what": axis}, value == other_value
            if is_same or random.random() < 0.25:  # which makes the two cases about as common
                asks_same = random.random() < 0.6
                yield spell(COMPARED[asks_same], random, **fields), asks_same == is_same
            if is_same:
                shared = "(has|is) the same color" if axis == "color" else "is made of (the|the|) same material"
                yield named_by(one, f"{shared} as the {other}", random), one
                if random.random() < 0.4:
                    yield spell(IN_COMMON, random, **fields), axis
            elif random.random() < 0.2:
                is_negated, (first, second) = random.random() < 0.4, random.sample([one, other], 2)
                named = (kind_of(one, random) or {"named": ""})["named"]
                asked = (
                    f"(What|Which) {named} is {'not ' * is_negated}{said(axis, value)}, the {first} or the {second}?"
                )
                yield spell([asked], random), other if is_negated else one
