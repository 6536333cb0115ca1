"""Where things are, labelled by rule from COCO's boxes. Nearer and farther are model-labelled, by the depth head."""

from collections.abc import Callable
from itertools import permutations
from typing import NamedTuple

import numpy as np

from recipes.coco import row
from recipes.english import EVERYDAY, plural, some_name, spell, with_article
from recipes.facts import GROUPS, MEN, WOMEN
from recipes.teacher_questions import stated_words

SMALLEST = 0.004  # of the photo's area
CLEAR = 0.1  # of its width, height or range of depths
POSES = ["sitting", "standing", "walking", "smiling", "eating", "playing", "riding"]
PLACED = "(|||||located|situated|placed|sitting|standing|found|seen|shown)"


class Thing(NamedTuple):
    label: str
    x: float
    y: float
    z: float
    area: float


class Axis(NamedTuple):
    """`words` name its low and its high end, and `relations` say that one thing is further that way than another."""

    place: Callable[[Thing], float]
    words: tuple[str, str]
    relations: tuple[str, str]


def _beside(side):
    return (
        f"((to|to|to|on|on|at|toward) the {side} (|||side) of|{side} of|(further|farther|more) (|to the) {side} than)"
    )


ACROSS = Axis(lambda thing: thing.x, ("left", "right"), (_beside("left"), _beside("right")))
DOWN = Axis(
    lambda thing: thing.y,
    ("top", "bottom"),
    ("(above|above|over|higher than|higher up than)", "(below|below|under|beneath|lower than|underneath)"),
)
AWAY = Axis(
    lambda thing: thing.z,
    ("front", "back"),
    (
        "(in front of|(closer|nearer) (|to the camera|to us) than)",
        "(behind|(farther|further) (away|back|from the camera) than)",
    ),
)


class Wordings(NamedTuple):
    side: list[str]  # of {one} in the picture; {w1} and {w2} are the two answers in either order
    side_claim: list[str]
    pair: list[str]
    pair_claim: list[str]


PART = "(side|side|part|half)"
TRAINING = Wordings(
    side=[
        f"Is {{one}} {PLACED} (on|on|to|at|toward) the {{w1}} or (|the|on the) {{w2}} (|{PART}|{PART} of {{picture}})?",
        f"(On|In) (which|what) {PART} (|of {{picture}}|of {{picture}}) is {{one}}"
        "(||, {w1} or {w2}|, the {w1} or the {w2})?",
        f"(Which|What) {PART} (|of {{picture}}) is {{one}} (on|on|in)(||, {{w1}} or {{w2}})?",
        "Where (|in {picture}) is {one}(,|:) ({w1} or {w2}|(on|in) the {w1} or (|on) the {w2})?",
        "(Is {one}|Do you see {one}) {w1} or {w2} {here}?",
        "{w1} or {w2}(,|:) where is {one}?",
    ],
    side_claim=[
        f"Is {{one}} {PLACED} (on|on|in|at|to) the {{word}} (|{PART}|{PART} of {{picture}}|of {{picture}})?",
        f"(Is there|Do you see) {{a}} on the {{word}} (|{PART}|{PART} of {{picture}})?",
    ],
    pair=[
        f"Is {{one}} {PLACED} (to|on) the {{w1}} or (|the|to the|on the) {{w2}} (|side) of {{other}}?",
        f"Is {{one}} {PLACED} {{w1}} or {{w2}} of {{other}}?",
        "Is {one} (to|on) the {w1} of {other} or (to|on) (the|its) {w2}?",
        "(Which|What) side of {other} is {one} on(|, {w1} or {w2})?",
        "On (which|what) side of {other} (is|do you see) {one}(|, {w1} or {w2})?",
        "(Relative to|Compared (with|to)|With respect to) {other}, is {one} (|on the|to the) {w1} or {w2}?",
        "Where is {one} (relative to|compared to|in relation to) {other}(,|:) {w1} or {w2}?",
        "Does {one} (lie|stand|appear) (|to the) {w1} or {w2} of {other}?",
    ],
    pair_claim=[
        f"Is {{one}} {PLACED} {{relation}} {{other}} (||||in {{picture}})?",
        f"Is {{one}} {PLACED} {{relation}} {{other}}?",
        "Does {one} (lie|stand|appear|seem to be) {relation} {other}?",
        "(Is there|Do you see|Can you see) {a} {relation} {other}?",
        "(Is it true that|Would you say|) {one} is {relation} {other}?",
    ],
)
WHAT_IS = ["What (|object|thing) is {relation} {other}?", "What (can you see|is there|do you see) {relation} {other}?"]
WHAT_KIND_IS = [
    "(What|Which) (|kind of|type of) {group} is {relation} {other}?",
    "What is the {group} (|that is) {relation} {other} (|called)?",
    "What is the name of the {group} (|that is) {relation} {other}?",
]
WHICH_OF_TWO = {
    ACROSS: ("(on the left|(further|more) (|to the) left)", "(on the right|(further|more) (|to the) right)"),
    DOWN: ("higher (|up)", "lower (|down)"),
    AWAY: ("((closer|nearer) (|to the camera)|in front)", "((farther|further) (|away|back)|in the back)"),
}


def things_in(photo, scene=None):
    def thing(label, box):
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        z = 0.0
        if scene:
            column, line = np.minimum(np.array([x, y]) * len(scene.depth), len(scene.depth) - 1).astype(int)
            z = float(scene.depth[line, column])
        return Thing(label, x, y, z, (box[2] - box[0]) * (box[3] - box[1]))

    return [thing(**entry) for entry in photo.objects]


class Describer:
    """Phrases that pick out one thing of a photo: "the cup", or "the cup to the left of the man who is sitting"."""

    def __init__(self, photo, things, random, plain):
        self.things, self.random, self.plain = things, random, plain
        self.said = stated_words(photo.captions)
        self.lone = [thing for thing in things if thing.area > SMALLEST and len(self.alike(thing)) == 1]
        twins = [thing for thing in things if thing.area > 2 * SMALLEST and len(self.alike(thing)) == 2]
        self.twins = [] if plain else [thing for thing in twins if abs(thing.x - self._twin(thing).x) > 2 * CLEAR]

    def alike(self, thing):
        return [other for other in self.things if other.label == thing.label]

    def noun(self, thing):
        people = sorted(self.said & (MEN | WOMEN) - {"men", "boys", "women", "girls"})
        if thing.label == "person" and thing in self.lone and people and not self.plain and self.random.random() < 0.6:
            return self.random.choice(people)
        return some_name(thing.label, self.random)

    def __call__(self, thing, avoiding=None):
        random, the = self.random, f"the {self.noun(thing)}"
        anchors = [other for other in self.lone if other not in (thing, avoiding)]
        if thing in self.twins:
            twin = self._twin(thing)
            between = [other for other in anchors if (other.x - thing.x) * (other.x - twin.x) < -(CLEAR**2)]
            if between and random.random() < 0.7:
                return f"{the} (|that is) {ACROSS.relations[thing.x > twin.x]} the {self.noun(random.choice(between))}"
            return f"{the} on the {ACROSS.words[thing.x > twin.x]}"
        if self.plain or random.random() < 0.75:
            return the
        if thing.label == "person" and (poses := [pose for pose in POSES if pose in self.said]):
            return f"{the} (who is|that is|) {random.choice(poses)}"
        if not anchors:
            return the
        anchor = random.choice(anchors)
        is_clear = abs(thing.x - anchor.x) > CLEAR
        relation = ACROSS.relations[thing.x > anchor.x] if is_clear and random.random() < 0.6 else "(near|next to|by)"
        return f"{the} (|that is|which is) {relation} the {self.noun(anchor)}"

    def _twin(self, thing):
        return next((other for other in self.alike(thing) if other != thing), thing)


def _either_order(axis, random):
    return dict(zip(("w1", "w2"), random.sample(axis.words, 2), strict=True))


def sides(photo, random, wordings=TRAINING):
    """Of one thing, in the picture."""
    describe = Describer(photo, things_in(photo), random, plain=wordings is not TRAINING)
    for thing in describe.lone:
        axis = DOWN if wordings is TRAINING and random.random() < 0.2 else ACROSS
        if abs(offset := axis.place(thing) - 0.5) > CLEAR:
            fields = {"one": describe(thing), "a": with_article(describe.noun(thing))}
            if axis is ACROSS and random.random() < 0.6:
                question = spell(wordings.side, random, **fields, **_either_order(axis, random))
                yield row(photo, question, axis.words[offset > 0])
            elif axis is DOWN and random.random() < 0.6:
                question = spell(wordings.side[:1], random, **fields, **_either_order(axis, random))
                yield row(photo, question, axis.words[offset > 0])
            else:
                claimed = random.random() < 0.5
                question = spell(wordings.side_claim, random, **fields, word=axis.words[claimed])
                yield row(photo, question, claimed == (offset > 0))


def relations(photo, random, most, scene=None, wordings=TRAINING):
    """Between two things. Each pair is asked about both ways round, so that their names alone say nothing."""
    describe = Describer(photo, things_in(photo, scene), random, plain=wordings is not TRAINING)
    pairs = [(a, b) for a, b in permutations(describe.lone + describe.twins, 2) if a.label < b.label]
    axes = [ACROSS] * 5 + ([DOWN, AWAY, AWAY] if scene else [])
    for pair in random.choices(pairs, k=min(most, 2 * len(pairs))):
        axis = random.choice(axes)
        if abs(axis.place(pair[0]) - axis.place(pair[1])) > CLEAR:
            for one, other in (pair, pair[::-1]):
                yield row(photo, *_about_pair(one, other, axis, describe, random, wordings))


def _about_pair(one, other, axis, describe, random, wordings):
    is_high, claimed, kind = axis.place(one) > axis.place(other), random.random() < 0.5, random.random()
    fields = {"one": describe(one, other), "other": describe(other, one)}
    if kind < 0.4 and axis is ACROSS:
        return spell(wordings.pair, random, **fields, **_either_order(axis, random)), axis.words[is_high]
    if kind > 0.85 and wordings is TRAINING and {one, other} <= set(describe.lone):
        asked = f"(Which|Which one|What) is {WHICH_OF_TWO[axis][claimed]}(,|:) the {one.label} or the {other.label}?"
        return spell([asked], random), (one if claimed == is_high else other).label
    fields["a"] = with_article(describe.noun(one)) if one in describe.lone else fields["one"]
    return spell(wordings.pair_claim, random, **fields, relation=axis.relations[claimed]), claimed == is_high


def neighbours(photo, random, labels):
    """What, and how many, lie to one side of a thing."""
    describe = Describer(photo, things := things_in(photo), random, plain=False)
    for other in random.sample(describe.lone, min(2, len(describe.lone))):
        is_right = random.random() < 0.5
        fields = {"other": describe(other), "relation": ACROSS.relations[is_right]}
        rest = [thing for thing in things if thing != other and thing.area > SMALLEST]
        there = [thing for thing in rest if (thing.x - other.x) * (1 if is_right else -1) > 0]
        clear = [thing for thing in there if abs(thing.x - other.x) > CLEAR]
        if len({thing.label for thing in there}) == 1 and clear:
            yield row(photo, spell(WHAT_IS, random, **fields), EVERYDAY.get(clear[0].label, clear[0].label))
        for group, members in GROUPS.items():
            if len(found := {thing.label for thing in there} & members) == 1 and found & {each.label for each in clear}:
                (label,) = found
                yield row(photo, spell(WHAT_KIND_IS, random, **fields, group=group), EVERYDAY.get(label, label))
        label = random.choice(rest).label if rest and random.random() < 0.85 else random.choice(labels)
        if label != other.label and all(abs(t.x - other.x) > CLEAR / 2 for t in rest if t.label == label):
            count, name = sum(thing.label == label for thing in there), some_name(label, random)
            fields |= {"many": plural(name), "a": with_article(name)}
            if random.random() < 0.25:
                yield row(photo, spell(["How many {many} are {relation} {other}?"], random, **fields), str(count))
            else:
                asked = ["(Is there {a}|Are there (|any) {many}|Do you see ({a}|any {many})) {relation} {other}?"]
                yield row(photo, spell(asked, random, **fields), count > 0)
