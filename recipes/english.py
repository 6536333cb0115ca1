"""Just enough English to make questions from templates."""

import re

PLURALS = {
    "person": "people",
    "man": "men",
    "woman": "women",
    "child": "children",
    "knife": "knives",
    "shelf": "shelves",
    "leaf": "leaves",
    "mouse": "mice",
    "sheep": "sheep",
    "fish": "fish",
}
UNCOUNTED_TEXT = """
    skis scissors broccoli food fruit furniture grass water snow sand rice bread meat cheese soup pasta lettuce wine
    coffee luggage graffiti dirt hay sauce bacon sky traffic paper wood glasses sunglasses pants shorts jeans fries
"""
UNCOUNTED = frozenset(UNCOUNTED_TEXT.split())
SYNONYMS = {
    "airplane": ["plane", "aircraft"],
    "bicycle": ["bike"],
    "couch": ["sofa"],
    "tv": ["television"],
    "cell phone": ["phone", "cellphone"],
    "dining table": ["table"],
    "potted plant": ["plant"],
    "refrigerator": ["fridge"],
    "sports ball": ["ball"],
    "donut": ["doughnut"],
    "motorcycle": ["motorbike"],
    "laptop": ["computer"],
    "handbag": ["purse"],
    "tennis racket": ["racket"],
    "baseball bat": ["bat"],
    "fire hydrant": ["hydrant"],
    "remote": ["remote control"],
}
EVERYDAY = {"dining table": "table", "potted plant": "plant", "sports ball": "ball"}  # what people answer
CHOICE = re.compile(r"\(([^()]*)\)")


def plural(noun):
    first, _, last = noun.rpartition(" ")
    if last in UNCOUNTED:
        return noun
    if last in PLURALS:
        return f"{first} {PLURALS[last]}".strip()
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "ch", "sh", "x")) else "s")


def with_article(noun):
    return noun if noun in UNCOUNTED else ("an " if re.match(r"[aeio]|um", noun) else "a ") + noun


def some_name(label, random):
    return random.choice([label, label, *SYNONYMS.get(label, [])])


def spell(templates, random, **fields):
    """One of `templates`, with its fields filled in and one alternative taken from each "(this|that)"."""
    text = random.choice(templates)
    while "{" in text:  # a field may hold others
        text = text.format(**SHARED_FIELDS | fields)
    while "(" in text:
        text = CHOICE.sub(lambda match: random.choice(match[1].split("|")), text)
    text = re.sub(r" (?=[?.,:])", "", " ".join(text.split()))
    return text[0].upper() + text[1:]


SHARED_FIELDS = {
    "picture": "(the|this) (picture|photo|image|picture|photo|image|scene|photograph|shot|frame)",
    "here": "(|||in {picture}|in {picture}|in {picture}|here|(anywhere|somewhere) (|in {picture}))",
}
