"""`train`, `ablate` and `export`, on tiny presets."""

import json
import re

import pytest
import torch
from conftest import ROOT, read_rows, write_rows
from PIL import Image
from runs import edit, held_out, train, weights
from test_loop import torchrun
from torch.testing import assert_close

import deixis
from deixis.perception.scenes import SceneReader
from deixis.perception.settings import MINILM
from deixis.types import DeixisError
from deixis.workflows.settings import Circumstances, Request, resolve_settings


def test_default_settings_learn_report_and_know_their_limits(cli, shapes, photos, tmp_path):
    done = cli("train", "stcgn", shapes / "open.jsonl", "--out", tmp_path, "--json")
    result = json.loads(done.stdout)
    assert result["scores"]["accuracy"] == 100 > result["without_image"]["accuracy"]
    assert result["scores"]["questions"] == 24 and 70 < result["scores"]["interval"][0] < 100
    assert result["lookups"]["most similar question"] < 100
    assert re.search(
        r"Training: +24 questions on 12 images\nValidation: .* cross-validation\nImages shared: +0", done.stderr
    )
    assert "from the starter" in done.stderr and "Recall" in (tmp_path / "report.html").read_text()
    scores = deixis.evaluate(shapes / "open.jsonl", tmp_path)
    assert (scores["images"], scores["images_trained_on"], scores["unsure"]) == (12, 12, {})

    model = deixis.load(tmp_path)
    assert 0.5 < model.ask(shapes / "0.png", "What colour is this shape?").confidence <= 13 / 14
    for picture, question, reason in [
        (photos / "astronaut.png", "Is the shape red?", "unfamiliar picture"),
        (shapes / "0.png", "Is the shape not red?", "unfamiliar question"),
        (shapes / "0.png", "Is the bride smiling?", "unfamiliar question"),
    ]:
        answer = model.ask(picture, question)
        assert (answer.unsure, answer.confidence < 0.5) == (reason, True)


def test_pptmco_trains_both_subtasks(shapes, tmp_path):
    assert train(shapes / "choices.jsonl", tmp_path, "pptmco")["scores"]["qa_r"] is not None
    assert deixis.load(tmp_path).choose(shapes / "0.png", "Which?", ["a", "b"], ["c", "d"]).rationale in (0, 1)


def test_the_saved_settings_alone_repeat_a_run(data, tmp_path):
    train(data, tmp_path / "first", seed=3, settings={"rounds": 1})
    deixis.train("stcgn", data, tmp_path / "again", config=tmp_path / "first/run/settings.json")
    train(data, tmp_path / "other", seed=4, settings={"rounds": 1})
    assert_close(weights(tmp_path / "again"), weights(tmp_path / "first"), atol=0, rtol=0)
    assert not torch.equal(weights(tmp_path / "other")["w16.weight"], weights(tmp_path / "first")["w16.weight"])


def test_the_same_command_resumes_and_a_changed_one_is_refused(data, tmp_path, monkeypatch, capsys):
    out = tmp_path / "out"
    first, before = train(data, out), (out / "model.json").read_bytes()
    assert train(data, out) == first and (out / "model.json").read_bytes() == before
    assert "already finished" in capsys.readouterr().err
    with pytest.raises(DeixisError, match=r"model.rounds \(3 -> 2\)"):
        train(data, out, settings={"rounds": 2})
    train(data, out, epochs=3)
    assert "Extending the run" in capsys.readouterr().err
    original = (picture := data.with_name("0.png")).read_bytes()
    Image.new("RGB", (64, 64)).save(picture)
    with pytest.raises(DeixisError, match="the questions or images"):
        train(data, out, epochs=3)
    picture.write_bytes(original)
    with pytest.raises(DeixisError, match="the questions or images"):
        train(edit(data, lambda number: {"answer": "pink"} if number == 0 else {}), out, epochs=3)


def test_a_split_column_is_honoured(data, tmp_path):
    edit(data, lambda number: {"Split": ["Test", "validation", "train", "train"][number // 6]})
    train(data, tmp_path / "out")
    assert held_out(tmp_path / "out") == list(range(6, 12))
    assert deixis.evaluate(data, tmp_path / "out", split="test")["images_trained_on"] == 0


def test_groups_and_identical_pictures_stay_on_one_side(data, tmp_path):
    train(edit(data, lambda number: {"Patient": number // 4}), tmp_path / "grouped", group_by="patient")
    assert len(ids := held_out(tmp_path / "grouped")) == 4 and len({number // 4 for number in ids}) == 1
    for number in range(12):
        Image.open(data.with_name(f"{number}.png")).save(data.with_name(f"{number}.bmp"))
    train(edit(data, lambda number: {"image": f"{number // 2}.{'bmp' if number % 2 else 'png'}"}), tmp_path / "copies")
    assert all(number ^ 1 in held_out(tmp_path / "copies") for number in held_out(tmp_path / "copies"))


def test_one_bad_picture_is_named_and_a_rerun_perceives_only_it(data, tmp_path, own_cache, capsys):
    original = (picture := data.with_name("3.png")).read_bytes()
    picture.write_bytes(original[:60])
    with pytest.raises(DeixisError, match=r"row 7: .*3\.png: damaged"):
        deixis.extract(data)
    train(data, tmp_path / "out")
    assert re.search(r"Unreadable files: 1, whose 2 questions are left out\n.*3\.png", capsys.readouterr().err)
    picture.write_bytes(original)
    assert deixis.extract(data)["perceived"] == 1
    for shard in own_cache.glob("scenes/*/*"):
        shard.write_bytes(shard.read_bytes()[:-1])
    assert deixis.extract(data)["perceived"] == 12


def test_an_interrupted_extraction_ends_in_the_same_weights(data, tmp_path, monkeypatch, request):
    train(data, tmp_path / "unbroken")
    request.getfixturevalue("own_cache")
    calls, perceive = iter(range(5)), SceneReader.__call__
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(SceneReader, "__call__", lambda *arguments: [perceive][next(calls) // 4](*arguments))
        train(data, tmp_path / "broken")
    assert deixis.extract(data)["perceived"] == 8
    train(data, tmp_path / "broken")
    assert_close(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"), atol=0, rtol=0)


def test_the_starter_carries_over_to_a_new_list_of_answers(data, tmp_path, answerer):
    edit(data, lambda number: {"answer": "ER+"} if number < 8 else {})
    train(data, tmp_path / "out", start="starter", preset=None, epochs=1, settings={"rate": 1e-12})
    tuned, row = deixis.load(tmp_path / "out"), answerer.description.answers.index("yes")
    assert {"ER+", "giraffe"} < set(tuned.description.answers)
    old, new = answerer.networks["answer"], tuned.networks["answer"]
    assert_close(new.w16.weight[tuned.description.answers.index("yes")], old.w16.weight[row])
    assert_close(new.w17.weight, old.w17.weight)


def test_published_features_glove_and_an_answer_list_go_through_train(shared, tmp_path, own_cache):
    formats = shared / "formats"
    deixis.import_features(formats / "bottom-up-36.tsv", "bottom-up")
    ids = [line.split("\t")[0] for line in (formats / "bottom-up-36.tsv").read_text().splitlines()]
    rows = [
        {
            "image": f"COCO_val2014_{int(n):012d}.jpg",
            "question": "Is this the first?",
            "answer": "no" if n != ids[0] else "yes",
        }
        for n in ids
    ]
    settings = {
        "perception.words": str(formats / "glove.6B.300d.head.txt"),
        "data.answers": str(formats / "answers-3129.json"),
    }
    train(table := write_rows(tmp_path / "q.jsonl", rows), tmp_path / "out", features="bottom-up", settings=settings)
    model = deixis.load(tmp_path / "out")
    sizes = model.description.sizes
    assert (sizes.features, sizes.words, sizes.answers, deixis.evaluate(table, model)["questions"]) == (
        2048,
        300,
        3129,
        4,
    )
    with pytest.raises(DeixisError, match="row 1: 'bottom-up' has no image '5'"):
        deixis.evaluate(write_rows(table, [rows[0] | {"image": "5.jpg"}]), model)
    with pytest.raises(DeixisError, match=r"reads \[facebook/detr.*not the imported features 'bottom-up'"):
        deixis.evaluate(table, features="bottom-up")


def test_a_question_without_an_imported_parse_is_an_error(data, tmp_path, cache):
    def tree(text):
        return (
            f"# text = {text}\n"
            + "".join(f"{n}\t{word}\t_\tX\tT{n}\t_\t{n - 1}\tdep\t_\t_\n" for n, word in enumerate(text.split(), 1))
            + "\n"
        )

    (parses := tmp_path / "q.conllu").write_text(tree("What color is the shape?") + tree("Is the shape red?"))
    deixis.import_features(parses, "stanford")
    train(data, tmp_path / "out", settings={"parser": "stanford"})
    assert deixis.load(tmp_path / "out").description.tags == ("T1", "T2", "T3", "T4", "T5")
    with pytest.raises(DeixisError, match=r"row 1: the parses 'stanford' have none for 'Why\?'"):
        deixis.evaluate(edit(data, lambda _: {"question": "Why?"}), tmp_path / "out")


def test_ablate_writes_its_tables_and_plots_and_resumes(cli, data, tmp_path):
    command = [
        "ablate",
        "stcgn",
        data,
        "--out",
        tmp_path / "out",
        "--preset",
        "tiny",
        "--epochs",
        "1",
        "--seeds",
        "2",
        "--set",
        "rounds=2",
        "--json",
    ]
    command += [
        "--variant",
        "mine:rounds=1",
        "--variant",
        "mine:colour=false",
        "--only",
        "full",
        "--only",
        "rounds-2",
        "--only",
        "mine",
    ]
    rows = json.loads(cli(*command).stdout)
    assert [(row["variant"], row["seeds"]) for row in rows] == [("full", 2), ("rounds-2", 2), ("mine", 2)]
    assert {"results.md", "results.csv", "variants.png", "rounds.png"} < {
        path.name for path in (tmp_path / "out").iterdir()
    }
    config = deixis.load(tmp_path / "out/mine/seed-1").description.config
    assert (config["rounds"], config["colour"]) == (1, False)
    again = cli(*command)
    assert json.loads(again.stdout) == rows and again.stderr.count("already finished") == 4


def test_the_example_in_the_docs_replaces_a_module(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/extend.md").read_text(), re.DOTALL)[1]
    (tmp_path / "example.py").write_text(code.replace('"questions.csv"', f"{str(data)!r}, preset='tiny', epochs=1"))
    example = __import__("example")
    assert isinstance(example.model.networks["answer"].attention, example.DotProductAttention)
    with pytest.raises(DeixisError, match="changed by use_dot_product"):
        deixis.load(example.model.folder)


def test_torchrun_extracts_trains_and_predicts_every_row_once(data, tmp_path, own_cache):
    out = tmp_path / "out"
    torchrun(
        "-m",
        "deixis",
        "train",
        "stcgn",
        data,
        "--out",
        out,
        "--preset",
        "tiny",
        "--epochs",
        "1",
        "--set",
        "folds=2",
        nodes=2,
    )
    many = write_rows(data.with_name("many.jsonl"), (read_rows(data) * 12)[:281])
    torchrun("-m", "deixis", "predict", many, "--model", out, "--out", tmp_path / "two.jsonl", processes=2)
    deixis.predict(many, tmp_path / "one.jsonl", out)
    one, two = (
        [(row["id"], row["answer"]) for row in read_rows(tmp_path / name)] for name in ("one.jsonl", "two.jsonl")
    )
    assert one == two and len(one) == 281


@pytest.mark.parametrize("preset", ["paper", "small-paper"])
@pytest.mark.parametrize("kind", ["stcgn", "pptmco"])
def test_imported_features_add_nothing_to_a_papers_model(kind, preset):
    changes = {"features": "mine", "perception.depth": "none", "perception.sentences": MINILM.name}
    changes = changes if kind == "pptmco" else {"features": "mine"}
    assert not resolve_settings(Request(kind, preset, (changes,)), Circumstances()).settings.model.additions
