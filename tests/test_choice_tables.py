"""Multiple choice is told from open questions, however a table names its options and its right one."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.data.questions import read_questions
from deixis.types import DeixisError

ANIMALS = ("cat", "dog", "cow", "pig")


def read(folder, headings, *rows, **columns):
    """A table whose first columns are the picture and the question."""
    lines = [f"image,question,{headings}", *(f"a.jpg,Which?,{row}" for row in rows)]
    (path := folder / "questions.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_questions(path, columns=columns).examples


def read_json(folder, **cells):
    (path := folder / "questions.jsonl").write_text(json.dumps({"image": "a.jpg", "question": "Which?"} | cells))
    return read_questions(path).examples


OPTIONS = [
    "A,B,C,D",
    "option_1,option_2,option_3,option_4",
    "Choice A,Choice B,Choice C,Choice D",
    "opt0,opt1,opt2,opt3",
]
OPTIONS += ["answer_a,answer_b,answer_c,answer_d", "(a),(b),(c),(d)"]
POINTERS = [("label", "1"), ("label", "1.0"), ("label", "１"), ("label", "B"), ("label", "dog"), ("answer_idx", "1")]
POINTERS += [("Correct answer", "Dog"), ("correct_option", "b"), ("answer", "B"), ("answer,label", "dog,1")]


@pytest.mark.parametrize("options", [*OPTIONS, "answer_1,answer_2,answer_3,answer_4"])
def test_options_and_the_right_one_under_any_headings(tmp_path, options):
    for heading, cell in POINTERS:
        (example,) = read(tmp_path, f"{options},{heading}", f"cat,dog,cow,pig,{cell}")
        assert (example.choices, example.label, example.answers) == (ANIMALS, 1, ()), (heading, cell)


@pytest.mark.parametrize("answer", ["dog", "DOG", "(B)", "B)", "Option B", "B. dog"])
def test_an_answer_names_its_option_as_people_type_it(tmp_path, answer):
    examples = read(tmp_path, "A,B,C,D,answer", f"cat,dog,cow,pig,{answer}", "cat,dog,cow,,cow", "cat,dog,,,")
    assert [(len(example.choices), example.label) for example in examples] == [(4, 1), (3, 2), (2, None)]


@pytest.mark.parametrize(
    "cells",
    [
        {"answers": ANIMALS, "label": 1},
        {"answers": ANIMALS, "answer": 1},
        {"choices": ANIMALS, "answer": 1},
        {"choices": ANIMALS, "answers": ["dog"]},
        {"options": str(list(ANIMALS)), "answer": "dog"},
        {"options": dict(zip("ABCD", ANIMALS, strict=True)), "answer": "B"},
    ],
    ids=str,
)
def test_options_in_one_cell(tmp_path, cells):
    (example,) = read_json(tmp_path, **cells)
    assert (example.choices, example.label) == (ANIMALS, 1)


@given(st.lists(st.integers(0, 3), max_size=6), st.sampled_from([0, 1]))
def test_numbered_answers_count_as_the_whole_column_shows(tmp_path_factory, labels, first):
    labels = [*labels, 0, 3]
    rows = [f"cat,dog,cow,pig,{label + first}" for label in labels]
    examples = read(tmp_path_factory.getbasetemp(), f"{OPTIONS[1]},answer", *rows)
    assert [example.label for example in examples] == labels


def test_options_that_are_numbers(tmp_path):
    assert read(tmp_path, "A,B,C,answer", "3,1,2,2")[0].label == 2
    assert read(tmp_path, "choice_1,choice_2,choice_3,label", "3,1,2,0")[0].label == 0
    assert read(tmp_path, "choice_1,choice_2,choice_3,answer", "3,1,2,2", answer="answer")[0].label == 2
    assert read(tmp_path, "choice_1,choice_2,choice_3,answer,confidence,unsure", "3,1,2,2,0.9,")[0].label == 2


@pytest.mark.parametrize(
    ("headings", "row", "answers"),
    [
        ("answer_1,answer_2,answer_3", "red,dark red,maroon", ("red", "dark red", "maroon")),
        ("answer_1,answer_2,answer_3,label", "red,red,maroon,1", ("red", "red", "maroon")),
        ("answer_1,answer_2,label", "red,maroon,checked", ("red", "maroon")),
        ("a,b,answer", "0.5,12,red", ("red",)),
        ("options,answer", "red or blue,red", ("red",)),
        ("choice_1,choice_2,answer", ",,red", ("red",)),
        ("x1,x2,answer", "10,40,2", ("2",)),
        ("label", "red", ("red",)),
        ("grade,answer", "high,B", ("B",)),
    ],
)
def test_what_only_resembles_options_stays_an_open_question(tmp_path, headings, row, answers):
    (example,) = read(tmp_path, headings, row)
    assert (example.answers, example.choices) == (answers, ())


@pytest.mark.parametrize(
    ("headings", "row", "message"),
    [
        ("choice_1,choice_2,choice_3,answer,label", "cat,dog,cow,dog,2", "row 2: .*'cow'.*'dog'; they disagree"),
        ("A,B,C,answer,label", "cat,dog,cow,C,1", "disagree"),
        ("A,B,C,answer", "cat,dog,cow,D", "row 2: answer is 'D'.*'cat', 'dog', 'cow'"),
        ("option_1,option_2,answer", "cat,dog,horse", "row 2: answer is 'horse'"),
        ("option_1,option_2,option_3,answer", "cat,dog,cow,2", "could count from 0 or from 1"),
        ("option_1,option_2,option_3,answer", "3,1,2,2", "could mean the option '2' or the option '1'"),
        ("A,B,answer", "B,A,A", "could mean"),
        ("A,B,C,answer", "cat,,cow,C", "an empty cell"),
        ("option_1,option_3,label", "cat,cow,1", "an empty cell"),
        ("answer_1,answer_2,answer_3,answer", "cat,dog,cow,dog", "could all be right, or be options"),
        ("ending0,ending1,label", "cat,dog,1", "--column 'choices=ending0,ending1'"),
        ("options,answer", "cat|dog,B", "must be a JSON list"),
    ],
)
def test_disagreement_and_ambiguity_are_refused(tmp_path, headings, row, message):
    with pytest.raises(DeixisError, match=message):
        read(tmp_path, headings, row)


def test_column_settles_what_was_refused(tmp_path):
    table = ("answer_1,answer_2,answer_3,answer", "cat,dog,cow,dog")
    assert read(tmp_path, *table, choices="answer_1,answer_2,answer_3")[0].label == 1
    assert read(tmp_path, *table, answers="answer_1,answer_2,answer_3")[0].answers == ("cat", "dog", "cow")
    assert read(tmp_path, "ending0,ending1,label", "cat,dog,1", choices="ending")[0].label == 1
    assert read(tmp_path, "ending0,ending1,label", "cat,dog,1", answer="label")[0].answers == ("1",)
    assert read(tmp_path, "Left,Right,answer", "cat,dog,dog", choice_1="Left", choice_2="Right")[0].label == 1
    assert read(tmp_path, "option_1,option_2,option_3,answer", "cat,dog,cow,2", label="answer")[0].label == 2
