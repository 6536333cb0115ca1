"""What answers and captions state about a photo: its things' attributes and relations. Most is model-labelled."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from recipes.caption_questions import VAGUE, caption_parses
from recipes.english import UNCOUNTED
from recipes.model_labelled import FULL_MARKS
from recipes.teacher_questions import singular, stated_words
from recipes.teacher_words import KIND_OF, word_set

VALUES = {
    "color": word_set("white black brown blue red green gray yellow orange pink purple silver tan gold beige blond"),
    "material": word_set("wood metal plastic glass concrete brick leather stone cloth steel porcelain paper asphalt"),
    "size": word_set("large small"),
    "height": word_set("tall short"),
    "length": word_set("long short"),
    "shape": word_set("round square rectangular triangular"),
    "tone": word_set("light dark"),
    "cleanliness": word_set("clean dirty"),
    "age": word_set("young old"),
    "pattern": word_set("striped plain checkered plaid floral"),
    "state": word_set("open closed empty full"),
    "activity": word_set("""sitting standing walking running eating sleeping playing lying jumping flying skiing surfing
        skateboarding snowboarding grazing cooking posing swimming driving smiling talking reading resting waiting"""),
}
SAME_VALUE = {
    "big": "large",
    "little": "small",
    "wooden": "wood",
    "metallic": "metal",
    "grey": "gray",
    "blonde": "blond",
    "laying": "lying",
    "circle": "round",
    "rectangle": "rectangular",
    "triangle": "triangular",
    "stripes": "striped",
}
STANDARD_NAMES = {"tv": "television", "fridge": "refrigerator", "plane": "airplane", "jet": "airplane"}
THING = r"(?:the|this|that) (?:\w+'s )?(?P<thing>\w+(?: \w+)??)"
PLACE = "on top of|in front of|next to|behind|underneath|under|above|below|beside|near|inside|on|in"
ACTION = rf"(?!doing|going|being)\w+ing(?: (?:{PLACE}|at|with|from))?"
ATTRIBUTE_QUESTIONS = [
    rf"(?:what|which) (?:colou?r|shape|size|pattern) (?:is|are|does) {THING}(?: have| that the \w+ wears)?",
    rf"what is the colou?r of {THING}(?:, \w+ or \w+)?",
    r"what colou?r (?P<thing>\w+) is (?:the|this) \w+ wearing",
    rf"what (?:material )?(?:is|are) {THING} (?:made of|made from|doing)",
    rf"which material makes up {THING}",
    rf"(?:is|are) {THING} \w+ or \w+",
]
OBJECT_QUESTION = re.compile(rf"what(?: is|'s| are) {THING} (?P<relation>{ACTION}|{PLACE})")
SUBJECT_QUESTION = re.compile(
    rf"(?:what|who|which)(?: (?:kind of |piece of |is the )?\w+)?(?: is| are)? (?P<relation>{ACTION}|{PLACE}) {THING}"
)
POSES_OF_THINGS = word_set("sitting standing lying resting")  # captions say that a pizza sits on a plate
NO_THING = word_set("yes no nothing none left right ground picture photo image background foreground it")


class Relation(NamedTuple):
    subject: str
    relation: str  # as after "is": "holding", "sitting on", "behind"
    object: str


@dataclass
class Statements:
    attributes: dict[tuple[str, str], str] = field(default_factory=dict)  # by thing and what is told of it
    relations: list[Relation] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def add_attribute(self, thing, value):
        value = SAME_VALUE.get(value, value)
        axes = [axis for axis, values in VALUES.items() if value in values]
        is_figurative = value in POSES_OF_THINGS and KIND_OF.get(singular(thing)) not in ("person", "animal")
        if axes and thing not in NO_THING and not is_figurative:
            is_measured_along = thing in ("hair", "pants", "shirt", "dress", "skirt", "coat", "jacket", "sleeves")
            self.attributes.setdefault((standard(thing), axes[-is_measured_along]), value)

    def add_relation(self, subject, relation, thing):
        are_things = all(re.fullmatch(r"[a-z]+( [a-z]+)?", name) and name not in NO_THING for name in (subject, thing))
        if are_things and singular(subject) != singular(thing):
            self.relations.append(Relation(standard(subject), relation, standard(thing)))

    def add_answer(self, question, answer):
        question = question.lower().rstrip("? ")
        self.texts.append(answer)
        if match := next(filter(None, (re.fullmatch(pattern, question) for pattern in ATTRIBUTE_QUESTIONS)), None):
            self.add_attribute(match["thing"], answer)
        elif match := OBJECT_QUESTION.fullmatch(question):
            self.add_relation(match["thing"], match["relation"], answer)
        elif match := SUBJECT_QUESTION.fullmatch(question.removesuffix(" called")):
            self.add_relation(answer, match["relation"], match["thing"])
        if match:
            self.texts.append(match["thing"])

    @property
    def words(self):
        return stated_words(self.texts)


def standard(name):
    return STANDARD_NAMES.get(name, name)


def is_plural(name):
    return name in ("people", "men", "women", "children", "jeans", "pants", "shorts", "skis", "glasses") or (
        name not in UNCOUNTED and singular(name) != name
    )


def answer_of(each):
    """A person's answer, or the teacher's where most of its votes agree."""
    if "answer" in each:
        return each["answer"]
    answer, votes = Counter(each["answers"][:FULL_MARKS]).most_common(1)[0]
    return answer if votes > 1 else ""


def statements_by_image(rows, photos):
    """Captions come first, as what is stated first is kept."""
    stated, parses = defaultdict(Statements), caption_parses(photos)
    for photo in photos:
        stated[photo.image].texts += [*photo.captions, *photo.labels]
        for _ in photo.captions:
            _read_caption(next(parses), stated[photo.image])
    for each in rows:
        if answer := answer_of(each):
            stated[each["image"]].add_answer(each["question"], answer)
    return stated


def _read_caption(parse, stated):
    words, heads, relations = [word.lower() for word in parse.words], parse.heads, parse.relations

    def noun(index):
        if index is None or index < 0 or parse.tags[index] not in ("NN", "NNS") or words[index] in VAGUE:
            return ""
        is_compound = index and relations[index - 1] == "compound" and heads[index - 1] == index
        return " ".join(words[index - bool(is_compound) : index + 1])

    def child(index, relation):
        return next((i for i, head in enumerate(heads) if head == index and relations[i] == relation), None)

    def doer(verb):
        return noun(heads[verb] if relations[verb] == "acl" else child(verb, "nsubj"))

    for index, (word, head, relation) in enumerate(zip(words, heads, relations, strict=True)):
        if relation == "amod" and noun(head) and child(index, "conj") is None:
            stated.add_attribute(noun(head), word)
        elif parse.tags[index] == "VBG" and doer(index):
            stated.add_attribute(doer(index), word)
            stated.add_relation(doer(index), word, noun(child(index, "dobj")))
        elif relation == "prep" and re.fullmatch(PLACE, word):
            is_action = parse.tags[head] == "VBG" and child(head, "dobj") is None
            subject, link = (doer(head), f"{words[head]} {word}") if is_action else (noun(head), word)
            stated.add_relation(subject, link, noun(child(index, "pobj")))
