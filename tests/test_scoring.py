import unicodedata

import numpy as np
import pytest
from conftest import read_rows
from hypothesis import given
from hypothesis import strategies as st

import deixis
from deixis.data.example import Example
from deixis.scoring.answers import Targets, answer_score, build_vocabulary, match_key
from deixis.scoring.calibration import calibration_error, interval
from deixis.scoring.intervals import interval_by_picture, paired_test
from deixis.scoring.metrics import percent, score_open
from deixis.scoring.rules import example_score
from deixis.scoring.vqa_rule import NUMBERS, REWRITES, normalise, vqa_score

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
        ("2,5", "2.5", 1),
        ("-0,125", "-.125", 1),
        ("1234,567", "1234.567", 1),
        ("1,000", "1", 0),
        ("1,500", "1.5", 0),
        ("1,2,3", "1.2.3", 0),
        ("caf\u00e9", "CAFE\u0301", 1),
        ("caf\u00e9", "cafe", 0),
        ("\uff11\uff12", "12.0", 1),
        ("man\u2019s", "man's", 1),
        ("\u22125", "-5", 1),
        ("\u200bred", "red", 1),
        ("10\u00b2", "102", 0),
    ],
)
def test_other_than_ten_answers_need_a_match(first, second, same):
    assert answer_score(first, [second]) == same


@given(st.integers(), st.integers())
def test_different_numbers_never_match(first, second):
    assert (match_key(f"{first}.0") == match_key(str(second))) == (first == second)


@given(st.text(max_size=12), st.sampled_from(["NFC", "NFD"]))
def test_unicodes_equivalent_spellings_always_match(text, form):
    assert match_key(unicodedata.normalize(form, text)) == match_key(text)


def panel(**votes):
    """Ten answers: those named, and the rest all different from them."""
    answers = [answer.replace("_", " ") for answer, count in votes.items() for _ in range(count)]
    return (*answers, *["other"] * (10 - len(answers)))


# Worked by hand from each scorer's source. With 0, 1, 2, 3 and more matching people, leaving one out gives
# 0, 30, 60, 90 and 100; the scorers differ in what they normalise first.
@pytest.mark.parametrize(
    ("answers", "prediction", "vqa", "vizwiz", "textvqa", "vlmevalkit"),
    [
        (panel(yes=10), "yes", 100, 100, 100, 100),
        (panel(yes=10), " yes\n", 100, 100, 100, 100),
        (panel(yes=10), "Yes", 0, 100, 100, 100),
        (panel(yes=9), "Yes.", 100, 100, 100, 100),
        (("2",) * 10, "two", 0, 100, 100, 100),
        (panel(none=10), "none", 100, 0, 100, 100),
        (panel(none=1), "none", 30, 0, 30, 30),
        (panel(none=2, **{"0": 2}), "0", 100, 60, 100, 100),
        (("t-shirt",) * 10, "t shirt", 0, 0, 100, 100),
        (panel(**{"t-shirt": 9}), "t shirt", 100, 0, 100, 100),
        (panel(the_cat=4), "cat", 100, 0, 100, 100),
        (panel(a=4), "", 100, 0, 100, 100),
        (panel(y=2), "y", 60, 60, 60, 60),
        (panel(y=3), "y", 90, 90, 90, 90),
        (panel(**{"red,blue": 4}), "red blue", 100, 0, 0, 100),
        (panel(**{"man 's": 4}), "man's", 0, 0, 100, 0),
        (panel(**{"don't": 3}), "dont", 90, 90, 90, 90),
        (panel(**{"3.5": 4}), "35", 0, 0, 0, 0),
    ],
)
def test_ten_answers_score_as_each_published_scorer_would(answers, prediction, vqa, vizwiz, textvqa, vlmevalkit):
    expected = {None: vqa, "vizwiz": vizwiz, "textvqa": textvqa, "vlmevalkit": vlmevalkit}
    examples = {rule: Example(0, "a.jpg", "What?", answers=answers, rule=rule) for rule in expected}
    assert {rule: round(100 * example_score(example, prediction)) for rule, example in examples.items()} == expected


def test_the_total_is_a_plain_mean_overall_and_by_type():
    cases = [(panel(yes=3), "yes/no"), (panel(yes=1), "yes/no"), (panel(yes=2), "other")]
    examples = [Example(n, f"{n}.jpg", "?", answers=votes, answer_type=kind) for n, (votes, kind) in enumerate(cases)]
    result = score_open(examples, ["yes", "yes", "no"])
    assert (result["accuracy"], result["by_answer_type"]) == (40, {"other": 0, "yes/no": 60})


@pytest.mark.parametrize(("prediction", "score"), [("dog", 1), ("DOG ", 1), ("pig", 0), ("1", 0), ("cow", 0)])
def test_among_choices_only_the_right_option_scores(prediction, score):
    example = Example(0, "a.jpg", "Which?", answers=("cat", "dog", "pig"), choices=("cat", "dog", "pig"), label=1)
    assert example_score(example, prediction) == score


def test_an_option_that_differs_only_in_case_is_still_wrong():
    example = Example(0, "a.jpg", "Which unit?", choices=("mW", "MW"), label=0)
    assert [example_score(example, text) for text in ("mW", "MW", "mw")] == [1, 0, 0]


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


@pytest.mark.parametrize(
    ("right", "asked", "jeffreys"), [(50, 100, (40.3, 59.7)), (10, 10, (78.3, 100)), (0, 17, (0, 13.5))]
)
def test_with_a_question_a_picture_the_interval_is_the_textbook_one(right, asked, jeffreys):
    scores = [1] * right + [0] * (asked - right)
    assert interval_by_picture(scores, range(asked)) == pytest.approx(jeffreys, abs=1)


def test_repeating_a_pictures_question_adds_no_certainty():
    scores, pictures = [1, 0, 1, 1] * 5, list(range(20))
    assert interval_by_picture(scores * 10, pictures * 10) == interval_by_picture(scores, pictures)
    examples = [Example(n, f"{n % 20}.jpg", "?", answers=("a",)) for n in range(200)]
    answers = ["a" if score else "b" for score in scores * 10]
    assert score_open(examples, answers)["interval"] == list(interval_by_picture(scores, pictures))


def test_intervals_hold_the_true_score_about_95_times_in_100():
    random, pictures, held = np.random.default_rng(0), np.repeat(range(25), 5).tolist(), 0
    for _ in range(200):
        ease = random.beta(1.2, 0.8, (25, 1))  # its mean is 0.6
        low, high = interval_by_picture((random.random((25, 5)) < ease).ravel() * 1.0, pictures)
        held += low <= 60 <= high
    assert 182 <= held <= 197


@given(st.lists(st.tuples(st.sampled_from([0, 0.3, 0.6, 1]), st.integers(0, 5)), min_size=1, max_size=20))
def test_an_interval_holds_the_score_and_is_never_a_point(rows):
    scores, pictures = zip(*rows, strict=True)
    low, high = interval_by_picture(scores, pictures)
    assert 0 <= low - 0.01 * bool(low) <= percent(scores) <= high + 0.01 and low < high <= 100


def test_the_paired_test_is_the_sign_test_over_pictures():
    first, second = [1] * 9 + [0] + [1] * 30, [0] * 9 + [1] + [1] * 30
    difference, (low, high), p = paired_test(first, second, range(40))
    assert (difference, p) == (20, pytest.approx(22 / 1024, abs=0.004)) and 0 < low < 20 < high
    assert paired_test(second, first, range(40)).difference == -20
    assert paired_test(first, second, [0] * 9 + list(range(1, 32))).p == 1  # the nine wins were all one picture


def test_equal_models_do_not_differ():
    difference, (low, high), p = paired_test([1, 0, 0.3] * 9, [1, 0, 0.3] * 9, range(27))
    assert (difference, p) == (0, 1) and low < 0 < high
