import csv
import io
import json
from dataclasses import replace
from types import SimpleNamespace
from unicodedata import normalize

import numpy as np
import openpyxl
import pytest
from conftest import write_rows
from hypothesis import example as also
from hypothesis import given
from hypothesis import strategies as st

from deixis.data.questions import read_questions
from deixis.data.reading import Reading
from deixis.data.records import to_text
from deixis.data.table import read_table
from deixis.types import DeixisError

HEADER = ["image", "question", "answer"]
ROWS = [
    ["pics/a.jpg", "Café, or “not”?", "None"],
    ["pics/b.jpg", "Which code; if any?", "007"],
    ["pics/b.jpg", "How many?", "2"],
    ["c.png", "Where?", "NA"],
]


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_excel(rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes on another sheet"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append([2.0 if cell == "2" else 7 if cell == "007" else cell for cell in row])
        sheet.cell(sheet.max_row, 3).number_format = "000" if "007" in row else "General"
    book.save(data := io.BytesIO())
    return data.getvalue()


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "byte-order mark": as_csv([HEADER, *ROWS]).encode("utf-8-sig"),
    "windows-1252": as_csv([HEADER, *ROWS]).encode("cp1252"),
    "utf-16 with tabs": as_csv([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "semicolons and CRLF": ("sep=;\r\n" + as_csv([HEADER, *ROWS], delimiter=";", lineterminator="\r\n")).encode(),
    "old Mac line ends": as_csv([HEADER, *ROWS], lineterminator="\r").encode(),
    "headings as typed": as_csv([[" Image ", "QUESTION", "Answer ", ""], *ROWS]).encode(),
    "title and empty rows": as_csv(
        [["Ward 3; questions"], [], HEADER, ROWS[0], ["", "", ""], [], *ROWS[1:], []]
    ).encode(),
    "two files joined": as_csv([HEADER, *ROWS[:2]]).encode("utf-8-sig")
    + as_csv([HEADER, *ROWS[2:]]).encode("utf-8-sig"),
    "joined in another order": as_csv([HEADER, *ROWS[:2], *(row[::-1] for row in [HEADER, *ROWS[2:]])]).encode(),
    "json lines joined": b"".join((json.dumps(record) + "\n").encode("utf-8-sig") for record in RECORDS),
    "accents apart": as_csv([HEADER, *ROWS]).replace("é", "e\u0301").encode(),
    "windows paths": as_csv([HEADER, *ROWS]).replace("/", "\\").encode(),
    "excel": as_excel([["A title"], [], HEADER, *ROWS]),
    "json array": json.dumps(RECORDS, indent=2).replace('"2"', "2.0").encode("utf-8-sig"),
    "json lines": "\r\n\r\n".join(map(json.dumps, RECORDS)).replace('"2"', "2").replace("image", "Image").encode(),
}


def read(folder, data, **options):
    (path := folder / "questions").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_questions(path, **options)


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    examples = read(tmp_path, SAVED[way]).examples
    assert [(e.id, e.image, e.question, *e.answers) for e in examples] == [
        (n, str(tmp_path / row[0]), *row[1:]) for n, row in enumerate(ROWS)
    ]


texts = st.text(
    st.characters(exclude_categories=["C", "Z"]) | st.sampled_from(' ,;"\n'), min_size=1, max_size=20
).filter(str.strip)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_csv_and_json_alike(tmp_path_factory, pairs, delimiter):
    folder, rows = tmp_path_factory.getbasetemp(), [["a.jpg", *pair] for pair in pairs]
    from_csv = read(folder, as_csv([HEADER, *rows], delimiter=delimiter)).examples
    from_json = read(folder, json.dumps([dict(zip(HEADER, row, strict=True)) for row in rows])).examples
    assert [replace(example, row=example.row - 1) for example in from_csv] == from_json
    assert [example.answers for example in from_json] == [(normalize("NFC", answer.strip()),) for _, answer in pairs]


@given(st.binary(max_size=60), st.sampled_from([b"", b"image,question\n", b'{"image":', b"[", b"PK\x03\x04"]))
def test_junk_is_read_or_refused_but_never_crashes(tmp_path_factory, junk, opening):
    try:
        assert read(tmp_path_factory.getbasetemp(), opening + junk).examples
    except DeixisError as error:
        assert "questions" in str(error)


def test_numbered_columns_become_lists_and_others_are_reported(tmp_path):
    questions = read(tmp_path, "image,question,Choice 2,choice_1,choice_3,label,Ward\na.jpg,Which?,two,one,,1.0,3\n")
    assert (questions.examples[0].choices, questions.examples[0].label, questions.ignored_columns) == (
        ("one", "two"),
        1,
        ["ward"],
    )


def test_nan_from_pandas_is_an_empty_cell_and_ids_lose_a_spreadsheets_point(tmp_path):
    (example,) = read(tmp_path, '{"id": "12.0", "image": "a", "question": "q", "answer": "x", "answers": NaN}').examples
    assert (example.id, example.answers) == ("12", ("x",))


def test_answers_wins_over_answer(tmp_path):
    assert read(tmp_path, '{"image": "a", "question": "q", "answer": "x", "answers": ["y", 0]}').examples[
        0
    ].answers == ("y", "0")


@pytest.mark.parametrize(
    ("encoding", "question", "answer"),
    [
        ("cp1251", "Что это?", "собака"),
        ("cp1252", "Is it a piñata?", "½"),
        ("cp1252", "Which word?", "Straße"),
        ("cp1250", "Czy jest pęknięcie?", "żółty, pięć łóżek"),
        ("cp932", "この写真の車は何色ですか？", "赤い車です"),
        ("gbk", "汽车是什么颜色的？", "红色的小汽车"),
        ("utf-16-le", "Что это?", "ねこ"),
    ],
)
def test_text_is_read_in_the_encoding_that_excel_saved_it_in(tmp_path, encoding, question, answer):
    (example,) = read(tmp_path, as_csv([HEADER, ["a.jpg", question, answer]]).encode(encoding)).examples
    assert (example.question, example.answers) == (question, (answer,))


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), st.sampled_from([0, 30_000]))
@also('<meta charset="windows-1251"> é', 0)
@also("é", 30_000)
def test_valid_utf8_is_never_misread(text, plain_rows):
    text = "image,question\n" + "a.jpg,Why?\n" * plain_rows + text
    assert to_text(text.encode()) == text


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        ('["red", "dark red"]', ("red", "dark red")),
        ("['red', \"it's red\"]", ("red", "it's red")),
        ("[2]", ("2",)),
        ("[]", ()),
        ("[person1]", ("[person1]",)),
        ("[10, 20]", ("[10, 20]",)),
        ("two\nlines, one cell", ("two\nlines, one cell",)),
    ],
)
def test_a_list_of_answers_in_one_cell_is_a_list(tmp_path, cell, answers):
    assert read(tmp_path, as_csv([HEADER, ["a.jpg", "Which?", cell]])).examples[0].answers == answers


def test_records_may_hold_numpy_values_and_pictures(tmp_path):
    picture = SimpleNamespace(read=bytes, digest="0", name="cat.jpg")
    record = {"jpg": picture, "question": "Which?", "choices": np.array(["a", "b"]), "answer": np.int64(1)}
    record |= {"split": float("nan"), "Weight": np.float32(0.1), "tags": np.array([1, 2])}
    (example,), _ = read_table([(1, record)], tmp_path / "rows", Reading())
    assert (example.image, example.embedded, example.choices, example.label) == ("cat.jpg", picture, ("a", "b"), 1)
    assert example.other_columns == (("Weight", "0.1"), ("tags", "[1, 2]"))


def row(**changes):
    return json.dumps({"image": "a.jpg", "question": "Which?"} | changes) + "\n"


def boxed(*corners):
    return row(boxes=[{"label": "dog", "box": corners}])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no questions"),
        ("// notes\n" + row(), "row 1: not valid JSON"),
        ("scan,question\na,b", "no header row .* 'scan', 'question'"),
        (row() + '{"image": \n', "row 2: not valid JSON"),
        (row() + row(question=" "), "row 2: 'question' is missing or empty"),
        (row(id=1) + row(id="1"), "row 2: id '1' is also that of row 1"),
        ("image,question,answer\na,Red, or blue?,red", "row 2: more cells than headings"),
        ('image,question\na,"Which?\nb,What?\n', "row 2: .*quotation marks"),
        ("image,question,answer,Answer\na,b,c,d", "two columns"),
        ("image,question,choice_1,choice_2,choice_3,label\na,b,x,,z,1", "row 2: an empty cell"),
        (row(choices=["a", "b"], label=2), "count from 0"),
        (row(choices=["a", "b", "c"], label=1) * 20, "look counted from 1"),
        (row(choices=["a", "b"], label=True), "must be the right option's number"),
        (row(choices=["a", "b"]) + row(), "row 2: some rows have choices"),
        (row(choices=list("abcdefghi")), "from 2 to 8"),
        (row(question="why " * 201), "201 words; the limit is 200"),
        (row(question=["a", "b"]), "expected text or a number"),
        (row(image="a\0.jpg"), "row 1: .*NUL"),
        ('image\tquestion\tanswer\na\t"Size?\tbig\nb\tRed?\tno\nc\tIs it 12"\tyes\n', "row 2: 3 lines .*quotation"),
        ('image,question,answer\na.jpg,"Size?\nb.jpg,Is it 12",yes\n', "row 2: 2 lines .*quotation"),
        ("image,question,answer\na,q,['red' 'blue']", "row 2: .*not valid JSON"),
        ("image,question,answer\na,q,#DIV/0!", "row 2: a cell holds the spreadsheet error"),
        (boxed(1, 1, 10**400, 9), "far too large"),
        (row(boxes=[{"label": "dog", "box": "1234"}]), "four numbers"),
        (row(split="holdout"), "train, val or test"),
        (boxed(50, 10, 20, 40), "inverted"),
        (boxed(0.1, 0.2, 0.5, 0.9), "looks like fractions"),
        (boxed(1, 2, 3), "four numbers"),
        (row(boxes=[{"label": "dog", "box": [1, 1, 9, 9]}] * 201), "the limit is 200"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_row(tmp_path, text, message):
    with pytest.raises(DeixisError, match=message):
        read(tmp_path, text)


def test_official_vqa_files_find_their_annotations_and_images(shared):
    questions = read_questions(
        shared / "formats/vqa-official/v2_OpenEnded_mscoco_val2014_questions.json", shared / "coco/images"
    )
    first = questions.examples[0]
    assert (questions.format, len(questions.examples), first.id, len(first.answers)) == ("vqa", 1035, 359000, 10)
    assert first.image.endswith("images/359.jpg")


def test_all_real_gd_vcr_rows_are_read_with_their_tags(shared):
    examples = read_questions(shared / "formats/gd-vcr-val.jsonl", with_boxes=False).examples
    assert len(examples) == 300
    assert examples[1].question == "What are [person2] [person3] talking about ?"


def test_vcr_test_rows_need_no_labels_and_leaking_fields_are_dropped(tmp_path):
    (tmp_path / "vcr1images").mkdir()
    (tmp_path / "vcr1images/a@1.2.json").write_text('{"boxes": [[1, 2, 30, 40, 0.9]]}')
    plain = {"annot_id": "test-0", "img_fn": "a@1.2.jpg", "metadata_fn": "a@1.2.json", "objects": ["diningtable"]}
    plain |= {"question": ["Why", [0]], "answer_choices": [["a"], ["b"]]}
    (example,) = read_questions(write_rows(tmp_path / "test.jsonl", [plain])).examples
    assert (example.question, example.label, example.boxes) == (
        "Why [diningtable1]",
        None,
        (("diningtable", (1, 2, 30, 40)),),
    )
    leaking = plain | {"answer_match_iter": [0, 1], "answer_sources": [5, 6], "match_index": 5, "answer_orig": "a"}
    assert read_questions(write_rows(tmp_path / "test.jsonl", [leaking])).examples == [example]
