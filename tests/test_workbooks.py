"""A workbook reads as Excel shows it."""

import datetime
import io
import zipfile

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from deixis.data import xlsx
from deixis.data.questions import read_questions
from deixis.types import DeixisError

HEADER = ["image", "question", "answer"]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(folder, book, edit=None):
    """`edit` changes the first sheet's XML, to what openpyxl would not write."""
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path := folder / "questions.xlsx", "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            copy.writestr(name, edit(content.decode()) if edit and name == SHEET else content)
    return read_questions(path).examples


SHOWN = [
    (datetime.time(10, 30), "h:mm", "10:30"),
    (datetime.time(15, 5), "h:mm AM/PM", "3:05 PM"),
    (datetime.timedelta(hours=25, minutes=5), "[h]:mm", "25:05"),
    (datetime.date(2024, 3, 5), "d-mmm", "5-Mar"),
    (datetime.date(2024, 3, 5), "dd.mm.yyyy", "05.03.2024"),
    (datetime.date(2024, 3, 5), "mm-dd-yy", "2024-03-05"),  # the built-in format that follows the computer's language
    (1 / 3, "0%", "33%"),
    (0.5, "# ?/?", "1/2"),
    (5, '"$"#,##0.00', "$5.00"),
    (5, '0" cm"', "5 cm"),
    (2.675, "0.00", "2.68"),
    (123456789012345, "General", "123456789012345"),
    (4, ";;;", "4"),
    (True, "General", "TRUE"),
    ("two_x000D_\nlines_x000D_", "General", "two\r\nlines"),
]


@pytest.mark.parametrize("from_1904", [False, True])
def test_cells_read_as_excel_shows_them(tmp_path, from_1904):
    book = workbook(HEADER, *(["a.jpg", "What?", value] for value, _, _ in SHOWN))
    if from_1904:
        book.epoch = CALENDAR_MAC_1904
    for row, (_, number_format, _) in enumerate(SHOWN, 2):
        book.active.cell(row, 3).number_format = number_format
    assert [example.answers[0] for example in read(tmp_path, book)] == [shown for _, _, shown in SHOWN]


@pytest.mark.parametrize(
    ("cell", "message"), [("#N/A", "cell E2 holds the error #N/A"), ("=1+1", "cell E2 is a formula with no stored")]
)
def test_a_cell_with_no_value_is_refused_where_it_matters(tmp_path, cell, message):
    row = ["a.jpg", "Which?", "cat", "dog", cell, 0]
    with pytest.raises(DeixisError, match=f"row 2: {message}"):
        read(tmp_path, workbook(["image", "question", "choice_1", "choice_2", "choice_3", "label"], row))
    (example,) = read(tmp_path, workbook(["image", "question", "choice_1", "choice_2", "notes", "label"], row))
    assert example.choices == ("cat", "dog")


def test_a_formula_gives_its_stored_value_but_not_a_placeholder(tmp_path):
    def stored(value, kind="n"):
        return lambda xml: xml.replace('r="C2"', f'r="C2" t="{kind}"').replace("</f><v", f"</f><v>{value}</v><unused")

    book = workbook(HEADER, ["a.jpg", "How many?", "=1+1"])
    assert read(tmp_path, book, stored(2))[0].answers == ("2",)
    with pytest.raises(DeixisError, match="no stored value"):
        read(tmp_path, book, stored(0))
    book.calculation.fullCalcOnLoad = False  # as Excel saves it
    assert read(tmp_path, book, stored(0))[0].answers == ("0",)
    assert read(tmp_path, book, stored("", "str"))[0].answers == ()


def test_a_merged_value_fills_its_cells(tmp_path):
    book = workbook(["Ward 3"], HEADER, ["a.jpg", "Red?", "no"], [None, "Blue?"], ["b.jpg", None, "yes"])
    for cells in ("A1:C1", "A3:A4", "C3:C4", "B4:B5"):
        book.active.merge_cells(cells)
    assert [(example.image[-5:], example.question, *example.answers) for example in read(tmp_path, book)] == [
        ("a.jpg", "Red?", "no"),
        ("a.jpg", "Blue?", "no"),
        ("b.jpg", "Blue?", "yes"),
    ]


def test_a_banner_across_the_table_is_no_question(tmp_path):
    book = workbook(HEADER, ["Second batch"])
    book.active.merge_cells("A2:C2")
    with pytest.raises(DeixisError, match="row 2: 'question' is missing"):
        read(tmp_path, book)


def test_far_off_cells_keep_their_row_numbers_and_notes(tmp_path):
    book = workbook(HEADER)
    for column, value in ((1, "a.jpg"), (2, "Which?"), (16_384, "a note")):
        book.active.cell(1_000_000, column, value)
    (example,) = read(tmp_path, book)
    assert (example.row, [text for _, text in example.other_columns]) == (1_000_000, ["a note"])


def test_only_one_visible_sheet_may_hold_questions(tmp_path):
    book = workbook(HEADER, ["a.jpg", "Old?"])
    book.active = book.copy_worksheet(book.active)
    book.active["B2"] = "New?"
    with pytest.raises(DeixisError, match="each hold questions"):
        read(tmp_path, book)
    book.worksheets[0].sheet_state = "hidden"
    assert read(tmp_path, book)[0].question == "New?"


@pytest.mark.parametrize(
    "edit",
    [
        lambda xml: xml[: xml.index('<row r="90"') + 5],
        lambda xml: xml.replace("<v>7</v>", "<v>seven</v>"),
        lambda xml: xml.replace('t="n"', 't="s"').replace("<v>7</v>", "<v>7000</v>"),
        lambda xml: xml.replace('<row r="90"', '<row r="9000000"'),
    ],
    ids=["cut short", "not a number", "no such text", "no such row"],
)
def test_a_damaged_workbook_is_refused(tmp_path, edit):
    with pytest.raises(DeixisError, match=r"questions\.xlsx: damaged"):
        read(tmp_path, workbook(HEADER, *[["a.jpg", "How many?", 7]] * 100), edit)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_WORKBOOK_BYTES", 1_000_000)
    with pytest.raises(DeixisError, match="unpack to 2 MB; the limit is 1 MB"):
        read(tmp_path, workbook(HEADER, ["a.jpg", "Which?"]), lambda xml: xml + " " * 2_000_000)


def test_a_cell_past_the_limit_is_refused(tmp_path):
    with pytest.raises(DeixisError, match="a cell has 1,200,000 characters"):
        read(tmp_path, workbook(HEADER, ["a.jpg", "Which?"]), lambda xml: xml.replace("Which?", "ab " * 400_000))
