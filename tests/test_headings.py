"""Headings and pictures' names as people write them."""

import os

import pytest

from deixis.data.questions import read_questions
from deixis.types import DeixisError


def read(folder, text, **options):
    (path := folder / "questions.csv").write_text(text, encoding="utf-8")
    return read_questions(path, **options).examples


def summary(examples):
    return [(os.path.basename(example.image), example.question, *example.answers) for example in examples]


@pytest.mark.parametrize(
    "header",
    [f"{image},question,answer" for image in ("file_name", "image_path", "img_name", "image_id", "imageFile", "Photo")]
    + ["Image file,Questions,Answers", "Picture:,Question *,Correct answer", "filename,prompt,label"],
)
def test_common_headings_need_no_option(tmp_path, header):
    assert summary(read(tmp_path, f"Photos\n{header}\na.jpg,Which?,cat")) == [("a.jpg", "Which?", "cat")]


def test_the_plainest_heading_wins_and_the_others_are_kept(tmp_path):
    (example,) = read(tmp_path, "image_id,File name,question,Ward,split\n7,a.jpg,Which?,,val")
    assert summary([example]) == [("a.jpg", "Which?")]
    assert example.other_columns == (("image_id", "7"), ("Ward", ""))


def test_column_names_any_heading_and_overrides_the_usual_one(tmp_path):
    text = "Bild;Frage;answer;Geprüfte Antwort\na.jpg;Was?;dog;cat"
    (example,) = read(tmp_path, text, columns={"image": "bild", "Question": "Frage", "answer": "Geprüfte Antwort"})
    assert (summary([example]), example.other_columns) == ([("a.jpg", "Was?", "cat")], (("answer", "dog"),))


def test_one_question_is_put_to_every_picture(tmp_path):
    examples = read(tmp_path, "Photos\nfile;label\na.jpg;cat\nb.jpg;", questions=["What?"])
    assert summary(examples) == [("a.jpg", "What?", "cat"), ("b.jpg", "What?")]


def test_a_list_of_pictures_takes_several_questions(tmp_path):
    examples = read(tmp_path, "image\na.jpg\nb.jpg", questions=["What?", "Where?"])
    assert summary(examples) == [(name, asked) for name in ("a.jpg", "b.jpg") for asked in ("What?", "Where?")]


def test_a_sheet_may_have_a_column_for_each_question(tmp_path):
    text = "id,image,Is it red?,How many?,Notes\nx,a.jpg,yes,2,blurred\n\ny,b.jpg,,3,"
    assert [(e.id, e.row, e.question, e.answers, e.other_columns) for e in read(tmp_path, text)] == [
        ("x-1", 2, "Is it red?", ("yes",), (("Notes", "blurred"),)),
        ("x-2", 2, "How many?", ("2",), (("Notes", "blurred"),)),
        ("y-1", 4, "Is it red?", (), (("Notes", ""),)),
        ("y-2", 4, "How many?", ("3",), (("Notes", ""),)),
    ]
    assert [example.answers for example in read(tmp_path, text, questions=["notes"])] == [("blurred",), ()]


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("scan,ask,reply", {}, "'image'; the headings found are 'scan', 'ask', 'reply'.*--column image="),
        ("image;ask;answer", {}, "'question'; the headings found are 'image', 'ask', 'answer'.*-q"),
        ("image_path,image_name,question", {}, "'image_path' or 'image_name'"),
        ("image,question,answer", {"columns": {"answer": "reply"}}, "no column 'reply'; the headings found"),
        ("image,question,answer", {"columns": {"reply": "answer"}}, "must be one of image, question"),
        ("image,question,answer", {"columns": {"label": "answer"}}, "label has no effect"),
        ("image,question,answer", {"columns": {"rationale_label": "answer"}}, "has no effect"),
        ("image,question,answer", {"columns": {"id": "answer", "split": "answer"}}, "two names"),
        ("image,question,answer", {"questions": ["What?"]}, "-q has no effect"),
        ("image,question,answer", {"group_by": "patient"}, "--group-by: there is no column 'patient'"),
        ("image,kind,size", {"questions": ["What?", "Why?"], "columns": {"answer": "kind"}}, "for one question"),
    ],
)
def test_a_refusal_says_what_was_found_and_what_to_do(tmp_path, header, options, message):
    with pytest.raises(DeixisError, match=message):
        read(tmp_path, f"Ward 3\n{header}\na,b,c", **options)


def test_pictures_are_found_in_another_case_or_with_no_extension(tmp_path, monkeypatch):
    (folder := tmp_path / "Scans").mkdir()
    files = {"cat": "Cat.JPG", "CAT.jpg": "Cat.JPG", "v1.2": "v1.2.png", "42": "0042.png", "7": "7.png"}
    files |= {"359": "COCO_val2014_000000000359.jpg", "café": "cafe\u0301.jpg"}
    for name in (*files.values(), "cat.txt", "007.png"):
        (folder / name).touch()
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    examples = read(tmp_path, "image\n" + "".join(f"scans/{name}\n" for name in [*files, "gone"]), questions=["What?"])
    assert all(os.path.samefile(e.image, folder / name) for e, name in zip(examples, files.values(), strict=False))
    assert examples[-1].image == str(tmp_path / "scans/gone")
    assert len(listed) == len(set(listed))


def test_a_name_that_fits_two_pictures_is_refused(tmp_path):
    for name in ("a.jpg", "a.png"):
        (tmp_path / name).touch()
    with pytest.raises(DeixisError, match=r"row 2: 'a' could be a\.jpg or a\.png"):
        read(tmp_path, "image,question\na,Which?")
