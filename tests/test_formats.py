"""Each published format, from a file in its real shape: reading it, its pictures, its rule and its server's file."""

import base64
import csv
import io
import json
import pickle

import pytest
from conftest import write_rows
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deixis.data.example import Example, Questions
from deixis.data.formats import FORMATS
from deixis.data.formats.format import Format
from deixis.data.questions import read_questions
from deixis.scoring.metrics import Pick, score_choices, score_open
from deixis.scoring.predictions import score_file
from deixis.scoring.submissions import submission_for
from deixis.types import DeixisError


def write(path, value=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def submitted(questions, answers):
    """The server's file for these answers, and what it scores when read back."""
    submission = submission_for(questions)
    submission.check(questions)
    with (path := questions.path.with_name(f"results{submission.suffix}")).open("wb") as file:
        submission.write(file, questions, [{"answer": answer} for answer in answers])
    return json.loads(path.read_text()), score_file(questions, path)


def test_a_new_format_takes_one_definition_and_one_line(tmp_path, monkeypatch):
    def read(path, reading):
        lines = (line.split(" | ") for line in path.read_text().splitlines()[1:])
        return Questions(path, "toy", [Example(n, a, b, answers=(c,)) for n, (a, b, c) in enumerate(lines)])

    toy = Format("toy", lambda source: source.opening.startswith("#toy"), read)
    monkeypatch.setattr("deixis.data.questions.FORMATS", [toy, *FORMATS])
    (data := tmp_path / "data.txt").write_text("#toy\na.jpg | What? | cat\nb.jpg | What? | dog")
    predictions = write_rows(tmp_path / "p.jsonl", [{"id": n, "answer": "cat"} for n in (0, 1)])
    assert score_file(read_questions(data), predictions)["accuracy"] == 50
    with pytest.raises(DeixisError, match="format 'toy', where --group-by has no effect"):
        read_questions(data, group_by="ward")


def test_a_folder_gives_each_picture_each_question(tmp_path):
    for name in ("b.JPG", "a.png", "sub/c.heic", ".hidden.png", ".git/d.png", "__MACOSX/e.png", "metadata.csv"):
        write(tmp_path / name)
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    examples = read_questions(tmp_path, questions=["What?", "Where?"]).examples
    expected = [(str(tmp_path / name), q) for name in ("a.png", "b.JPG", "sub/c.heic") for q in ("What?", "Where?")]
    assert [(example.image, example.question) for example in examples] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "with -q"), ({"questions": ["What?"], "columns": {"image": "x"}}, "--column has no effect")],
)
def test_a_folder_needs_questions_and_takes_no_other_option(tmp_path, options, message):
    write(tmp_path / "a.png")
    with pytest.raises(DeixisError, match=message):
        read_questions(tmp_path, **options)


def test_a_table_with_annotations_of_its_own_is_not_vqas(tmp_path):
    row = {"image": "a.jpg", "question": "What?", "question_id": 1, "annotations": [{"by": "ward 3"}]}
    assert read_questions(write_rows(tmp_path / "q.jsonl", [row])).format == "table"


def test_a_table_takes_no_annotations(tmp_path):
    table = write(tmp_path / "q.json", [{"image": "a.jpg", "question": "What?"}])
    with pytest.raises(DeixisError, match="--annotations has no effect"):
        read_questions(table, annotations=table)


def test_an_image_folder_has_metadata_for_each_split(tmp_path):
    pictures = [write(tmp_path / name) for name in ("test/1.png", "train/1.png")]
    write_rows(tmp_path / "train/metadata.jsonl", [{"file_name": "1.png", "question": "What?", "answer": "cat"}])
    (tmp_path / "test/metadata.csv").write_text("file_name,question,answer\n1.png,What?,dog\n")
    assert [(e.id, e.image, e.split, e.answers) for e in read_questions(tmp_path).examples] == [
        (0, str(pictures[0]), "test", ("dog",)),
        (1, str(pictures[1]), "train", ("cat",)),
    ]
    assert [(e.split, e.answers) for e in read_questions(tmp_path / "train").examples] == [(None, ("cat",))]


@pytest.mark.parametrize(
    ("kind", "split", "picture"),
    [
        ("mscoco", "val2014", "val2014/COCO_val2014_000000000087.jpg"),
        ("abstract_v002", "val2015", "scene_img_abstract_v002_val2015/abstract_v002_val2015_000000000087.png"),
        ("abstract_v002", "train2017", "scene_img_abstract_v002_train2017/abstract_v002_train2015_000000000087.png"),
    ],
    ids=["OK-VQA", "abstract scenes", "balanced abstract scenes"],
)
def test_sets_in_vqas_layout(tmp_path, kind, split, picture):
    header = {"info": {"year": 2019}, "license": {"name": "CC BY 4.0"}, "data_subtype": split, "data_type": kind}
    ids = {"image_id": 87, "question_id": 875}
    words = ["race"] * 8 + ["ride"] * 2
    answers = [
        {"answer_id": n, "raw_answer": "x", "answer_confidence": "yes", "answer": w} for n, w in enumerate(words)
    ]
    annotation = ids | {"answer_type": "other", "question_type": "one", "answers": answers, "confidence": 3}
    annotations = write(tmp_path / f"{kind}_{split}_annotations.json", header | {"annotations": [annotation]})
    entries = {"task_type": "Open-Ended", "questions": [ids | {"question": "What sport is this for?"}]}
    write(tmp_path / picture)
    questions = read_questions(write(tmp_path / f"OpenEnded_{kind}_{split}_questions.json", entries | header))
    assert questions.examples[0].image == str(tmp_path / picture)
    sent, scores = submitted(questions, ["ride"])
    assert (sent, scores["accuracy"]) == ([{"question_id": 875, "answer": "ride"}], 60)
    with pytest.raises(DeixisError, match="give the questions file"):
        read_questions(annotations)


def test_gqa(tmp_path):
    def entry(answer, balanced, structure):
        types = {"detailed": "material", "semantic": "attr", "structural": structure}
        about = {"question": "What is it?", "imageId": "n406", "answer": answer, "fullAnswer": "It is so."}
        return {"semantic": [{"operation": "select"}], "isBalanced": balanced, "types": types} | about

    entries = {"071": entry("wood", True, "query"), "72": entry("no", True, "verify"), "73": entry("a", False, "query")}
    picture = write(tmp_path / "images/n406.jpg")
    questions = read_questions(write(tmp_path / "questions/val_all_questions.json", entries))
    sent, scores = submitted(questions, ["wood", "No", "a"])
    assert (questions.examples[0].image, sent[0]) == (str(picture), {"questionId": "071", "prediction": "wood"})
    assert (scores["accuracy"], scores["not_counted"], scores["by_answer_type"]) == (50, 1, {"binary": 0, "open": 100})
    assert scores["rule"].startswith("GQA")


@pytest.mark.parametrize(("step", "answer"), [("function", "yes"), ("type", True)], ids=["released", "generated"])
def test_clevr(tmp_path, step, answer):
    entry = {"image_index": 0, "program": [{step: "scene", "inputs": []}, {step: "exist", "inputs": [0]}]}
    entry |= {"question_index": 7, "image_filename": "CLEVR_val_000000.png", "question_family_index": 39}
    entry |= {"split": "val", "answer": answer, "question": "Are there any cubes?"}
    picture = write(tmp_path / "images/val/CLEVR_val_000000.png")
    file = write(tmp_path / "questions/CLEVR_val_questions.json", {"info": {"split": "val"}, "questions": [entry]})
    questions = read_questions(file)
    assert (questions.examples[0].id, questions.examples[0].image, submission_for(questions)) == (7, str(picture), None)
    scores = score_open(questions.examples, ["yes"])
    assert (scores["rule"][:5], scores["by_question_type"]) == ("CLEVR", {"exist": 100})


def test_vizwiz(tmp_path):
    name, words = "VizWiz_val_00000000.jpg", ["unanswerable"] * 7 + ["2"] * 3
    entry = {"image": name, "question": "How many?", "answer_type": "unanswerable", "answerable": 0}
    entry["answers"] = [{"answer": word, "answer_confidence": "maybe"} for word in words]
    picture = write(tmp_path / "val" / name)
    questions = read_questions(write(tmp_path / "Annotations/val.json", [entry]))
    sent, scores = submitted(questions, ["Two"])
    assert (questions.examples[0].image, sent) == (str(picture), [{"image": name, "answer": "Two"}])
    assert (scores["rule"], scores["by_answer_type"]) == ("VizWiz accuracy", {"unanswerable": 90})


def test_textvqa(tmp_path):
    entry = {"question": "what brand is it?", "image_id": "003a8ae2ef43b901", "image_classes": ["Camera"]}
    entry |= {"flickr_original_url": "", "answers": ["dakota"] * 10, "question_id": 34602, "set_name": "val"}
    picture = write(tmp_path / "train_images/003a8ae2ef43b901.jpg")
    file = {"dataset_type": "val", "dataset_name": "textvqa", "dataset_version": "0.5.1", "data": [entry]}
    questions = read_questions(write(tmp_path / "TextVQA_0.5.1_val.json", file))
    sent, scores = submitted(questions, ["Dakota"])
    assert (questions.examples[0].image, sent) == (str(picture), [{"question_id": 34602, "answer": "Dakota"}])
    assert (scores["rule"][:7], scores["accuracy"]) == ("TextVQA", 100)


@pytest.fixture
def aokvqa(tmp_path):
    entry = {"split": "val", "image_id": 46, "question": "What is it?", "choices": ["3", "0", "cab", "bus"]}
    entry |= {"correct_choice_idx": 1, "direct_answers": ["cab"] * 2 + ["taxi"] * 8, "rationales": ["A.", "B.", "C."]}
    entries = [entry | {"question_id": name, "difficult_direct_answer": name == "hard"} for name in ("easy", "hard")]
    return write(tmp_path / "aokvqa_v1p0_val.json", entries)


def test_aokvqa_as_multiple_choice(aokvqa, tmp_path):
    picture = write(tmp_path / "coco/val2017/000000000046.jpg")
    questions = read_questions(aokvqa, tmp_path / "coco")
    sent, scores = submitted(questions, [1, 2])
    assert (questions.examples[0].image, questions.examples[0].rationales) == (str(picture), ())
    assert (sent, scores["q_a"]) == ({"easy": {"multiple_choice": "0"}, "hard": {"multiple_choice": "cab"}}, 50)


def test_aokvqa_as_direct_answers(aokvqa):
    sent, scores = submitted(read_questions(aokvqa, columns={"answers": "direct_answers"}), ["cab", "taxi"])
    assert (sent["easy"], scores["accuracy"], scores["not_counted"]) == ({"direct_answer": "cab"}, 66.67, 1)


def test_pope(tmp_path):
    replies = {"Yes, there is.": "yes", "There is not one.": "yes", "I see it. No doubt.": "no", "No, none.": "no"}
    replies |= {"yes": "no"}
    asked = {"image": "COCO_val2014_000000310196.jpg", "text": "Is there a car in the image?"}
    rows = [{"question_id": n, **asked, "label": label} for n, label in enumerate(replies.values(), 1)]
    questions = read_questions(write_rows(tmp_path / "coco_pope_random.json", rows))
    own_layout = [{"question": asked["text"], "answer": reply} for reply in replies]
    llavas_layout = [{"question_id": n, "prompt": asked["text"], "text": reply} for n, reply in enumerate(replies, 1)]
    for layout in (own_layout, llavas_layout):
        scores = score_file(questions, write_rows(tmp_path / "answers.jsonl", layout))
        assert [scores[key] for key in ("accuracy", "precision", "recall", "f1", "yes_ratio")] == [
            40,
            33.33,
            50,
            40,
            60,
        ]


def chat(*texts, **fields):
    turns = [{"from": ("human", "gpt")[n % 2], "value": text} for n, text in enumerate(texts)]
    return {"id": "000000033471", "conversations": turns} | fields


LETTERED = "<image>\nWhich state?\nA. maine\nB. ohio\nAnswer with the option's letter from the given choices directly."


def test_llava(tmp_path, capsys):
    first = "<image>\nWhat is it?\nAnswer the question using a single word or phrase."
    chats = [
        chat(first, "Bus", "Where?", "[0.1, 0.3]", "Describe it.", "word " * 300, image="coco/1.jpg"),
        chat("Tell me a joke.", "No."),
        chat(LETTERED, "B", image="coco/2.jpg"),
    ]
    examples = read_questions(write(tmp_path / "llava_v1_5_mix665k.json", chats)).examples
    assert [(e.row, e.image, e.question, *e.answers) for e in examples] == [
        (1, str(tmp_path / "coco/1.jpg"), "What is it?", "Bus"),
        (1, str(tmp_path / "coco/1.jpg"), "Where?", "[0.1, 0.3]"),
        (3, str(tmp_path / "coco/2.jpg"), "Which state?", "ohio"),
    ]
    assert "1 conversations with no picture and 1 overlong turns" in capsys.readouterr().err


def test_llava_with_only_lettered_questions_is_multiple_choice(tmp_path):
    (example,) = read_questions(write_rows(tmp_path / "a.jsonl", [chat(LETTERED, "B", image="2.jpg")])).examples
    assert (example.question, example.choices, example.label) == ("Which state?", ("maine", "ohio"), 1)


def encoded(colour, kind="JPEG"):
    Image.new("RGB", (9, 9), colour).save(file := io.BytesIO(), kind)
    return base64.b64encode(file.getvalue()).decode()


def write_tsv(path, *rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter="\t").writerows(rows)
    return path


def test_vlmevalkit_multiple_choice(tmp_path):
    red, blue = encoded("red"), encoded("blue", "PNG")
    file = write_tsv(
        tmp_path / "MMBench_DEV_EN.tsv",
        ["index", "question", "hint", "A", "B", "C", "answer", "category", "image", "split"],
        [1000005, "Which café?", 'A "hint"\non two lines.', "red", "None", "", "A", "colour", 5, "dev"],
        [5, "Which café?", "", "None", "red", "", "B", "colour", red, "dev"],
        [6, "Which?", "", "a", "b", "blue", "C", "shape", f"['{blue}']", "dev"],
    )
    rotated, original, other = examples = read_questions(file).examples
    assert (rotated.question, rotated.choices) == ('A "hint" on two lines. Which café?', ("red", "None"))
    assert (original.label, other.question_type, rotated.image) == (1, "shape", original.image)
    pictures = pickle.loads(pickle.dumps([example.picture for example in examples]))
    assert [base64.b64encode(picture.read()).decode() for picture in pictures] == [red, red, blue]
    scores = score_choices(examples, [Pick(answer, (), {}) for answer in (1, 1, 2)])
    assert (scores["q_a"], scores["circular"], "CircularEval" in scores["rule"]) == (66.67, 50, True)


def test_vlmevalkit_open_questions(tmp_path):
    rows = [[0, encoded("red"), "What?", str(["red"] * 10)], [1, encoded("blue"), "Is it?", "Yes"]]
    examples = read_questions(write_tsv(tmp_path / "a.tsv", ["index", "image", "question", "answer"], *rows)).examples
    assert [len(example.answers) for example in examples] == [10, 1]
    assert score_open(examples, ["Red", "yes"])["accuracy"] == 100


@pytest.mark.parametrize("ending", ["\n", "\r", "\n \n"])
def test_a_resaved_tsv_reads_the_same(tmp_path, ending):
    lines = ["Index \tIMAGE\tQuestion\ta\tb\tanswer\t", f"1.0\t{encoded('red')}\tQ\tx\ty\tB\t", "2\t1.0\tQ\tx\ty\tA\t"]
    (tmp_path / "a.tsv").write_bytes(ending.join(lines).encode("utf-8-sig"))
    examples = read_questions(tmp_path / "a.tsv").examples
    red = base64.b64decode(encoded("red"))
    assert [(example.id, example.label, example.picture.read()) for example in examples] == [(1, 1, red), (2, 0, red)]


@pytest.mark.parametrize(
    ("image", "message"), [(str([encoded("red")] * 2), "row 3: 2 pictures"), (9, "row 3: its image is no picture")]
)
def test_vlmevalkit_rows_need_exactly_one_picture(tmp_path, image, message):
    rows = [["index", "image", "question"], [0, encoded("red"), "What?"], [1, image, "What?"]]
    with pytest.raises(DeixisError, match=message):
        read_questions(write_tsv(tmp_path / "a.tsv", *rows))


@pytest.mark.parametrize(
    "columns",
    [
        {"image": "VizWiz_val_00000000.jpg", "answer": "cat"},
        {"question_id": 1, "text": "a note", "verdict": {"label": "yes"}},
        {"imageId": "n1", "isBalanced": True},
        {"notes": 'see "img_fn": and "questions": [{'},
    ],
)
def test_a_table_that_resembles_a_format_stays_a_table(tmp_path, columns):
    file = write(tmp_path / "q.json", [{"image": "a.jpg", "question": "What?"} | columns])
    assert read_questions(file).format == "table"


OPENINGS = [
    '{"questions": [{"question_id": ',
    '{"questions": [{"image_filename": ',
    '{"data": [{"question_id": 1, "image_id": "a", "question": ',
    '{"1": {"imageId": ',
    '[{"image": "VizWiz_val_1.jpg", "question": ',
    '[{"difficult_direct_answer": true, "image_id": 1, "question_id": "a", "question": "a", "choices": ',
    '[{"question_id": 1, "label": "no", "image": "a", "text": ',
    '[{"conversations": [{"from": "human", "value": "a"}], "image": ',
    '[{"image": "a", "from": 1, "value": 1, "conversations": ',
]
VALUES = st.recursive(st.none() | st.integers() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=2))


@pytest.mark.parametrize("opening", OPENINGS)
@given(value=VALUES, closing=st.sampled_from(["", "}]", "}}", "}]}", "}, 3]"]))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, opening, value, closing):
    (file := tmp_path_factory.getbasetemp() / "damaged.json").write_text(opening + json.dumps(value) + closing)
    try:
        assert read_questions(file).examples
    except DeixisError as error:
        assert "damaged.json" in str(error)


@pytest.mark.parametrize(
    ("name", "kind", "question", "answers"),
    [
        ("gqa_questions.json", "gqa", "Is the bus near the people black and small?", ("no",)),
        ("aokvqa_val_head.json", "aokvqa", "What is in the motorcyclist's mouth?", ()),
        ("llava_conversations_head.jsonl", "llava", "On which side is the white device?", ("Left",)),
        ("vizwiz_test_head.json", "vizwiz", "What is this? And what color is it?", ()),
        ("pope_head.jsonl", "pope", "Is there a snowboard in the image?", ("yes",)),
    ],
)
def test_real_files(shared, name, kind, question, answers):
    questions = read_questions(shared / "formats" / name)
    assert (questions.format, questions.examples[0].question, questions.examples[0].answers) == (
        kind,
        question,
        answers,
    )
