"""Parquet as the `datasets` library writes it, data sets on the Hub, and rows held in Python."""

import io
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deixis.data.example import reading_order
from deixis.data.formats import parquet_pictures
from deixis.data.questions import is_rows, read_questions
from deixis.files import file_digest
from deixis.scoring.predictions import score_file
from deixis.types import DeixisError


def png(grey):
    Image.new("L", (4, 4), grey).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def dataset(greys, **columns):
    pictures = [{"bytes": png(grey), "path": "photos/same.png"} for grey in greys]
    columns = {"question": ["How grey?"] * len(greys), "answer": list(map(str, greys))} | columns
    rows = datasets.Dataset.from_dict({"image": pictures} | {name: cells for name, cells in columns.items() if cells})
    return rows.cast_column("image", datasets.Image())


def save(rows, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.to_parquet(path, **options)
    return path


@pytest.fixture(scope="module")
def hundred(tmp_path_factory):
    return save(dataset(range(100)), tmp_path_factory.mktemp("parquet") / "a.parquet", batch_size=40)


def test_a_picture_is_known_by_its_bytes_and_not_its_name(tmp_path):
    first, again, other = read_questions(save(dataset([1, 1, 2]), tmp_path / "a.parquet")).examples
    assert first.image == again.image == f"{tmp_path / 'a.parquet'}#1 (same.png)" != other.image
    (tmp_path / "2.png").write_bytes(png(2))
    assert (other.answers, other.picture.digest) == (("2",), file_digest(tmp_path / "2.png"))
    assert pickle.loads(pickle.dumps(other)).picture.read() == png(2)


def test_in_reading_order_each_row_group_is_read_once(hundred, monkeypatch):
    pictures = sorted((example.picture for example in read_questions(hundred).examples[::-1]), key=reading_order)
    groups, rows_of = [], parquet_pictures.rows_of
    monkeypatch.setattr(parquet_pictures, "rows_of", lambda *given: groups.extend(given[2]) or rows_of(*given))
    assert [picture.read() for picture in pictures] == [png(grey) for grey in range(100)]
    assert groups == [0, 1, 2]


@given(st.lists(st.integers(0, 99), max_size=12))
def test_pictures_are_right_in_any_order_and_from_threads(hundred, greys):
    examples = read_questions(hundred).examples
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda grey: examples[grey].picture.read(), greys)) == list(map(png, greys))


def test_a_changed_or_damaged_file_is_named(tmp_path):
    first, second = read_questions(file := save(dataset([1, 2]), tmp_path / "a.parquet")).examples
    save(dataset([3]), file)
    for example in (first, second):
        with pytest.raises(DeixisError, match="changed while"):
            example.picture.read()
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(DeixisError, match=r"a\.parquet: not a readable Parquet file"):
        read_questions(file)


def test_class_labels_are_their_names(tmp_path):
    rows = dataset([1, 2, 3], question=None, answer=None, label=[1, 0, -1])
    rows = rows.cast_column("label", datasets.ClassLabel(names=["cat", "dog"]))
    for source in (rows, save(rows, tmp_path / "a.parquet")):
        examples = read_questions(source, questions=["Which pet?"]).examples
        assert [example.answers for example in examples] == [("dog",), ("cat",), ()]


def test_the_hubs_copies_of_vqa_aokvqa_and_llava(tmp_path):
    votes = [{"answer": "down", "answer_confidence": "yes", "answer_id": n} for n in range(10)]
    vqa = dataset([1], answer=None, answers=[votes], question_id=[262148000], image_id=[262148])
    (example,) = read_questions(save(vqa, tmp_path / "vqa.parquet")).examples
    assert (example.id, example.answers) == (262148000, ("down",) * 10)

    aokvqa = dataset([1], answer=None, choices=[["a", "b"]], correct_choice_idx=[1], rationales=[["x", "y", "z"]])
    (example,) = read_questions(save(aokvqa, tmp_path / "aokvqa.parquet")).examples
    assert (example.choices, example.label, example.rationales) == (("a", "b"), 1, ())

    turns = [{"from": "human", "value": "<image>\nWhat?"}, {"from": "gpt", "value": "Grey"}]
    llava = dataset([1], question=None, answer=None, conversations=[turns])
    (example,) = read_questions(save(llava, tmp_path / "llava.parquet")).examples
    assert (example.question, example.answers, example.picture.read()) == ("What?", ("Grey",), png(1))


def test_pictures_may_be_plain_bytes_or_paths_and_two_columns_need_a_choice(tmp_path):
    frame = pd.DataFrame({"photo": [png(1)], "mask": [png(2)], "question": ["What?"]})
    frame.to_parquet(file := tmp_path / "a.parquet")
    with pytest.raises(DeixisError, match="photo, mask all hold pictures"):
        read_questions(file)
    questions = read_questions(file, columns={"image": "mask"})
    assert (questions.examples[0].picture.read(), questions.ignored_columns) == (png(2), ["photo"])
    with pytest.raises(DeixisError, match="--images has no effect"):
        read_questions(file, tmp_path, columns={"image": "mask"})
    pd.DataFrame({"image": ["a.png"], "question": ["What?"]}).to_parquet(file)
    for source in (file, tmp_path):
        assert read_questions(source).examples[0].picture == str(tmp_path / "a.png")


def test_a_sheet_that_names_embedded_pictures_scores_and_trains(tmp_path):
    questions = read_questions(save(dataset([1, 2]), tmp_path / "data/a.parquet"))
    lines = ["image,question,answer", *(f"data/a.parquet#{row} (same.png),How grey?,2" for row in (2, 1))]
    (sheet := tmp_path / "answers.csv").write_text("\n".join(lines))
    assert score_file(questions, sheet)["accuracy"] == 50
    assert [example.picture.read() for example in read_questions(sheet).examples] == [png(2), png(1)]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    names = ["test-00000-of-00001", "train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001"]
    for grey, name in enumerate(names):
        save(dataset([grey]), folder / f"data/{name}.parquet")
    return folder


def test_shards_take_their_splits_from_their_names(repository):
    assert [(e.id, e.split, e.picture.read()) for e in read_questions(repository).examples] == [
        (grey, split, png(grey)) for grey, split in enumerate(["test", "train", "train", "val"])
    ]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the Hub: a folder for each revision, and the names of the files that were fetched."""
    revisions, fetched = {}, []

    def snapshot_download(repo_id, *, repo_type, revision, allow_patterns):
        if (repo_id, repo_type) != ("owner/name", "dataset") or revision not in revisions:
            raise FileNotFoundError("404")
        snapshot = tmp_path / "snapshots" / str(revision)
        for file in revisions[revision].rglob("*.*"):
            name = file.relative_to(revisions[revision]).as_posix()
            if any(fnmatch(name, pattern) for pattern in allow_patterns):
                (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, snapshot / name)
                fetched.append(name)
        return str(snapshot)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return revisions, fetched


def test_only_the_named_split_is_fetched_and_read(hub, repository):
    revisions, fetched = hub
    revisions[None] = repository
    assert [example.answers for example in read_questions("hf:owner/name:val").examples] == [("3",)]
    assert fetched == ["data/validation-00000-of-00001.parquet"]
    assert len(read_questions("hf:owner/name").examples) == 4
    assert [example.answers for example in read_questions("hf:owner/name:train").examples] == [("1",), ("2",)]


def test_a_data_set_in_another_form_is_read_from_the_hubs_parquet_copy(hub, tmp_path):
    revisions, _ = hub
    revisions |= {None: tmp_path / "empty", "refs/convert/parquet": tmp_path / "copy"}
    for grey, subset in enumerate(["en", "fr"]):
        save(dataset([grey]), tmp_path / f"copy/{subset}/test/0000.parquet")
    assert [example.answers for example in read_questions("hf:owner/name/fr:test").examples] == [("1",)]
    with pytest.raises(DeixisError, match=r"several subsets \(en, fr\)"):
        read_questions("hf:owner/name:test")


@pytest.mark.parametrize(
    ("address", "message"),
    [("hf:owner/absent", "could not be downloaded"), ("hf:name", "hf:OWNER/NAME"), ("hf:owner/name:tset", "'tset'")],
)
def test_a_wrong_address_is_explained(hub, repository, address, message):
    hub[0][None] = repository
    with pytest.raises(DeixisError, match=message):
        read_questions(address)


def test_a_dataset_is_read_as_selected_and_its_pictures_stay_in_it():
    examples = read_questions(dataset([1, 2, 3]).select([2, 0])).examples
    assert [(example.answers, example.picture.read()) for example in examples] == [(("3",), png(3)), (("1",), png(1))]


def test_dicts_take_a_picture_in_any_form(tmp_path):
    picture = Image.new("RGB", (5, 3), "red")
    pictures = [tmp_path / "a.png", picture, np.asarray(picture), png(7)]
    rows = [{"image": picture, "question": "What?"} for picture in pictures]
    path, pil, array, raw = (example.picture for example in read_questions(rows).examples)
    assert (path, raw.read(), pil) == (str(tmp_path / "a.png"), png(7), array)
    assert Image.open(io.BytesIO(pil.read())).tobytes() == picture.tobytes()
    assert is_rows(rows) and not is_rows([tmp_path / "a.csv"])


def test_a_dataframes_gaps_are_empty_cells(tmp_path):
    frame = pd.DataFrame({"image": ["a.png"] * 2, "question": ["How many?"] * 2, "answer": pd.array([2, None])})
    examples = read_questions(frame, tmp_path).examples
    assert [(example.image, example.answers) for example in examples] == [
        (str(tmp_path / "a.png"), answers) for answers in (("2",), ())
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "holds no questions"),
        ({"train": [], "test": []}, "give one split"),
        ([{"image": "a", "question": "b"}, "c"], "row 2: expected a dict"),
        ([{"image": [png(1), png(2)], "question": "b"}], "row 1: 2 pictures"),
    ],
)
def test_other_python_values_are_refused(source, message):
    with pytest.raises(DeixisError, match=message):
        read_questions(source)
