import csv
import json

import pytest
from conftest import python, read_rows, write_rows
from hypothesis import given
from hypothesis import strategies as st

import deixis
from deixis.data.example import Example
from deixis.data.questions import read_questions
from deixis.scoring.answers import Targets, answer_score, build_vocabulary, match_key
from deixis.scoring.calibration import calibration_error, interval
from deixis.scoring.metrics import blind_guesses, percent
from deixis.scoring.submissions import BY_ANSWER, write_predictions
from deixis.scoring.vqa_rule import NUMBERS, REWRITES, normalise, vqa_score
from deixis.types import DeixisError

OFFICIAL = "v2_OpenEnded_mscoco_val2014_questions.json"


def test_every_case_scores_as_the_official_scorer_did(shared):
    cases = read_rows(shared / "formats/vqa-scoring/cases.jsonl")
    assert len(cases) == 400
    assert [round(100 * vqa_score(case["prediction"], case["answers"]), 2) for case in cases] == [
        case["score"] for case in cases
    ]


def test_the_rewritten_words_are_exactly_the_official_ones(shared):
    official = dict(
        line.split("\t") for line in (shared / "formats/vqa-scoring/rewritten-words.tsv").read_text().splitlines()
    )
    assert {word: new for word, new in REWRITES.items() if word not in (*NUMBERS, "none")} == official


def test_a_real_results_file_gets_its_official_score(shared):
    folder = shared / "formats/vqa-scoring"
    result = deixis.score(folder / OFFICIAL, folder / "results.json")
    assert (result["accuracy"], result["by_answer_type"]) == (76.86, {"yes/no": 74.87, "number": 0, "other": 77.91})


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("t-shirt - red", "tshirt red"),
        ("1,000 t-shirts", "1000 tshirts"),
        ("red,blue", "red blue"),
        ("3.5", "3.5"),
        ("a.m.", "am"),
        ("Dont", "don't"),
        ("." * 40, "." * 8),
    ],
)
def test_the_normalisers_quirks(text, normal):
    assert normalise(text) == normal


@given(st.integers(0, 10))
def test_leaving_one_out(matches):
    assert vqa_score("a1", ["a1"] * matches + ["b1"] * (10 - matches)) == pytest.approx(min(0.3 * matches, 1))


def test_unanimous_answers_are_not_normalised():
    assert (vqa_score("Yes", ["yes"] * 10), vqa_score("Yes", ["yes"] * 9 + ["no"])) == (0, 1)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Yes", "yes ", 1),
        ("2", "2.0", 1),
        ("10", "10.00", 1),
        (".5", "0.50", 1),
        ("007", "7", 0),
        ("ER+", "ER-", 0),
        ("10", "1", 0),
        ("None", "0", 0),
        ("1e3", "1000", 0),
    ],
)
def test_other_than_ten_answers_need_a_match(first, second, same):
    assert answer_score(first, [second]) == same


@given(st.integers(), st.integers())
def test_different_numbers_never_match(first, second):
    assert (match_key(f"{first}.0") == match_key(str(second))) == (first == second)


def test_the_vocabulary_and_targets_follow_the_scoring_rules():
    panel = ["t-shirt"] * 7 + ["t shirt", "top", "top"]
    vocabulary = build_vocabulary(
        [["yes"], ["yes"], ["Yes "], ["ER+"], ["ER-"], ["2"], ["2.0"], panel, ["T-shirt"], ["top"]], 1
    )
    assert sorted(map(match_key, vocabulary)) == ["2", "er+", "er-", "t-shirt", "top", "yes"]
    named = {match_key(vocabulary[index]): target for index, target in Targets(vocabulary)(panel).items()}
    assert named == pytest.approx({"t-shirt": 1, "top": 2 / 3})
    assert Targets(vocabulary)(["er-"]) == {vocabulary.index("ER-"): 1}


def test_halves_round_up():
    assert percent([1] + [0] * 799) == 0.13


def test_calibration_error_and_intervals():
    assert calibration_error([0.95] * 4 + [0.25] * 4, [1, 1, 0, 0, 1, 0, 0, 0]) == pytest.approx(0.45 / 2)
    assert interval([1] * 50 + [0] * 50) == pytest.approx((40.38, 59.62), abs=0.01)


def test_the_blind_guess_follows_the_opening_words():
    train = [
        Example(0, "", question, answers=(answer,))
        for question, answer in [("Is it hot?", "yes")] * 9 + [("How many cats?", "2")] * 5
    ]
    assert blind_guesses(train, [Example(0, "", "How many dogs?"), Example(0, "", "Why?")]) == ["2", "yes"]


@pytest.fixture
def table(tmp_path):
    return write_rows(
        tmp_path / "data.jsonl",
        [{"image": "absent.jpg", "question": "What?", "answer": answer} for answer in ("cat", 2, "no")],
    )


def test_missing_extra_and_repeated_ids_are_listed(table, tmp_path):
    rows = [{"id": number, "answer": "cat"} for number in (0, 1, 1, 7)]
    with pytest.raises(DeixisError, match=r"1 missing \(2\); 1 extra \(7\); 1 repeated \(1\)"):
        deixis.score(table, write_rows(tmp_path / "p.jsonl", rows))


def test_score_needs_no_images_and_never_imports_torch(table, tmp_path):
    predictions = write_rows(
        tmp_path / "p.jsonl", [{"id": "2", "answer": "yes"}, {"id": 0, "answer": "Cat"}, {"id": 1, "answer": 2.0}]
    )
    done = python("-X", "importtime", "-m", "deixis", "score", table, predictions, "--json")
    assert json.loads(done.stdout)["by_answer_type"] == {"number": 100, "other": 100, "yes/no": 0}
    assert "deixis.scoring" in done.stderr and " torch" not in done.stderr


def test_the_leaderboard_conditions_each_group_on_its_own_answer(tmp_path):
    four = [["a"], ["b"], ["c"], ["d"]]
    row = {
        "img_fn": "x.jpg",
        "metadata_fn": "x.json",
        "objects": [],
        "question": ["Why"],
        "answer_choices": four,
        "rationale_choices": four,
    }
    data = write_rows(
        tmp_path / "val.jsonl",
        [row | {"annot_id": f"={n}", "answer_label": n, "rationale_label": 3 - n} for n in (0, 1)],
    )
    prediction = {
        "answer": 0,
        "answer_probabilities": [0.7, 0.1, 0.1, 0.1],
        BY_ANSWER: [[float(r == 3 - a) for r in range(4)] for a in range(4)],
    }
    write_predictions(out := tmp_path / "out.csv", read_questions(data, with_boxes=False), [prediction] * 2)
    header, first, _ = csv.reader(out.read_text().splitlines())
    assert (len(header), header[1], header[6], header[-1]) == (
        21,
        "answer_0",
        "rationale_conditioned_on_a0_1",
        "rationale_conditioned_on_a3_3",
    )
    assert first[0] == "'=0"  # not a formula
    result = deixis.score(data, out)
    assert (result["q_a"], result["qa_r"], result["q_ar"]) == (50, 100, 50)
