"""Reading predictions files, and writing servers' files."""

import csv
import io
import json

import pytest
from conftest import python, write_rows

from deixis.data.questions import read_questions
from deixis.data.sheets import SUFFIXES, write_sheet
from deixis.scoring.predictions import read_outcome, score_file
from deixis.scoring.submissions import BY_ANSWER, submission_for
from deixis.types import DeixisError

ASKED = [("a/1.jpg", "What is it?", "cat"), ("a/1.jpg", "How cold?", "-5"), ("b/1.jpg", "What is it?", "=dog")]


@pytest.fixture
def table(tmp_path):
    rows = [{"image": image, "question": question, "answer": answer} for image, question, answer in ASKED]
    return read_questions(write_rows(tmp_path / "data.jsonl", rows))


@pytest.fixture
def numbers(tmp_path):
    """Choices whose texts look like indices."""
    row = {"image": "a.jpg", "question": "How many?", "choices": ["2", "0", "1"], "label": 2}
    return read_questions(write_rows(tmp_path / "data.jsonl", [row | {"rationales": ["x", "y"], "rationale_label": 1}]))


def sheet(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        write_sheet(file, path.suffix, list(dict.fromkeys(name for row in rows for name in row)), rows)
    return path


def long_rows(answers, folder="../"):
    return [
        {"image": folder + image, "question": question, "answer": answer, "confidence": 0.75, "unsure": None}
        for (image, question, _), answer in zip(ASKED, answers, strict=True)
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_sheet_is_aligned_by_picture_and_question_in_any_order(table, tmp_path, suffix):
    outcome = read_outcome(table, sheet(tmp_path / f"out/p{suffix}", long_rows(["cow", "-5", "=dog"])[::-1]))
    assert (outcome.predicted, outcome.earned, outcome.confidences) == (["cow", "-5", "=dog"], [0, 1, 1], [0.75] * 3)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_wide_sheet_has_a_column_for_each_question(table, tmp_path, suffix):
    rows = [{"image": "b/1.jpg", "What is it?": "cat"}, {"image": "a/1.jpg", "What is it?": "cat", "How cold?": "-5"}]
    assert read_outcome(table, sheet(tmp_path / f"p{suffix}", rows)).earned == [1, 1, 0]


def test_a_moved_sheet_still_scores_but_one_about_other_pictures_does_not(table, tmp_path):
    moved = sheet(tmp_path / "elsewhere/p.csv", long_rows(["cat"] * 3, folder=""))
    assert read_outcome(table, moved).earned == [1, 0, 0]
    for folder in ("a", "b", "elsewhere/a", "elsewhere/b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.jpg").touch()
    with pytest.raises(DeixisError, match=r"3 missing .* 3 extra"):
        read_outcome(table, moved)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_row_with_an_error_is_neither_dropped_nor_scored(table, tmp_path, suffix):
    rows = long_rows(["cat", "-5", None])
    rows[2]["error"] = "damaged image"
    with pytest.raises(DeixisError, match=r"row [34] \(damaged image\)"):
        read_outcome(table, sheet(tmp_path / f"out/p{suffix}", rows))
    assert read_outcome(table, tmp_path / f"out/p{suffix}", only=table.examples[:2]).earned == [1, 1]


def test_missing_extra_and_repeated_ids_are_listed(table, tmp_path):
    rows = [{"id": number, "answer": "cat"} for number in (0, 1, 1, 7)]
    with pytest.raises(DeixisError, match=r"1 missing \(2\); 1 extra \(7\); 1 repeated \(1\)"):
        score_file(table, write_rows(tmp_path / "p.jsonl", rows))


def test_ids_that_fit_by_chance_do_not_hide_other_questions(table, tmp_path):
    rows = [{"id": number, "question": "Who took it?", "answer": "cat"} for number in range(3)]
    with pytest.raises(DeixisError, match=r"row 1: answers 'Who took it\?'"):
        score_file(table, write_rows(tmp_path / "p.jsonl", rows))


def test_another_programs_copy_of_the_right_answer_is_not_its_prediction(table, tmp_path):
    rows = [{"index": number, "answer": asked[2], "prediction": "cat"} for number, asked in enumerate(ASKED)]
    assert read_outcome(table, sheet(tmp_path / "p.xlsx", rows)).earned == [1, 0, 0]


def test_score_needs_no_images_and_loads_no_heavy_library(table, tmp_path):
    rows = [{"id": "2", "answer": "yes"}, {"id": 0, "answer": "Cat"}, {"id": 1, "answer": -5.0}]
    predictions = write_rows(tmp_path / "p.jsonl", rows)
    done = python("-X", "importtime", "-m", "deixis", "score", table.path, predictions, "--json")
    assert json.loads(done.stdout)["by_answer_type"] == {"number": 100, "other": 50}
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "deixis.scoring" in imported and not imported & {"torch", "pyarrow", "pandas", "huggingface_hub"}


@pytest.mark.parametrize(
    ("suffix", "answer", "rationale", "q_a"),
    [
        (".jsonl", 2, 1, 100),
        (".jsonl", 1, 1, 0),
        (".jsonl", "C", "y", 100),
        (".csv", "1", "y", 100),
        (".csv", "2", "y", 0),
        (".xlsx", "1", "y", 100),
        (".parquet", "1", "y", 100),
        (".parquet", "2", "y", 0),
    ],
)
def test_json_gives_an_options_index_and_a_sheet_its_text(numbers, tmp_path, suffix, answer, rationale, q_a):
    result = score_file(numbers, sheet(tmp_path / f"p{suffix}", [{"id": 0, "answer": answer, "rationale": rationale}]))
    assert (result["q_a"], result["qa_r"]) == (q_a, 100)


@pytest.mark.parametrize(
    ("suffix", "row", "message"),
    [
        (".jsonl", {"answer": "2"}, "one option's text and another's number"),
        (".jsonl", {"answer": 3}, "from 0 to 2"),
        (".jsonl", {"answer": True}, "from 0 to 2"),
        (".csv", {"answer": "7"}, "must be one of"),
        (".csv", {"answer": "C. 2"}, "must be one of"),
        (".jsonl", {"answer": 0, BY_ANSWER: [[1, 0]]}, "given for 1 answers"),
        (".jsonl", {"answer": 0, BY_ANSWER: [[1, 0, 0]] * 3}, "3 probabilities for 2 options"),
    ],
)
def test_an_unclear_option_is_refused(numbers, tmp_path, suffix, row, message):
    with pytest.raises(DeixisError, match=message):
        score_file(numbers, sheet(tmp_path / f"p{suffix}", [{"id": 0} | row]))


@pytest.mark.parametrize(("answer", "q_a"), [("pig", 0), ("dog", 100)])
def test_options_listed_as_answers_are_not_all_right(tmp_path, answer, q_a):
    row = {"image": "a.jpg", "question": "Which animal?", "answers": ["cat", "dog", "cow", "pig"], "label": 1}
    questions = read_questions(write_rows(tmp_path / "data.jsonl", [row]))
    assert score_file(questions, write_rows(tmp_path / "p.jsonl", [{"id": 0, "answer": answer}]))["q_a"] == q_a


def vcr(folder, ids, with_rationales=True):
    four = [["a"], ["b"], ["c"], ["d"]]
    row = {"img_fn": "x.jpg", "metadata_fn": "x.json", "objects": [], "question": ["Why"], "answer_choices": four}
    rows = [row | {"annot_id": name, "answer_label": n} for n, name in enumerate(ids)]
    if with_rationales:
        rows = [row | {"rationale_choices": four, "rationale_label": 3 - n} for n, row in enumerate(rows)]
    return read_questions(write_rows(folder / "val.jsonl", rows), with_boxes=False)


def leaderboard(questions, prediction):
    with (path := questions.path.with_name("out.csv")).open("wb") as file:
        submission_for(questions).write(file, questions, [prediction] * len(questions.examples))
    return path, list(csv.reader(io.StringIO(path.read_text())))


ANSWERED = {"answer": 0, "answer_probabilities": [0.7, 0.1, 0.1, 0.1]}
REASONED = ANSWERED | {BY_ANSWER: [[float(r == 3 - a) for r in range(4)] for a in range(4)]}


def test_the_leaderboard_conditions_each_group_on_its_own_answer(tmp_path):
    questions = vcr(tmp_path, ["val-0", "val-1"])
    path, (header, *_) = leaderboard(questions, REASONED)
    assert (len(header), header[1], header[6]) == (21, "answer_0", "rationale_conditioned_on_a0_1")
    result = score_file(questions, path)
    assert (result["q_a"], result["qa_r"], result["q_ar"]) == (50, 100, 50)


def test_ids_stay_text_in_the_leaderboards_file(tmp_path):
    questions = vcr(tmp_path, ["=1+1", "\t=2+2", " @A1", "'=3"])
    path, (_, *rows) = leaderboard(questions, REASONED)
    assert [row[0] for row in rows] == ["'=1+1", "'\t=2+2", "' @A1", "''=3"]
    assert score_file(questions, path)["q_a"] == 25


def test_the_leaderboard_is_never_filled_with_even_odds(tmp_path):
    questions = vcr(tmp_path, ["val-0"])
    assert submission_for(questions).needs_rationales
    with pytest.raises(DeixisError, match="needs rationales"):
        leaderboard(questions, ANSWERED)

    questions = vcr(tmp_path, ["val-0"], with_rationales=False)
    path, (_, row) = leaderboard(questions, ANSWERED)
    assert not submission_for(questions).needs_rationales and row[5:] == [""] * 16
    assert (score_file(questions, path)["q_a"], score_file(questions, path)["qa_r"]) == (100, None)


def test_a_server_is_never_sent_an_error_and_a_table_has_no_server(table, tmp_path):
    assert submission_for(table) is None
    with pytest.raises(DeixisError, match="row 1: damaged image"):
        leaderboard(vcr(tmp_path, ["val-0"]), {"answer": None, "error": "damaged image"})
