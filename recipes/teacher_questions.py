"""Questions that fit a photo, chosen from the words that are known to describe it."""

import functools
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from recipes.teacher_words import FREE, IMPLIED, KIND_OF, KINDS, UNCOUNTED

# Asked first, one of each: the teacher's answers say what a photo shows.
SURVEY = [
    ["What is in the picture?", "What is shown here?", "What is this a photo of?", "What is the photo showing?"],
    ["Where is this?", "Which place is it?", "Where was this picture taken?", "What kind of place is this?"],
    ["What is in the background?", "What can be seen in the background?", "What is at the back of the scene?"],
    ["What objects are in the photo?", "What item can you see?", "What is the object in the foreground?"],
]
SAYS_LITTLE = re.compile(r"(is|are) there|do you see|can you see|how many")  # of whether the thing is there
MOST_OF_A_KIND = 2  # for each photo: counts and colours fit nearly any, and would crowd out the rest

SOLID = ("vehicle", "furniture", "appliance", "device", "structure", "belonging")
EDIBLE = ("food", "fruit", "vegetable")
THINGS = (*SOLID, *EDIBLE, "animal")
NAMED = {"furniture": "piece of furniture", "clothing": "item of clothing"}
CLASSED = ("animal", "vehicle", "furniture", "appliance", "device", *EDIBLE)
RELATIONS = ["behind", "in front of", "next to", "near", "on", "under", "above", "below", "beside", "on top of"]
COLOURS = ["white", "black", "brown", "blue", "red", "green", "gray", "yellow"]
OPPOSITES = {
    (*SOLID, "animal"): [("large", "small"), ("light", "dark"), ("clean", "dirty")],
    ("person",): [("young", "old"), ("sitting", "standing"), ("happy", "sad"), ("walking", "running")],
    ("furniture", "structure", "belonging"): [("wooden", "metallic"), ("round", "square"), ("tall", "short")],
    ("clothing",): [("long", "short"), ("light", "dark"), ("striped", "plain")],
}

# In the manner of GQA, for the kinds of noun that each suits. {x} and {y} are in the photo; {rival} may not be.
COLOUR_TEMPLATES = [
    "What color is the {x}?",
    "Which color does the {x} have?",
    "Is the {x} {colour}?",
    "Does the {x} look {colour}?",
    "What is the color of the {x}, {colour} or {other_colour}?",
    "Do the {x} and the {y} have the same color?",
    "Do you see a {x} that is {colour}?",
]
TEMPLATES = {
    (*THINGS, "clothing", "scenery"): COLOUR_TEMPLATES,
    (*THINGS, "person"): [
        "What is {relation} the {x}?",
        "What is the {x} in front of?",
        "What's the {x} on?",
        "Where is the {x}?",
        "Is the {x} {relation} the {y}?",
        "Is there a {rival} {relation} the {y}?",
        "Is there a {rival} in the picture?",
    ],
    ("scenery",): ["What is on the {x}?", "What is in front of the {x}?", "Is the {y} near the {x}?"],
    SOLID: ["What is the {x} made of?", "Which material makes up the {x}?", "What shape is the {x}?"],
    CLASSED: [
        "What kind of {kind} is {relation} the {y}?",
        "Which {named} is {relation} the {y}?",
        "What is the {named} {relation} the {y} called?",
        "What is the name of the {named}?",
        "Which type of {kind} is it?",
        "What {named} is this, a {pair}?",
        "Which kind of {kind} is {colour}?",
    ],
    ("person",): [
        "What is the {x} wearing?",
        "What is the {x} holding?",
        "What is the {x} doing?",
        "What is the {x} looking at?",
        "Who is {relation} the {y}?",
        "Who is wearing the {garment}?",
        "Is the {x} wearing a {garment}?",
        "What color is the {garment} that the {x} wears?",
        "Which kind of clothing is {colour}?",
        "What is the {colour} item of clothing called?",
        "Who is {pose}?",
    ],
}


class Wording(NamedTuple):
    question: str
    needs: frozenset[str]
    answer: str  # about the photo for which it was written


def words_of(text):
    return re.findall(r"[^\W_]+", text.lower())


@functools.cache
def singular(word):
    if word.endswith("ies") and word[:-1] not in KIND_OF:
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "sses", "xes", "buses", "oes")) and word != "shoes":
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) and len(word) > 3 else word


def stated_words(texts):
    """The words of texts about a photo, with their singulars, and the nouns of two words."""
    stated = set()
    for text in texts:
        words = words_of(text)
        for name in (noun for noun in KIND_OF if " " in noun and noun in text.lower()):
            stated.add(name)
            if name in ("hot dog", "teddy bear"):  # no animal
                words = [word for word in words if singular(word) != name.split()[1]]
        stated.update(words, map(singular, words))
    return stated


def suited_words(stated):
    suited = stated | {KIND_OF[word] for word in stated if word in KIND_OF}
    suited |= {KIND_OF[singular(word)] + "s" for word in stated if word not in KIND_OF and singular(word) in KIND_OF}
    for shown, implied in IMPLIED:
        if suited & shown:
            suited |= implied
    return suited


class Wordings:
    """People's questions. One fits a photo when the photo suits every word of it."""

    def __init__(self, rows):
        wordings = {}
        for row in rows:
            question = " ".join(row["question"].split())
            needs = set(words_of(question)) - FREE
            if SAYS_LITTLE.match(question.lower()):
                needs = set(map(singular, needs))
            wordings[question] = Wording(question, frozenset(needs), row.get("answer", ""))
        uses = Counter(word for wording in wordings.values() for word in wording.needs)
        self.by_rarest_word = defaultdict(list)
        for wording in wordings.values():
            self.by_rarest_word[min(sorted(wording.needs), key=uses.get, default="")].append(wording)

    def fitting(self, stated, count, rng):
        """One that suits any photo; then the rest, with a liking for those that share more with this one."""
        suited = suited_words(stated)
        fits = [each for word in sorted(suited) for each in self.by_rarest_word.get(word, ()) if each.needs <= suited]
        weights = [4 ** len(each.needs & stated) * (4 if each.answer in stated else 1) for each in fits]
        chosen = {rng.choice(self.by_rarest_word[""]).question: None}
        counts = 0
        for wording in rng.choices(fits, weights, k=4 * count) if fits else ():
            counts += (is_count := wording.question.lower().startswith("how many"))
            if not is_count or counts <= MOST_OF_A_KIND:
                chosen[wording.question] = None
        return list(chosen)[:count]


def templated(stated, count, rng):
    nouns = sorted(stated & KIND_OF.keys())
    questions, about_colour = {}, 0
    for _ in range(3 * count if nouns else 0):
        noun = rng.choice(nouns)
        kind = KIND_OF[noun]
        templates = [each for kinds, group in TEMPLATES.items() if kind in kinds for each in group]
        opposites = [pair for kinds, pairs in OPPOSITES.items() if kind in kinds for pair in pairs]
        if opposites:
            one, other = rng.sample(rng.choice(opposites), 2)
            templates += [f"Is the {{x}} {one}?", f"Is the {{x}} {one} or {other}?"]
        template, slots = rng.choice(templates), _slots(noun, nouns, rng)
        needs_article = noun in UNCOUNTED and re.search(r"\ba \{(x|pair)", template)
        about_colour += (is_colour := template in COLOUR_TEMPLATES)
        if needs_article or ("{y}" in template and not slots["y"]) or (is_colour and about_colour > MOST_OF_A_KIND):
            continue
        questions[re.sub(r"\ba (?=[aeio]|um)", "an ", template.format(**slots))] = None
    return list(questions)[:count]


def _slots(noun, nouns, rng):
    kind = KIND_OF[noun]
    rival = rng.choice(sorted(KINDS[kind] - UNCOUNTED - {noun}))
    # Two names of one kind, such as "man" and "player", are often one thing.
    others = [other for other in nouns if KIND_OF[other] not in (kind, "clothing")]
    colour, other_colour = rng.sample(COLOURS, 2)
    return {
        "x": noun,
        "y": rng.choice(others) if others else "",
        "rival": rival if noun in UNCOUNTED else rng.choice([noun, rival]),
        "pair": " or a ".join(rng.sample([noun, rival], 2)),
        "kind": kind,
        "named": NAMED.get(kind, kind),
        "relation": rng.choice(RELATIONS),
        "colour": colour,
        "other_colour": other_colour,
        "garment": rng.choice(sorted({*nouns, "shirt"} & (KINDS["clothing"] - UNCOUNTED))),
        "pose": rng.choice(["standing", "sitting", "walking", "smiling"]),
    }
