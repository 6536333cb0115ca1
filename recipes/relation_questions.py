"""Questions about who does what to which thing, and what is where, from what is stated of a photo."""

from collections import defaultdict

from recipes.coco import Photo, row
from recipes.english import spell, with_article
from recipes.referring import agreeing, is_person, kind_of, named_by, referring_to
from recipes.statements import Relation, is_plural
from recipes.teacher_questions import singular

FOR_OBJECT = ["What {is} {subject} {relation}?"] * 4 + ["{subject} {is} {relation} what?"]
FOR_KIND_OF_OBJECT = [
    "(What|Which) (kind|type) of {kind} {is} {subject} {relation}?",
    "(What|Which) {named} {is} {subject} {relation}?",
    "What is the {named} (|that) {subject} {is} {relation} (|called)?",
    "What is the name of the {named} that {subject} {is} {relation}?",
]
FOR_SUBJECT = ["(What is|What is|What's|What is located|What do you think is) {relation} {object}?"]
PLAIN_VERBS = {"wearing": "wear", "holding": "hold", "carrying": "carry", "riding": "ride", "eating": "eat"}
CONVERSES = {
    "behind": "in front of",
    "in front of": "behind",
    "above": "(below|under|beneath)",
    "on top of": "(below|under|underneath)",
    "below": "above",
    "under": "(above|on top of)",
    **dict.fromkeys(("next to", "near", "beside"), "(next to|near|beside|close to|by)"),
}


def relation_questions(by_image, random):
    usual = defaultdict(list)  # wrong objects are drawn from these, so that a wording alone says little
    for stated in by_image.values():
        for subject, relation, thing in stated.relations:
            usual["person" if is_person(subject) else singular(subject), relation].append(thing)
    for image, stated in by_image.items():
        words = stated.words
        for told in dict.fromkeys(stated.relations):
            pool = usual["person" if is_person(told.subject) else singular(told.subject), told.relation]
            wrong = next((each for each in random.choices(pool, k=8) if not words & set(each.split())), None)
            if told.relation in CONVERSES and random.random() < 0.4:
                told, wrong = Relation(told.object, CONVERSES[told.relation], told.subject), None
            for question, answer in _about(told, wrong, stated, random):
                if question:
                    yield row(Photo(image, [], []), question, answer)


def _about(told, wrong, stated, random):
    subject, relation, thing = told
    fields = agreeing(subject) | {
        "subject": referring_to(subject, stated, random, hiding=(thing,)),
        "object": referring_to(thing, stated, random, hiding=(subject,)),
        "relation": relation,
    }
    asked = _for_object(told, fields, random)
    if random.random() < 0.6:
        yield asked, thing
    if random.random() < 0.8:
        yield _for_subject(told, fields, random), subject
    if wrong and random.random() < 0.15:
        first, second = map(_some, random.sample([thing, wrong], 2))
        yield f"{asked[:-1]}, {first} or {second}?", thing
    if wrong and random.random() < 0.3:
        for claimed in (thing, wrong):
            claim = spell(["{is} {subject} {relation} {some}?"], random, **fields, some=_some(claimed))
            yield claim, claimed == thing


def _for_object(told, fields, random):
    if (kind := kind_of(told.object, random)) and random.random() < 0.6:
        return spell(FOR_KIND_OF_OBJECT, random, **fields, **kind)
    if told.relation in PLAIN_VERBS and random.random() < 0.25:
        return spell(["What {does} {subject} {verb}?"], random, **fields, verb=PLAIN_VERBS[told.relation])
    if told.relation.endswith((" in", " on", " at")) and random.random() < 0.3:
        return spell(["Where {is} {subject} (|{verb})?"], random, **fields, verb=told.relation.split()[0])
    return spell(FOR_OBJECT, random, **fields)


def _for_subject(told, fields, random):
    clause = f"is {told.relation} {fields['object']}"
    if told.relation in ("wearing", "holding") and random.random() < 0.2:
        clause = f"{PLAIN_VERBS[told.relation]}s {fields['object']}"
    named = named_by(told.subject, clause, random)
    return (
        named if named and (is_person(told.subject) or random.random() < 0.7) else spell(FOR_SUBJECT, random, **fields)
    )


def _some(thing):
    return thing if is_plural(thing) else with_article(thing)
