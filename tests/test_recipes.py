"""Labels made by rule must be true of their photos."""

import re
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.scoring.answers import Targets
from recipes import logic_questions, place_questions
from recipes.absent_questions import about_absent_things
from recipes.attribute_questions import AttributeQuestions
from recipes.coco import Photo
from recipes.facts import Facts
from recipes.gqa_style import short_answer
from recipes.model_labelled import with_votes
from recipes.referring import referring_to
from recipes.statements import Relation, Statements

LABELS = ["dog", "cat", "kite", "vase"]
SEEDS = st.integers(0, 1000)


def photo(number):
    """Its labels are the bits of its number, and stand from left to right."""
    places = [place for place in range(len(LABELS)) if number >> place & 1]
    return Photo(str(number), [{"label": LABELS[n], "box": [n / 4, 0.2, n / 4 + 0.2, 0.6]} for n in places], [])


FACTS = Facts([photo(number) for number in range(16)])


def named_in(row):
    return re.findall("|".join(LABELS), row["question"].lower())


def are_there(row):
    return [label in photo(int(row["image"])).labels for label in named_in(row)]


@given(SEEDS)
def test_presence_and_negation(seed):
    for make, when_there in ((logic_questions.presence, "yes"), (logic_questions.negation, "no")):
        for row in make(FACTS, LABELS, Random(seed), 4):
            assert are_there(row) == [row["answer"] == when_there] and not set("(){}|") & set(row["question"])


@pytest.mark.parametrize(("way", "rule"), [("and", all), ("or", any), ("nor", lambda there: not any(there))])
@given(seed=SEEDS)
def test_joined_questions(way, rule, seed):
    rows = list(logic_questions.joined(FACTS, LABELS, Random(seed), 4, way))
    assert [rule(are_there(row)) for row in rows] == [row["answer"] == "yes" for row in rows] == [True, False] * 2


@given(SEEDS)
def test_sides_of_another_thing(seed):
    wordings = place_questions.Wordings([], [], ["{one} {w1} {w2} {other}"], ["{one} {relation} {other}"])
    rows = list(place_questions.relations(photo(15), Random(seed), 4, wordings=wordings))
    for row in rows:
        one, other = map(LABELS.index, named_in(row))
        side = "left" if one < other else "right"
        assert row["answer"] in (side, "yes" if side in row["question"] else "no")
    assert len(rows) == 8


def test_only_a_question_that_assumes_a_thing_is_moved_to_a_photo_without_it():
    asked = ["What color is the dog?", "Is there a dog?", "Is this a dog?", "Is the dog bed soft?"]
    rows = list(about_absent_things(FACTS, [], asked, Random(0), 20))
    assert {(row["question"], *are_there(row)) for row in rows} == {(asked[0], False)}


def test_votes_follow_the_teachers_beliefs():
    taught = [{"image": "", "question": "", "top": {"red": 0.64, "pink": 0.16, "unlisted": 0.2}}] * 900
    totals = Counter()
    for row in with_votes(taught, {"red", "pink"}, Random(0)):
        totals.update(Targets(["red", "pink"])(row["answers"]))
    assert (totals[0], totals[1]) == pytest.approx((800, 100), abs=15)


@pytest.mark.parametrize(
    ("question", "sentence", "answer"),
    [
        ("Is there a cat?", "No, there is a dog.", "no"),
        ("Which side is the mug on?", "The mug is on the left of the image.", "left"),
        ("Who is holding the kite?", "The girl is holding the kite.", "girl"),
        ("What is the lamp on?", "The lamp is on the coffee table.", "coffee table"),
        ("Is the door red or blue?", "The door is blue.", "blue"),
        ("Which animal is brown, the cow or the goat?", "The goat is brown.", "goat"),
        ("What is he doing?", "The man is eating.", None),
    ],
)
def test_a_sentence_is_cut_to_its_answer(question, sentence, answer):
    assert short_answer(question, sentence) == answer


def test_answers_state_attributes_and_relations():
    stated = Statements()
    for question, answer in [("What color is the tv?", "grey"), ("What is the man sitting on?", "bench")]:
        stated.add_answer(question, answer)
    assert stated.attributes == {("television", "color"): "gray"}
    assert stated.relations == [Relation("man", "sitting on", "bench")]


@given(SEEDS)
def test_a_claim_about_a_colour_holds_unless_it_is_wrong_or_negated(seed):
    by_image = {colour: Statements({("bus", "color"): colour}) for colour in ("red", "blue")}
    for row in AttributeQuestions(by_image, Random(seed)):
        if row["answer"] in ("yes", "no"):
            assert (row["answer"] == "yes") == ((row["image"] in row["question"]) != (" not " in row["question"]))


@given(SEEDS)
def test_a_description_does_not_give_the_answer_away(seed):
    stated = Statements({("man", "age"): "old"}, [Relation("man", "holding", "cup"), Relation("man", "on", "bench")])
    assert not re.search("cup|old", referring_to("man", stated, Random(seed), hiding=("cup", "age")))
