"""Deixis for researchers: comparing models, knocking modules out, their own loops and their own models."""

import json
import re
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import torch
from conftest import ROOT, read_rows, write_rows
from runs import train
from test_peers import save_blip
from torch import nn

import deixis
from deixis.models.catalog import CATALOG
from deixis.models.family import Family, Preset


def test_compare_tests_files_and_models_against_the_first(shapes, tmp_path, cli):
    rows = read_rows(data := shapes / "open.jsonl")
    right = write_rows(tmp_path / "right.jsonl", [{"id": n, "answer": row["answer"]} for n, row in enumerate(rows)])
    half = write_rows(
        tmp_path / "half.jsonl", [row | {"answer": "?"} if row["id"] % 2 else row for row in read_rows(right)]
    )
    result = deixis.compare(data, [right, half], out=tmp_path / "differing.csv")
    test = result["models"][1]["against_first"]
    assert (test["difference"], test["p"] < 0.01, len(result["differing"])) == (-50, True, 12)
    assert list(result["by_question_type"]["is the"]["scores"].values()) == [100, 0]
    assert len((tmp_path / "differing.csv").read_text().splitlines()) == 13
    table = cli("compare", data, right, "starter").stdout
    assert re.search(rf"All \(24\) +\| 100.0 +\| {deixis.evaluate(data)['accuracy']:.1f}", table)
    assert re.search(r"ms an answer +\| +\| \d+", table)


@pytest.mark.parametrize(("name", "module"), [("open.jsonl", "answer vectors"), ("choices.jsonl", "grounding")])
def test_eval_says_what_each_module_of_a_starter_is_worth(shapes, cli, name, module):
    plain, result = (json.loads(cli("eval", shapes / name, "--json", *more).stdout) for more in ([], ["--knock-out"]))
    assert len(result["knocked_out"]) >= 5 and result["knocked_out"][module]["answers_changed"] > 0
    assert plain.items() <= result.items()


def test_the_own_loop_in_the_docs_trains_and_saves_a_model(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [row | {"image": str(data.with_name(row["image"]))} for row in read_rows(data)]
    write_rows(tmp_path / "train.csv", rows[:16])  # a file's contents say what it is
    write_rows(tmp_path / "val.csv", rows[16:])
    (code,) = (
        block
        for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/extend.md").read_text(), re.DOTALL)
        if "DataLoader" in block
    )
    exec(code, {})
    assert deixis.evaluate("train.csv", "my-model")["accuracy"] > 80


def test_another_tracker_gets_each_epoch(data, tmp_path, monkeypatch):
    from accelerate.tracking import TensorBoardTracker

    logged = []
    monkeypatch.setattr(TensorBoardTracker, "log", lambda _, row, step: logged.append(row["epoch"]))
    train(data, tmp_path / "out", trackers=["tensorboard"])
    assert logged == [1, 2]


@dataclass(frozen=True)
class ToyConfig:
    width: int = 16


class Toy(nn.Module):
    """The question's mean word, joined with the whole picture's colours."""

    def __init__(self, sizes, config):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(sizes.words + 28, config.width), nn.GELU(), nn.Linear(config.width, sizes.answers)
        )

    def forward(self, batch):
        regions, words = batch.regions, batch.questions
        colours = regions.layout.pad(regions.colours)[batch.images, 0]
        logits = self.layers(torch.cat([words.layout.mean(words.words), colours], -1))
        is_whole_picture = torch.arange(regions.layout.mask.shape[1]) == 0
        return SimpleNamespace(logits=logits, attention=is_whole_picture.float().expand(len(logits), -1), edges=[])


def test_a_third_model_takes_one_line_in_the_catalog(data, tmp_path, monkeypatch, cli):
    monkeypatch.setitem(CATALOG, "toy", Family("open", ToyConfig, Toy, {"small": Preset(ToyConfig())}))
    options = ["--set", "width=32", "--set", "rate=0.1", "--set", "folds=1", "--epochs", "40", "--json"]
    assert json.loads(cli("train", "toy", data, "--out", tmp_path / "toy", *options).stdout)["scores"]["accuracy"] >= 75
    export = deixis.export(tmp_path / "toy", tmp_path / "shared")
    assert deixis.load(export).ask(data.with_name("1.png"), "What color is the shape?").answer == "blue"


def test_a_hub_model_labels_a_folder_and_is_scored_like_our_own(shapes, tmp_path, cli, monkeypatch):
    save_blip(blip := tmp_path / "blip")
    model, data = deixis.load(blip), shapes / "open.jsonl"
    asked = json.loads(cli("ask", shapes / "0.png", "Is the shape red?", "--model", blip, "--json").stdout)
    deixis.predict(data, tmp_path / "out.jsonl", model)
    assert read_rows(tmp_path / "out.jsonl")[1]["answer"] == asked["answer"]
    assert model.ask(shapes / "0.png", "Which?", ["red", "blue"]).answer in ("red", "blue")
    assert deixis.evaluate(shapes / "choices.jsonl", model)["qa_r"] is not None
    monkeypatch.setattr(model.peer, "perceive", lambda _: pytest.fail("its answers were cached"))
    assert deixis.score(data, tmp_path / "out.jsonl").items() <= deixis.evaluate(data, model).items()
