"""Speaking of a thing as GQA does: by its kind, or with a clause that says more of it."""

from recipes.english import spell
from recipes.statements import is_plural
from recipes.teacher_questions import singular
from recipes.teacher_words import KINDS, word_set

# For each kind: what one of them is called, and its members.
NAMED_KINDS = {
    "animal": ("animal", KINDS["animal"]),
    "vehicle": ("vehicle", KINDS["vehicle"] | word_set("trailer suv fire_truck locomotive")),
    "furniture": ("(piece|item) of furniture", KINDS["furniture"] | word_set("shelves armchair bookcase end_table")),
    "appliance": ("appliance", KINDS["appliance"] | word_set("washer mixer")),
    "device": ("device", KINDS["device"] | word_set("remote_control wii_controller headphones")),
    "clothing": ("(item of clothing|clothing item)", KINDS["clothing"] | word_set("t-shirt blouse sock apron hoodie")),
    "food": ("food", KINDS["food"] | word_set("chicken sauce bun muffin cupcake pastry chips")),
    "fast food": ("fast food", word_set("pizza hot_dog burger hamburger fries sandwich")),
    "dessert": ("dessert", word_set("cake cupcake pie cookie ice_cream donut")),
    "baked good": ("baked good", word_set("bread cookie cupcake donut muffin bun pastry")),
    "meat": ("meat", word_set("chicken beef bacon sausage ham pepperoni steak")),
    "fruit": ("fruit", KINDS["fruit"] | word_set("orange berries")),
    "vegetable": ("vegetable", KINDS["vegetable"] | word_set("spinach beans mushroom")),
    "drink": ("drink", word_set("wine beer coffee juice soda milk tea")),
    "toy": ("toy", word_set("teddy_bear doll stuffed_animal")),
    "bag": ("bag", word_set("backpack purse handbag suitcase")),
    "cooking utensil": ("cooking utensil", word_set("pan pot spatula cutting_board kettle")),
    "aircraft": ("aircraft", word_set("airplane helicopter")),
    "watercraft": ("watercraft", word_set("boat ship sailboat canoe")),
}
PEOPLE = KINDS["person"] | word_set("people men women children catcher umpire")
NAMING = [
    "(What|Which) (kind|type) of {kind} {clause}?",
    "(What|Which) (kind|type) of {kind} {clause}?",
    "(What|Which) {named} {clause}?",
    "(What|How) is the {named} that {clause} called?",
    "(What is|What's) the (|name of the) {named} that {clause}?",
]
DESCRIBED_SHARE = 0.45


def kind_of(thing, random):
    """The fields `kind` and `named`, or None for a thing of no kind."""
    kinds = [kind for kind, (_, members) in NAMED_KINDS.items() if {thing, singular(thing)} & members]
    return {"kind": (kind := random.choice(kinds)), "named": NAMED_KINDS[kind][0]} if kinds else None


def is_person(thing):
    return bool({thing, singular(thing), thing.split()[-1]} & PEOPLE)


def agreeing(thing):
    return {"is": "are", "does": "do"} if is_plural(thing) else {"is": "is", "does": "does"}


def named_by(thing, clause, random):
    """A question whose answer is `thing`, of which `clause`, such as "is red", holds."""
    if is_person(thing):
        return spell(["Who (||||in {picture}|do you think) {clause}?"], random, clause=clause)
    kind = kind_of(thing, random)
    return spell(NAMING, random, **kind, clause=clause) if kind else None


def referring_to(thing, stated, random, hiding=()):
    """ "the cup", "the white cup", or "the cup that the man is holding". It gives away none of `hiding`."""
    be, descriptions = agreeing(thing)["is"], []
    for (other, axis), value in stated.attributes.items():
        if other == thing and axis not in hiding and value not in hiding:
            before = [] if axis == "activity" else [f"{value} {thing}"] * 3
            descriptions += [*before, f"{thing} that {be} {'made of ' * (axis == 'material')}{value}"]
    for subject, relation, other in stated.relations:
        if subject == thing and other not in hiding:
            descriptions += [f"{thing} (|that {be}) {relation} the {other}"] * 2
        elif other == thing and subject not in hiding:
            descriptions += [f"{thing} (|that) the {subject} {agreeing(subject)['is']} {relation}"] * 2
    is_described = descriptions and random.random() < DESCRIBED_SHARE
    return f"the {random.choice(descriptions)}" if is_described else f"the {thing}"
