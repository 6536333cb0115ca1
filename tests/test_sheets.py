"""Sheets are written so that text stays text, and read back as they were written."""

import csv
import io
import shutil
import subprocess

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deixis.data import sheets
from deixis.data.questions import read_questions
from deixis.data.sheets import SUFFIXES, write_sheet
from deixis.data.table_files import sheet_records
from deixis.types import DeixisError

FORMULAS = ["=1+1", "\t=1+1", "\r=1+1", " @SUM(1)", "+1+1", "-ve", "+' or '-'"]
TEXTS = [*FORMULAS, "007", "1/2", "-5", "#N/A", "TRUE", "a\x01b", "_x000D_", "'=kept", "'+' or '-'?", "café 猫 🐈"]


class Pipe(io.RawIOBase):
    def __init__(self):
        self.data = b""

    def writable(self):
        return True

    def write(self, data):
        self.data += bytes(data)
        return len(data)


def written(folder, suffix, rows):
    write_sheet(pipe := Pipe(), suffix, list(rows[0]), iter(rows))
    assert not pipe.closed
    (path := folder / f"sheet{suffix}").write_bytes(pipe.data)
    return path


def answers_in(path):
    return [row["answer"].strip() for _, row in sheet_records(path)]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_text_reads_back(tmp_path, suffix):
    path = written(tmp_path, suffix, [{"id": number, "answer": text} for number, text in enumerate(TEXTS)])
    assert answers_in(path) == [text.strip() for text in TEXTS]


cell_texts = st.text(st.sampled_from("=+-@'\"\t\r _x0D,1é") | st.characters(exclude_categories=["Cs"]), max_size=12)


@settings(max_examples=25)
@given(st.lists(cell_texts, min_size=1, max_size=20), st.sampled_from(SUFFIXES))
def test_any_text_reads_back(tmp_path_factory, texts, suffix):
    texts = [text.replace("\ufeff", "") for text in texts]
    rows = [{"id": number, "answer": text, "confidence": 0.5} for number, text in enumerate(texts)]
    assert answers_in(written(tmp_path_factory.getbasetemp(), suffix, rows)) == [text.strip() for text in texts]


def test_csv_has_no_formula_and_announces_its_encoding(tmp_path):
    data = written(tmp_path, ".csv", [{"=heading": text} for text in FORMULAS]).read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    assert [cell[0] for (cell,) in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))] == ["'"] * 8


def test_a_workbook_has_text_cells_and_a_frozen_header_with_filters(tmp_path):
    rows = [{"answer": text, "question": "Why? " * 5, "confidence": 0.25} for text in TEXTS]
    sheet = openpyxl.load_workbook(written(tmp_path, ".xlsx", rows)).active
    assert [{cell.data_type for cell in sheet[column][1:]} for column in "AC"] == [{"s"}, {"n"}]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", f"A1:C{len(rows) + 1}")
    assert sheet.column_dimensions["B"].width > 25 > sheet.column_dimensions["C"].width


def test_more_rows_than_excel_holds_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "EXCEL_ROWS", 3)
    assert len(answers_in(written(tmp_path, ".xlsx", [{"answer": "yes"}] * 2))) == 2
    with pytest.raises(DeixisError, match="holds 3 rows"):
        written(tmp_path, ".xlsx", [{"answer": "yes"}] * 3)


def test_a_parquet_column_takes_the_type_that_suits_all_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "PARQUET_GROUP_ROWS", 1)
    rows = [{"id": 1, "count": 1, "confidence": None, "error": None}, {"id": "b", "confidence": 0.5, "error": "gone"}]
    assert [row for _, row in sheet_records(written(tmp_path, ".parquet", rows))] == [
        {"id": "1", "count": 1, "confidence": None, "error": None},
        {"id": "b", "count": None, "confidence": 0.5, "error": "gone"},
    ]


def predicted(answer, error=None, **others):
    said = {"answer": answer, "confidence": 0.5, "unsure": None, "error": error, "evidence": "dog1", "expected": "cow"}
    return {"image": "../a.jpg", "question": "Which?"} | said | others


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_long_sheet_of_predictions_is_a_table_of_questions(tmp_path, suffix):
    rows = [predicted("-ve", Ward="007"), predicted(None, "not an image", Ward="2")]
    examples = read_questions(written(tmp_path, suffix, rows)).examples
    assert [example.answers for example in examples] == [("-ve",), ()]
    assert examples[0].image == str(tmp_path.parent / "a.jpg")
    assert examples[0].other_columns == (("expected", "cow"), ("Ward", "007"))


@pytest.mark.parametrize(("suffix", "answer"), [(".csv", "0"), (".xlsx", "0"), (".jsonl", 1)])
def test_predicted_choices_are_text_in_a_sheet_and_an_index_in_json(tmp_path, suffix, answer):
    rows = [predicted(answer, choice_1="1", choice_2="0"), predicted(None, "gone", choice_1="1", choice_2="0")]
    assert [example.label for example in read_questions(written(tmp_path, suffix, rows)).examples] == [1, None]


def test_a_wide_sheet_of_predictions_is_a_table_of_questions(tmp_path):
    row = {"image": "a.jpg"}
    for question, answer in (("Is it red?", "yes"), ("Name the room", "hall")):
        row |= {question: answer, f"{question} (confidence)": 0.5, f"{question} (unsure)": None}
    examples = read_questions(written(tmp_path, ".xlsx", [row | {"error": None, "Ward": "3"}])).examples
    assert [(e.id, e.row, e.question, e.answers, e.other_columns) for e in examples] == [
        (0, 2, "Is it red?", ("yes",), (("Ward", "3"),)),
        (1, 2, "Name the room", ("hall",), (("Ward", "3"),)),
    ]


def test_a_row_added_by_hand_gets_an_id_of_its_own(tmp_path):
    rows = [predicted("cat", id=1), predicted("dog", id=None)]
    assert len({example.id for example in read_questions(written(tmp_path, ".csv", rows)).examples}) == 2


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_workbook_survives_being_saved_by_libreoffice(tmp_path):
    path = written(tmp_path, ".xlsx", [predicted(text) for text in TEXTS])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "saved", path]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    examples = read_questions(tmp_path / "saved" / path.name).examples
    assert [example.answers for example in examples] == [(text.strip(),) for text in TEXTS]


def test_the_chosen_rationale_of_a_predicted_row_is_its_right_one(tmp_path):
    row = predicted("dog", rationale="it barks", choice_1="cat", choice_2="dog")
    row |= {"rationale_1": "it barks", "rationale_2": "it purrs"}
    (example,) = read_questions(written(tmp_path, ".csv", [row])).examples
    assert (example.label, example.rationale_label) == (1, 0)


def test_a_sheet_for_review_keeps_the_users_own_answers(tmp_path):
    row = {"image": "a.jpg", "question": "Which?", "review": "check", "row": 7, "answer": '["red", "pink"]'}
    row |= {"suggested": "blue", "confidence": 0.9, "unsure": None, "doubt": 0.8, "error": None}
    assert read_questions(written(tmp_path, ".xlsx", [row])).examples[0].answers == ("red", "pink")
