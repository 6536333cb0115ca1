"""Scores without the picture."""

import random
from dataclasses import replace

from deixis.data.example import Example
from deixis.data.questions import read_questions
from deixis.scoring.baselines import blind_guesses, blind_scores

COLOURS = {"banana": "yellow", "grass": "green", "sky": "blue", "snow": "white"}


def colour_questions(count, seed):
    """Each colour is right as often as the others, so only the question's words can tell which."""
    draw = random.Random(seed)
    for number in range(count):
        thing = draw.choice(list(COLOURS))
        choices, reasons = draw.sample(list(COLOURS.values()), 4), draw.sample(list(COLOURS), 4)
        yield Example(
            number,
            f"{seed}-{number}.jpg",
            f"What color is the {thing} in photo {draw.randrange(10**6)}?",
            choices=tuple(choices),
            label=choices.index(COLOURS[thing]),
            rationales=tuple(f"that is how {reason} looks" for reason in reasons),
            rationale_label=reasons.index(thing),
        )


def as_open(examples):
    return [Example(e.id, e.image, e.question, answers=(e.choices[e.label],)) for e in examples]


def test_choices_and_rationales_are_guessed_from_the_questions_words():
    scores = blind_scores(list(colour_questions(80, 0)), list(colour_questions(40, 1)))
    assert (scores["q_a"], scores["qa_r"], scores["q_ar"]) == (100, 100, 100)


def test_an_open_guess_reads_past_the_opening_words():
    assert blind_scores(as_open(colour_questions(80, 0)), as_open(colour_questions(40, 1)))["accuracy"] == 100


def test_an_unknown_question_gets_the_commonest_answer():
    pairs = [("Is it hot?", "yes")] * 9 + [("How many cats?", "2")] * 5
    train = [Example(n, f"{n}.jpg", question, answers=(answer,)) for n, (question, answer) in enumerate(pairs)]
    assert blind_guesses(train, [Example(0, "", "How many dogs?"), Example(0, "", "Why?")]) == ["2", "yes"]


def test_one_training_picture_is_enough():
    train = [Example(n, "a.jpg", "What?", answers=(answer,)) for n, answer in enumerate(["cat", "dog", "dog"])]
    assert blind_guesses(train, train[:1]) == ["dog"]


def test_the_right_answers_being_scored_are_never_read():
    train, examples = list(colour_questions(80, 0)), list(colour_questions(40, 1))
    assert blind_scores(train, [replace(e, label=(e.label + 1) % 4) for e in examples])["q_a"] == 0


def test_it_beats_a_word_count_model_on_real_choices(shared):
    train, val = (read_questions(shared / f"coco/choices_{name}.jsonl").examples for name in ("train", "val"))
    assert blind_scores(train, val)["q_a"] > 50.7
