"""The starter models, through the commands."""

import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import python, read_rows
from PIL import Image

import deixis
from deixis.types import DeixisError


def test_a_real_photo_gets_meaningful_answers_and_the_api_agrees(cli, photos, answerer, cat):
    questions = {
        "What animal is this?": "cat",
        "Is there a cat?": "yes",
        "Is there a bus?": "no",
        "How many cats are there?": "1",
    }
    printed = [
        json.loads(line) for line in cli("ask", photos / "chelsea.png", *questions, "--json").stdout.splitlines()
    ]
    assert {row["question"]: row["answer"] for row in printed} == questions
    for row in printed:
        same = answerer.ask(cat, row["question"]).to_dict()
        assert (row.keys(), row["answer"], row["unsure"]) == (same.keys(), same["answer"], same["unsure"])
        assert row["confidence"] == pytest.approx(same["confidence"], abs=1e-3)
    assert printed[0]["top"][0] == {"answer": "cat", "confidence": printed[0]["confidence"]}


def test_a_real_photo_gets_a_meaningful_choice(cli, photos):
    options = [
        "-a",
        "a bus",
        "-a",
        "a cat",
        "-a",
        "a pizza",
        "-r",
        "a cat with whiskers looks at us",
        "-r",
        "a man rides a wave on a surfboard",
    ]
    result = json.loads(cli("choose", photos / "chelsea.png", "What is [cat1]?", *options, "--json").stdout)
    assert (result["answer"], result["rationale"]) == (1, 0)
    assert (sum(result["answer_probabilities"]), sum(result["rationale_probabilities"])) == pytest.approx((1, 1))
    result = json.loads(cli("choose", photos / "chelsea.png", "What is it?", *options[:4], "--json").stdout)
    assert (result["rationale"], result["rationale_probabilities"]) == (None, None)


def test_boxes_are_listed_by_the_names_that_tags_use(cli, photos, tmp_path):
    assert "[person1]" in cli("boxes", photos / "astronaut.png").stdout
    given = [{"label": "Dining table", "box": [0, 0, 90, 90]}, {"label": "dining table", "box": [5, 5, 50, 50]}]
    (boxes := tmp_path / "boxes.json").write_text(json.dumps(given))
    command = "choose", photos / "astronaut.png", "--boxes", boxes, "-a", "yes", "-a", "no"
    assert cli(*command, "Is [Dining Table2] big?").returncode == 0
    assert "[dog1] names no box; the boxes are [diningtable1] [diningtable2]" in cli(*command, "Is [dog1] big?").stderr


@pytest.mark.parametrize(
    "question",
    [
        "¿De qué color es el gato?",
        "Welche Farbe hat die Katze?",
        "这是什么动物",
    ],
)
def test_another_language_is_an_unfamiliar_question(answerer, cat, question):
    answer = answerer.ask(cat, question)
    assert (answer.unsure, answer.confidence < 0.3) == ("unfamiliar question", True)


def test_questions_that_no_picture_answers_are_mostly_unsure_in_wordings_that_training_never_used(answerer, cat):
    questions = [
        "Which city did its owner grow up in?",
        "Name the largest planet.",
        "What did the vet charge last month?",
        "Who composed the Moonlight Sonata?",
        "Why did the Roman Empire fall?",
        "What is the wifi code?",
    ]
    assert sum(answerer.ask(cat, question).unsure is not None for question in questions) >= 5
    assert answerer.ask(cat, "What animal is this?").unsure is None
    assert answerer.ask(cat, "Is there a cat, yes or no?").unsure != "unfamiliar question"


def test_evidence_names_the_region_and_its_box_in_pixels(answerer, chooser, photos):
    scene = answerer.perceive(np.asarray(Image.open(photos / "coffee.png")))
    cup = ("cup1", scene.objects["cup1"].box)
    assert answerer.ask(scene, "What color is the cup?").evidence[0][:2] == cup
    trace = answerer.ask(scene, "Is there a spoon?").trace
    assert trace.parse.words[trace.word_weights.argmax()] == "spoon"
    evidence = chooser.choose(scene, "What is on the saucer?", ["a cup", "a giraffe"]).evidence
    assert cup in [region[:2] for region in evidence]
    assert [region.weight for region in evidence] == sorted((region.weight for region in evidence), reverse=True)


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (["A Dog", "A Cat"], "A Cat"),
        (["lorry", "kitten", *(f"item {number}" for number in range(300))], "kitten"),
        (["invoice", "passport"], "none of these"),
    ],
    ids=["learnt", "by meaning", "none"],
)
def test_an_own_list_of_answers(answerer, cat, listed, expected):
    answer = answerer.ask(cat, "What animal is this?", listed)
    assert answer.answer == expected and sum(candidate.confidence for candidate in answer.top) <= 1 + 1e-6


def test_the_version_is_the_packages(cli):
    assert cli("--version").stdout == f"deixis {deixis.__version__}\n"


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (64, 64)])
def test_a_blank_picture_is_still_covered_by_regions(answerer, size):
    scene = answerer.perceive(Image.new("L", size))
    tiles = scene.boxes[[region for region, label in enumerate(scene.labels) if region and not label]]
    assert (tiles[:, 2:] - tiles[:, :2]).prod(1).sum() == pytest.approx(1)
    assert 0 <= answerer.ask(scene, "Is the quokka's zygomatic arch fractured? Look closely.").confidence <= 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["ask", "absent.jpg", "Why?"], "absent.jpg: No such file"),
        (["ask", "notes.txt", "Why?"], "notes.txt: not an image"),
        (["ask", "cat.png", " "], "the question is empty"),
        (["ask", "cat.png", "Why?", "--model", "absent"], "absent: not a model folder"),
        (["ask", "cat.png", "Why?", "--model", "pptmco"], "picks among choices"),
        (["ask", "cat.png", "Why?", "--explain", "why.docx"], "ends in .png"),
        (["ask", "cat.png", "Why?", "--explain", "cat.png"], "an input of this command"),
        (["ask", "cat.png", "other.jpg", "Why?"], "other.jpg: is a file's name"),
        (["ask", "cat.png", "notes.txt", "Why?"], "notes.txt: is a file's name"),
        (["ask", "cat.png", "Why?", "--model", "hf:not a name"], "gave no Deixis model"),
        (["eval", "one.csv", "--shuffled"], "cannot be shuffled"),
        (["predict", "one.csv", "--out", "a.csv", "--min-confidence", "80"], "from 0 to 1"),
        (["predict", "one.csv", "--out", "a.xls"], "Deixis writes"),
        (["choose", "cat.png", "Why?", "-a", "one"], "from 2 to 8"),
        (["eval", "rows.jsonl"], "rows.jsonl, row 2: not valid JSON"),
        (["eval", "absent.csv"], "absent.csv: No such file"),
        (["eval", "good.csv"], "good.csv, row 3: "),
        (["predict", "good.csv", "--out", "good.csv"], "not overwritten"),
        (["train", "stcgn", "good.csv", "--out", "."], "not a Deixis run"),
        (["train", "pptmco", "good.csv", "--out", "new"], "it is for stcgn"),
        (["train", "stcgn", "good.csv", "--out", "new", "--set", "model.round=2"], "did you mean model.rounds"),
        (["train", "stcgn", "good.csv", "--out", "new", "--set", "rounds=many"], "bad setting"),
        (["train", "stcgn", "good.csv", "--out", "new", "--epochs", "0"], "at least 1"),
        (["train", "stcgn", "good.csv", "--out", "new", "--features", "absent"], "nothing was imported as 'absent'"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_mistake_gives_a_short_message_and_status_two(cli, photos, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cat.png").write_bytes((photos / "chelsea.png").read_bytes())
    (tmp_path / "notes.txt").write_text("no picture")
    (tmp_path / "rows.jsonl").write_text('{"image": "cat.png", "question": "Why?"}\n{"image"\n')
    (tmp_path / "good.csv").write_text("image,question,answer\ncat.png,Why?,no\nnotes.txt,Why?,no\n")
    (tmp_path / "one.csv").write_text("image,question,answer\ncat.png,Why?,no\ncat.png,How?,no\n")
    done = cli(*command)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and len(done.stderr.splitlines()) <= 2


@pytest.mark.parametrize("name", ["open.jsonl", "choices.jsonl"])
def test_predict_then_score_equals_eval(cli, shapes, tmp_path, name):
    assert cli("predict", shapes / name, "--out", tmp_path / "out.jsonl").returncode == 0
    assert [row["id"] for row in read_rows(tmp_path / "out.jsonl")] == list(range(len(read_rows(shapes / name))))
    scored = json.loads(cli("score", shapes / name, tmp_path / "out.jsonl", "--json").stdout)
    assert scored.items() <= json.loads(cli("eval", shapes / name, "--json").stdout).items()


def test_cached_and_live_perception_agree(shapes, tmp_path, answerer, chooser):
    deixis.predict(shapes / "open.jsonl", tmp_path / "open.jsonl")
    deixis.predict(shapes / "choices.jsonl", tmp_path / "choices.jsonl")
    (asked, choosing), (answer, choice) = (
        [read_rows(folder / name)[0] for name in ("open.jsonl", "choices.jsonl")] for folder in (shapes, tmp_path)
    )
    scene = answerer.perceive(shapes / asked["image"], asked["boxes"])
    assert answerer.ask(scene, asked["question"]).confidence == pytest.approx(answer["confidence"], abs=1e-3)
    live = chooser.choose(scene, choosing["question"], choosing["choices"], choosing["rationales"])
    np.testing.assert_allclose(live.rationale_probabilities, choice["rationale_probabilities"], atol=1e-3)


def test_official_files_give_the_servers_files(shared, tmp_path):
    official = json.loads((shared / "formats/vqa-official/v2_OpenEnded_mscoco_val2014_questions.json").read_text())
    (questions := tmp_path / "q.json").write_text(json.dumps(official | {"questions": official["questions"][:5]}))
    deixis.predict(questions, tmp_path / "vqa.json", images=shared / "coco/images")
    submitted = json.loads((tmp_path / "vqa.json").read_text())
    assert [(row.pop("question_id"), list(row)) for row in submitted] == [
        (q["question_id"], ["answer"]) for q in official["questions"][:5]
    ]
    (vcr := tmp_path / "val.jsonl").write_text(
        "".join((shared / "rationales/val.jsonl").read_text().splitlines(True)[:6])
    )
    deixis.predict(vcr, tmp_path / "vcr.csv", images=shared / "rationales")
    assert deixis.score(vcr, tmp_path / "vcr.csv").items() <= deixis.evaluate(vcr, images=shared / "rationales").items()


def test_a_scene_from_another_extractor_is_refused(answerer, cat):
    with pytest.raises(DeixisError, match=r"\[someone else\], but the model reads \[facebook/detr"):
        answerer.ask(replace(cat, extractor="someone else"), "Why?")


NO_NETWORK = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("network used", file=sys.stderr)
        raise OSError("no network")
sys.addaudithook(refuse)
from deixis.cli import main
main()
"""


def test_a_warm_ask_makes_no_network_request(photos, answerer, cat):
    answerer.ask(cat, "Is it warm?")
    done = python("-c", NO_NETWORK, "ask", photos / "chelsea.png", "What animal is this?", "--json")
    assert (json.loads(done.stdout)["answer"], done.stderr) == ("cat", "")


def test_an_export_with_extractors_trains_answers_and_serves_with_empty_caches(shapes, photos, tmp_path):
    model = deixis.export("stcgn", tmp_path / "packed", with_extractors=True).rename(tmp_path / "moved")
    commands = [
        [
            "train",
            "stcgn",
            str(shapes / "open.jsonl"),
            "--from",
            str(model),
            "--epochs",
            "1",
            "--out",
            str(tmp_path / "new"),
        ],
        ["ask", str(photos / "chelsea.png"), "What animal is this?", "--model", str(model)],
        ["serve", "--model", str(tmp_path / "new"), "--port", "0"],
    ]
    each = "import uvicorn; uvicorn.Server.run = lambda *_: None\nfrom deixis.cli import app\n"
    each += f"for c in {commands}: app(c, standalone_mode=False)"
    empty = {name: str(tmp_path / name) for name in ("HF_HOME", "HF_HUB_CACHE", "DEIXIS_CACHE")}
    done = python("-c", NO_NETWORK.replace("main()", each), env=empty)
    assert done.returncode == 0 and "network used" not in done.stderr, done.stderr
    assert "What animal is this?  cat" in done.stdout and "Deixis is at http://127.0.0.1:" in done.stderr
