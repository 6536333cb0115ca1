"""From a folder of pictures to a sheet, and from corrected sheets to better models."""

import csv
import json
import shutil

import numpy as np
import openpyxl
import pytest
from conftest import read_rows, write_rows
from hypothesis import given
from hypothesis import strategies as st
from runs import edit, train

import deixis
from deixis.data.example import Example
from deixis.data.questions import read_questions
from deixis.data.splits import hold_out, number_folds, number_units
from deixis.types import DeixisError

QUESTIONS = ["What animal is this?", "Is there a cup?"]
LEARNS = {"preset": "small", "epochs": 40, "settings": {"batch_size": 32}}  # whole batches, so that it ends steadily


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def folder(photos, tmp_path):
    (tmp_path / "photos/2024").mkdir(parents=True)
    shutil.copy(photos / "chelsea.png", tmp_path / "photos/=cat.png")
    shutil.copy(photos / "coffee.png", tmp_path / "photos/2024/coffee.png")
    (tmp_path / "photos/broken.jpg").write_text("no picture")
    return tmp_path / "photos"


def test_a_folder_becomes_a_workbook_with_bad_files_in_their_own_rows(folder, tmp_path, cli):
    done = cli("predict", folder, "-q", QUESTIONS[0], "-q", QUESTIONS[1], "--out", tmp_path / "answers.xlsx", "--json")
    assert (json.loads(done.stdout)["questions"], json.loads(done.stdout)["errors"]) == (6, 2)
    header, *cells = openpyxl.load_workbook(tmp_path / "answers.xlsx").active.values
    assert header == ("image", "question", "answer", "confidence", "unsure", "error", "evidence")
    rows = {(row[0], row[1]): dict(zip(header, row, strict=True)) for row in cells}
    cat, broken = rows["photos/=cat.png", QUESTIONS[0]], rows["photos/broken.jpg", QUESTIONS[0]]
    assert (cat["answer"], cat["unsure"], rows["photos/2024/coffee.png", QUESTIONS[1]]["answer"]) == (
        "cat",
        None,
        "yes",
    )
    assert broken["answer"] is None and "not an image" in broken["error"] and cat["evidence"]


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_a_sheet_of_predictions_reads_back_as_labels(folder, tmp_path, suffix, wide):
    deixis.predict(folder, sheet := tmp_path / f"sheets/answers{suffix}", questions=QUESTIONS, wide=wide)
    labels = {(example.image, example.question): example.answers for example in read_questions(sheet).examples}
    assert len(labels) == 6 and labels[str(folder / "=cat.png"), QUESTIONS[0]] == ("cat",)
    assert labels[str(folder / "broken.jpg"), QUESTIONS[0]] == ()
    assert (deixis.score(sheet, sheet)["accuracy"], deixis.evaluate(sheet)["unlabelled"]) == (100, 2)


def test_a_sheet_keeps_the_inputs_columns_and_marks_low_confidence(data, photos, tmp_path):
    edit(data, lambda number: {"Ward": f"w{number}", "confidence": "mine"})
    deixis.predict(data, tmp_path / "out.csv", answers=["red", "blue"], min_confidence=1)
    rows = read_csv(tmp_path / "out.csv")
    assert [rows[0][name] for name in ("Ward", "input confidence", "expected")] == ["w0", "mine", "red"]
    assert all(row["unsure"] for row in rows)
    assert {row["answer"] for row in rows} <= {"red", "blue", "none of these"}
    for minimum, unsure in ((1, "low confidence"), (0, "")):
        deixis.predict(photos, tmp_path / "out.csv", questions=["Is there a cat?"], min_confidence=minimum)
        assert unsure in {row["unsure"] for row in read_csv(tmp_path / "out.csv")}


def test_choices_are_text_in_a_sheet_and_an_index_in_json_lines(shapes, tmp_path):
    rows = read_rows(shapes / "choices.jsonl")[:3]
    table = write_rows(tmp_path / "q.jsonl", [*rows[:2], rows[2] | {"question": "Is [dog1] here?"}])
    for name in ("out.csv", "out.jsonl"):
        deixis.predict(table, tmp_path / name, images=shapes)
    sheet, lines = read_csv(tmp_path / "out.csv"), read_rows(tmp_path / "out.jsonl")
    assert sheet[0]["answer"] == rows[0]["choices"][lines[0]["answer"]] and "[dog1] names no box" in lines[2]["error"]
    assert read_questions(tmp_path / "out.csv").examples[0].label == lines[0]["answer"]


def test_review_puts_a_wrong_label_first_and_its_sheet_trains(data, tmp_path):
    edit(data, lambda number: {0: {"answer": "blue"}, 9: {"answer": ""}}.get(number, {}))
    train(data, tmp_path / "model", val="none", **LEARNS)
    sheet = tmp_path / "review.csv"
    assert deixis.review(data, sheet, tmp_path / "model")["to_label"] == 1
    rows = read_csv(sheet)
    assert [rows[0][name] for name in ("review", "row", "answer")] == ["check", "1", "blue"]
    assert [(row["row"], row["answer"]) for row in rows if row["review"] == "label"] == [("10", "")]
    before, after = (
        {(e.image, e.question, e.answers) for e in read_questions(path).examples} for path in (data, sheet)
    )
    assert before == after


@pytest.fixture
def old_and_new(data, tmp_path):
    """A model of the first nine pictures, and a few new rows that never say no."""
    rows = read_rows(data)
    train(write_rows(data, rows[:18]), tmp_path / "old", val="none", **LEARNS)
    return tmp_path / "old", write_rows(
        data.with_name("new.jsonl"), [row for row in rows[18:] if row["answer"] != "no"]
    )


def test_an_update_rehearses_the_old_rows_and_scores_both_models(old_and_new, data, tmp_path):
    old, new = old_and_new
    update = deixis.train("stcgn", new, tmp_path / "new", start=old, epochs=3)["update"]
    assert (update["new_data"]["questions"], update["old_data"]["questions"]) == (4, 18)
    assert "no" in deixis.load(tmp_path / "new").description.answers
    assert deixis.evaluate(data, tmp_path / "new")["accuracy"] == update["old_data"]["after"] == 100


def test_an_update_that_forgets_or_cannot_be_checked_is_refused(old_and_new, data, tmp_path):
    old, new = old_and_new
    contrary = write_rows(data.with_name("contrary.jsonl"), [row | {"answer": "pink"} for row in read_rows(new)] * 40)
    with pytest.raises(DeixisError, match="would fall from 100"):
        train(contrary, tmp_path / "worse", start=old, preset=None, epochs=1, settings={"rate": 0.1})
    assert not (tmp_path / "worse/model.json").exists()
    data.unlink()
    with pytest.raises(DeixisError, match="cannot be found, and 4 rows alone"):
        deixis.train("stcgn", new, tmp_path / "blind", start=old)


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from([None, "a", "b"])), min_size=2, max_size=40))
def test_no_picture_or_group_is_on_two_sides(rows):
    examples = [Example(number, "", "", group=group) for number, (_, group) in enumerate(rows)]
    units = number_units(examples, [picture for picture, _ in rows], [str(picture) for picture, _ in rows])
    if units.max() == 0:
        return
    for sides in (number_folds(units, 5), hold_out(units, 0.1, 5000)):
        assert len(np.unique(sides)) > 1
        side_of = {}
        for (picture, group), side in zip(rows, sides, strict=True):
            assert all(side_of.setdefault(key, side) == side for key in (picture, group) if key is not None)
