"""Presence, negation, "and", "or" and choices, labelled by rule. Each question is put to photos with each answer."""

from typing import NamedTuple

from recipes.coco import row
from recipes.english import plural, some_name, spell, with_article
from recipes.facts import GROUPS

VISIBLE = "(visible|shown|present|pictured|seen|depicted|included|in sight|to be seen|there|around|showing|featured)"
SEE = "(see|see|spot|find|notice|make out|detect|identify|observe)"
SHOW = "(show|show|have|contain|contain|include|feature|depict|hold|display)"
# {it} is a phrase such as "a dog", and {is} agrees with it.
THERE = [
    "{is} there {it} {here}?",
    "{is} there {it} {here}?",
    "{is} there {it} {here}?",
    f"{{is}} there {{it}} {VISIBLE} {{here}}?",
    f"(Do|Can|Do|Can|Could) (you|you|you|we|I|one) {SEE} {{it}} {{here}}?",
    f"(Do|Can) you {SEE} {{it}} {{here}}?",
    "Is it (true|correct|right|the case|fair to say) that there {is} {it} {here}?",
    "(Would you say|Do you think|Would you agree|Can you confirm) (|that) there {is} {it} {here}?",
    "There {is} {it} {here}(?|, right?|, correct?|. True?|. Is that true?)",
    "{does} there (appear|seem|happen) to be {it} {here}?",
]
ELSEWHERE = [
    f"Does {{picture}} {SHOW} {{it}}?",
    f"Does {{picture}} {SHOW} {{it}} (|in it|anywhere)?",
    f"(Is it true that|Would you say) {{picture}} (shows|has|contains|includes) {{it}}?",  # noqa: F541
    f"{{is}} {{it}} {VISIBLE} {{here}}?",
    f"{{is}} {{it}} {VISIBLE} {{here}}?",
    "{is} {it} (in|part of) {picture}?",
    "Can {it} be (seen|found|spotted) {here}?",
    "{does} {it} (appear|show up|exist|occur) {here}?",
    "Is this a (picture|photo|scene) (with|that has|showing|containing) {it}?",
]
PRESENCE = THERE + ELSEWHERE
ONLY_PRESENCE = [
    "Is this a (picture|photo) of {a}?",
    "Any {many} {here}?",
    "Isn't there {a} {here}?",
    "Is (this|that) {a}?",
]
ABSENCE = [
    "Is {picture} (without|free of|free from|devoid of|empty of|lacking|missing|clear of) {it}?",
    "Does {picture} (lack|miss|leave out|exclude|omit) {it}?",
    "Is this a (picture|photo|scene) (without|lacking|free of) {it}?",
    "{is} {the} (absent|missing|lacking|gone|left out|excluded) (|from {picture}|from {picture}|here|in {picture})?",
    "{is} {the} (absent|missing) (|from {picture})?",
    f"{{is}} {{the}} (not|not|nowhere) {VISIBLE} {{here}}?",
    "{is} {the} not in {picture}?",
    "{is} {the} (invisible|out of sight|nowhere to be found|nowhere in {picture})?",
    f"Does {{picture}} (not|not|fail to) {SHOW} {{it}}?",
    "{is} there not {it} {here}?",
    "Is it (false|untrue|wrong|not true|incorrect to say|not the case) that there {is} {it} {here}?",
    "Is it (true|correct|right|the case) that there {is}(n't| not) {it} {here}?",
    f"Is it (true|correct) that {{picture}} (does not|doesn't) {SHOW} {{it}}?",
    f"Is it (true|correct) that {{the}} {{is}} (absent|missing|not {VISIBLE}) {{here}}?",
    f"(Can you not|Do you not|Are you unable to|Do you fail to|Is it impossible to) {SEE} {{it}} {{here}}?",
    "There {is}(n't| not) {it} {here}(?|, right?|, correct?)",
    "Is there (an absence|a lack) of {many} {here}?",
]
NONE = {"is": ["no {one}", "no {one}", "not a single {one}"], "are": ["(no|no|no|no|zero) {many}"]}
# For each way of joining two things: the phrases, and the answer for (first is there, second is there).
JOINED = {
    "and": (
        ["both {x} and {y}"] * 4
        + ["{x} and {y}"] * 3
        + ["{x} (as well as|and also|together with|along with|plus) {y}"],
        lambda first, second: first and second,
    ),
    "or": (
        ["either {x} or {y}"] * 4
        + ["at least {x} or {y}", "{x} (or else|and/or) {y}", "at least one of {x} (or|and) {y}"],
        lambda first, second: first or second,
    ),
    "nor": (
        ["neither {x} nor {y}", "neither {x} nor {y}", "no {bare_x} (and no|or) {bare_y}"],
        lambda a, b: not (a or b),
    ),
    "but": (["{x} (but no|and no|but no) {bare_y}", "{x} (but not|without|and not) {y}"], lambda a, b: a and not b),
}
BOTH_AFTER = [f"Are {{x}} and {{y}} both {VISIBLE} {{here}}?", "Are {x} and {y} both in {picture}?"]
CHOICES = [
    "Is (this|that|it|this) {x} or {y}?",
    "Is (this|that|it) {x}, or (|is it) {y}?",
    "Is this a (picture|photo) of {x} or (|of) {y}?",
    f"Which (|one|of these|of the two|object|thing) is ({VISIBLE} {{here}}|in {{picture}})(,|:) {{x}} or {{y}}?",
    f"(Which|What|Which one) (do|can) you {SEE} {{here}}(,|:) {{x}} or {{y}}?",
    f"(Which|What) does {{picture}} {SHOW}(,|:) {{x}} or {{y}}?",
    "(What|Which) is (this|that|it|in {picture}|shown|pictured)(,|:|?) {x} or {y}?",
    "Does {picture} (show|depict) {x} or {y}?",
    "(Am I|Are we) looking at {x} or {y}?",
    "{bare_x} or {bare_y}?",
    "Is the (object|thing|subject) {here} {x} or {y}?",
    "Of {x} and {y}, which is (in {picture}|here|visible)?",
]
NOT_PHOTOS = ["drawing", "painting", "cartoon", "sketch", "illustration", "diagram"]


class Wordings(NamedTuple):
    presence: list[str]
    absence: list[str]
    choices: list[str]


TRAINING = Wordings(PRESENCE, ABSENCE, CHOICES)


def _fields(name, random):
    one = some_name(name, random)
    fields = {"one": one, "a": with_article(one), "many": plural(one)}
    if random.random() < 0.65:
        it = "({a}|{a}|{a}|{a}|{a}|{a}|any {one}|at least one {one})"
        return fields | {"is": "is", "does": "does", "it": it, "the": "({a}|the {one}|the {one})"}
    return fields | {"is": "are", "does": "do", "it": "(any {many}|any {many}|{many}|some {many})", "the": "{many}"}


def _with_and_without(facts, names, random):
    while True:
        photo = random.choice(facts.showing[name := facts.some_name(names, random)])
        if other := facts.without([name], photo, random):
            return name, photo, other


def presence(facts, names, random, count, wordings=TRAINING):
    for _ in range(count // 2):
        name, photo, other = _with_and_without(facts, names, random)
        is_special = wordings is TRAINING and random.random() < 0.12
        question = spell(ONLY_PRESENCE if is_special else wordings.presence, random, **_fields(name, random))
        yield from (row(photo, question, True), row(other, question, False))


def negation(facts, names, random, count, wordings=TRAINING):
    for _ in range(count // 2):
        name, photo, other = _with_and_without(facts, names, random)
        fields = _fields(name, random)
        if random.random() < 0.45:
            question = spell(wordings.presence, random, **fields | {"it": random.choice(NONE[fields["is"]])})
        else:
            question = spell(wordings.absence, random, **fields)
        yield from (row(photo, question, False), row(other, question, True))


def _pair_fields(first, second, random, several=False):
    x, y = (some_name(name, random) for name in (first, second))
    if several:
        return {"x": plural(x), "y": plural(y), "bare_x": plural(x), "bare_y": plural(y), "is": "are", "does": "do"}
    return {"x": with_article(x), "y": with_article(y), "bare_x": x, "bare_y": y, "is": "is", "does": "does"}


def joined(facts, names, random, count, way, wordings=TRAINING):
    """Each question is asked once with the answer yes, and once with no."""
    phrases, holds = JOINED[way]
    allowed = set(names)
    while count > 0:
        both = random.choice(facts.showing[first := facts.some_name(names, random)])
        if not (others := [name for name in facts.shown[both.image] if name in allowed and name != first]):
            continue
        first, second = random.sample([first, facts.some_name(others, random)], 2)
        photos = {
            (True, True): both,
            (True, False): facts.with_only(first, second, random),
            (False, True): facts.with_only(second, first, random),
            (False, False): facts.without([first, second], both, random),
        }
        if all(photos.values()):
            question = _joined_question(first, second, way, phrases, random, wordings)
            for answer in (True, False):
                # The case that one thing decides is the one that needs the logic.
                cases = [case for case in photos for _ in range(1 + (case[0] != case[1])) if holds(*case) == answer]
                yield row(photos[random.choice(cases)], question, answer)
            count -= 2


def _joined_question(first, second, way, phrases, random, wordings):
    fields = _pair_fields(first, second, random, several=random.random() < 0.3)
    if wordings is TRAINING and way == "and" and random.random() < 0.08:
        return spell(BOTH_AFTER, random, **fields)
    if wordings is TRAINING and way == "or" and random.random() < 0.4:  # elsewhere, a bare "or" offers a choice
        return spell(THERE[:6], random, **fields, it="(|any) {x} or {y}" if fields["is"] == "are" else "{x} or {y}")
    if way == "and" and random.random() < 0.6:
        fields |= {"is": "are", "does": "do"}
    return spell(wordings.presence, random, **fields, it=random.choice(phrases))


def choices(facts, names, random, count, wordings=TRAINING):
    """ "Is this a cat or a dog?". Half of the rivals are of the same kind."""
    while count > 0:
        name = facts.some_name(names, random)
        alike = [other for members in GROUPS.values() if name in members for other in sorted(members) if other in names]
        rival = random.choice(alike) if alike and random.random() < 0.5 else facts.some_name(names, random)
        photos = {name: facts.with_only(name, rival, random), rival: facts.with_only(rival, name, random)}
        if name != rival and all(photos.values()):
            x, y = random.sample([name, rival], 2)
            question = spell(wordings.choices, random, x=with_article(x), y=with_article(y), bare_x=x, bare_y=y)
            yield from (row(photo, question, answer) for answer, photo in photos.items())
            count -= 2


def photo_or_not(facts, random, count):
    for photo in random.sample(facts.labelled, count):
        x, y = random.sample([answer := random.choice(["photo", "photograph"]), random.choice(NOT_PHOTOS)], 2)
        if not facts.hinted[photo.image].intersection(NOT_PHOTOS):
            yield row(photo, spell(CHOICES[:2], random, x=with_article(x), y=with_article(y)), answer)
