"""Short questions about CLEVR's training scenes, each put to several scenes that answer it differently.

The training file repeats each of its questions ten times with other attributes but the same count, yes or no. A network
learns those answers by heart sooner than it learns to count. A drill's answer cannot be told from its wording.
S scenes, O objects.
"""

from typing import NamedTuple

import numpy as np

KINDS = {
    "size": ["small", "large"],
    "color": ["gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"],
    "material": ["rubber", "metal"],
    "shape": ["cube", "sphere", "cylinder"],
}
SYNONYMS = {
    "small": ["tiny"],
    "large": ["big"],
    "rubber": ["matte"],
    "metal": ["metallic", "shiny"],
    "cube": ["block"],
    "sphere": ["ball"],
    "thing": ["object"],
}
RELATIONS = {"right of": ("right", 1), "left of": ("right", -1), "behind": ("behind", 1), "in front of": ("behind", -1)}
MOST_OBJECTS, SCENES_TRIED, SCENES_KEPT = 10, 96, 6


class Phrase(NamedTuple):
    text: str
    objects: np.ndarray  # S O: those that it means
    makes_sense: np.ndarray  # S: false where a "the" in it fits no object, or several


class Drills:
    """Each method that is named in `KINDS_OF_DRILL` gives a question, its answers and where it makes sense."""

    def __init__(self, scenes, random):
        self.random, self.images = random, np.array([scene["image"] for scene in scenes])
        padded = [scene["objects"] + [{}] * (MOST_OBJECTS - len(scene["objects"])) for scene in scenes]
        self.all = {kind: np.array([[o.get(kind, "") for o in row] for row in padded]) for kind in KINDS}
        self.all |= {
            axis: np.array([[o.get(axis, 0.0) for o in row] for row in padded]) for axis in ("right", "behind")
        }
        self.scenes = self.all

    def rows(self):
        """One new question, on scenes whose answers are as even as they allow."""
        tried = self.random.integers(len(self.images), size=SCENES_TRIED)
        self.scenes = {name: values[tried] for name, values in self.all.items()}
        kind = self.pick(KINDS_OF_DRILL)
        question, answers, makes_sense = getattr(self, kind)()
        pools = [tried[makes_sense & (answers == answer)] for answer in np.unique(answers[makes_sense])]
        if len(pools) < 2:
            return
        each = min(max(SCENES_KEPT // len(pools), 1), *map(len, pools))
        for answer, pool in zip(np.unique(answers[makes_sense]), pools, strict=True):
            for image in self.images[pool[:each]]:
                yield {"image": str(image), "question": question, "answer": str(answer), "question_type": kind}

    def pick(self, options):
        return list(options)[self.random.integers(len(options))]

    def things(self, ending="", besides=None):
        """Such as "big red balls". It does not mention the kind `besides`."""
        kinds = self.random.permutation([kind for kind in KINDS if kind != besides])[: self.pick([1, 1, 2, 2, 3])]
        chosen = {kind: self.pick(KINDS[kind]) for kind in KINDS if kind in kinds}
        objects = np.all([self.scenes[kind] == value for kind, value in chosen.items()], 0)
        words = (chosen | {"shape": chosen.get("shape", "thing")}).values()
        text = " ".join(self.pick([word, *SYNONYMS.get(word, [])]) for word in words) + ending
        return Phrase(text, objects, np.ones(SCENES_TRIED, bool))

    def the_thing(self, besides=None):
        text, objects, _ = self.things(besides=besides)
        return Phrase(f"the {text}", objects, objects.sum(1) == 1)

    def value(self, name, thing):
        """S: that attribute or coordinate of the one object that `thing` means."""
        return self.scenes[name][np.arange(SCENES_TRIED), thing.objects.argmax(1)]

    def group(self, verb="", related=0.5):
        """Things, a share of which are placed by, or likened to, another object."""
        if self.random.random() > related:
            return self.things("s")
        if self.random.random() < 0.6:
            group, anchor, relation = self.things("s"), self.the_thing(), self.pick(RELATIONS)
            axis, sign = RELATIONS[relation]
            fits = sign * (self.scenes[axis] - self.value(axis, anchor)[:, None]) > 0
        else:
            kind = self.pick(KINDS)
            group, anchor, relation = self.things("s", kind), self.the_thing(kind), f"the same {kind} as"
            fits = (self.scenes[kind] == self.value(kind, anchor)[:, None]) & ~anchor.objects
            verb = verb or "that are "
        return Phrase(f"{group.text} {verb}{relation} {anchor.text}", group.objects & fits, anchor.makes_sense)

    def query(self):
        kind = self.pick(KINDS)
        thing = self.the_thing(kind)
        wording = self.pick(["What {} is {}?", "What is the {} of {}?"])
        return wording.format(kind, thing.text), self.value(kind, thing), thing.makes_sense

    def count(self):
        group = self.group("are ")
        question = f"{self.pick(['How many', 'What number of'])} {group.text}"
        return question + ("?" if " are " in question else " are there?"), group.objects.sum(1), group.makes_sense

    def exist(self):
        group = self.group()
        return f"Are there any {group.text}?", yes_or_no(group.objects.any(1)), group.makes_sense

    def either(self):
        one, other = self.group(related=0.15), self.things("s")
        wording = self.pick(["How many objects are {} or {}?", "What number of things are either {} or {}?"])
        return wording.format(one.text, other.text), (one.objects | other.objects).sum(1), one.makes_sense

    def compare_counts(self):
        one, other = self.group(related=0.15), self.things("s")
        wording, holds = self.pick(COUNT_COMPARISONS)
        answers = yes_or_no(holds(one.objects.sum(1), other.objects.sum(1)))
        return wording.format(one.text, other.text), answers, one.makes_sense

    def compare_attributes(self):
        kind = self.pick(KINDS)
        one, other = self.the_thing(kind), self.the_thing(kind)
        question = self.pick(ATTRIBUTE_COMPARISONS).format(one=one.text, other=other.text, kind=kind)
        are_two = one.makes_sense & other.makes_sense & ~(one.objects & other.objects).any(1)
        return question, yes_or_no(self.value(kind, one) == self.value(kind, other)), are_two


KINDS_OF_DRILL = ["query", "count", "exist", "either", "compare_counts", "compare_attributes", "compare_attributes"]
COUNT_COMPARISONS = [
    ("Are there more {} than {}?", np.greater),
    ("Is the number of {} greater than the number of {}?", np.greater),
    ("Are there fewer {} than {}?", np.less),
    ("Is the number of {} less than the number of {}?", np.less),
    ("Are there the same number of {} and {}?", np.equal),
    ("Are there an equal number of {} and {}?", np.equal),
]
ATTRIBUTE_COMPARISONS = [
    "Is {one} the same {kind} as {other}?",
    "Does {one} have the same {kind} as {other}?",
    "Do {one} and {other} have the same {kind}?",
    "Is the {kind} of {one} the same as {other}?",
]


def yes_or_no(truths):
    return np.where(truths, "yes", "no")


def drills(scenes, count, seed=0):
    maker, rows = Drills(scenes, np.random.default_rng(seed)), []
    while len(rows) < count:
        rows += maker.rows()
    return rows
