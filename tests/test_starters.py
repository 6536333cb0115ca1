"""What the packaged models must be able to do, on real photos."""

import pytest


@pytest.fixture(scope="module")
def coffee(answerer, photos):
    return answerer.perceive(photos / "coffee.png")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Is there no dog?", "yes"),
        ("Is there no cat?", "no"),
        ("Are there both a cat and a bus?", "no"),
        ("Is there either a cat or a bus?", "yes"),
        ("Is this a dog or a cat?", "cat"),
        ("Is this a photo or a drawing?", "photo"),
        ("Is there a trombone?", "no"),
        ("In this photo, what animal is this? Answer the question using a single word or phrase.", "cat"),
    ],
)
def test_logic_and_framing(answerer, cat, question, expected):
    assert answerer.ask(cat, question).answer == expected


def test_a_question_about_something_absent_is_marked(answerer, cat):
    absent, there = (answerer.ask(cat, f"What color is the {name}?") for name in ("giraffe", "cat"))
    assert absent.unsure == "not in the picture" != there.unsure
    assert sum(confidence for _, confidence in absent.top) < 0.5
    assert "picture" not in " ".join(answer for answer, _ in absent.top)


def test_any_list_of_answers_can_be_given(answerer, coffee):
    listed = ["a trombone", "an espresso", "an apiary", "a kayak"]
    assert not {"trombone", "espresso", "apiary"} & set(answerer.description.answers)
    assert answerer.ask(coffee, "What is this?", listed).answer == "an espresso"


def test_an_option_need_not_be_a_learnt_answer(answerer, coffee):
    assert answerer.ask(coffee, "Is this a trombone or an espresso?").answer == "espresso"


def test_grounding_finds_a_named_object(answerer, coffee):
    trace = answerer.ask(coffee, "Is there a spoon?").trace
    assert [(trace.parse.words[word], coffee.labels[region]) for word, region, _ in trace.grounds.findings()] == [
        ("spoon",) * 2
    ]


def test_a_tag_is_known_with_its_label_hidden(chooser, photos, coffee):
    boxes = [{"label": "thing", "box": coffee.objects[name].box} for name in ("cup1", "spoon1")]
    scene, options = chooser.perceive(photos / "coffee.png", boxes), ["a cup", "a spoon", "a dog"]
    assert [chooser.choose(scene, f"What is [thing{n}]?", options).answer for n in (1, 2)] == [0, 1]


def test_a_wording_moves_the_confidence_of_an_open_answer_and_not_of_a_yes(answerer, coffee):
    width = answerer.description.sizes.words
    plain, harder = (answerer.changed(wording_calibration=(0,) * width + (ease,)) for ease in (0, -2))
    asked, verified = "What is in the cup?", "Is there a cup?"
    assert harder.ask(coffee, asked).confidence < plain.ask(coffee, asked).confidence - 0.05
    assert harder.ask(coffee, verified).confidence == plain.ask(coffee, verified).confidence
