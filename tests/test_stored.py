"""What earlier releases stored must open whole, and give the same answers."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tiny
from conftest import ROOT
from safetensors.torch import load_file
from torch.testing import assert_close

import deixis
from benchmarks import synthetic
from deixis.locations import FIRST_STARTERS

STORED = ROOT / "tests/stored"
UNBROKEN_LOSSES = {
    "format-1": [(4.58892, 4.26357), (4.15340, 4.17585), (4.00305, 4.14006), (3.89858, 4.13750)],
    "format-2": [(4.19027, 3.28255), (3.85763, 3.06519), (3.28876, 2.99328), (3.35422, 2.98424)],
}


@pytest.mark.parametrize("release", UNBROKEN_LOSSES)
def test_a_folder_still_opens_and_answers_the_same(release):
    for kind in ("stcgn", "pptmco"):
        stored = load_file(STORED / release / f"{kind}-outputs.safetensors")["logits"]
        network, task = deixis.load(STORED / release / kind).networks["answer"].cpu(), tiny.KINDS[kind][1](4)
        assert_close(network(task.inputs(np.arange(4))).logits, stored, atol=1e-4, rtol=1e-4)


def test_the_first_starters_answer_as_they_did():
    answerer, chooser = (deixis.load(FIRST_STARTERS / kind) for kind in ("stcgn", "pptmco"))
    scene = synthetic.scene(np.random.default_rng(0), 4, 384, 64)
    scene = replace(scene, labels=("", "dog", "person", "bus"), extractor=answerer.description.extractors.vision)
    for question, text, confidence in [("Is there a dog?", "no", 0.8171), ("¿De qué color es el gato?", "yes", 0.0110)]:
        answer = answerer.ask(scene, question)
        assert (answer.answer, answer.confidence) == (text, pytest.approx(confidence, abs=2e-3))
    assert answerer.ask(scene, "Is there no dog?").unsure == "unfamiliar question"
    rationales = ["its eyes are shut", "it holds the wheel"]
    choice = chooser.choose(scene, "What is [dog1] doing?", ["sleeping", "driving [bus1]"], rationales)
    assert choice.answer_probabilities == pytest.approx([0.5702, 0.4298], abs=2e-3)
    assert choice.rationale_probabilities == pytest.approx([0.7962, 0.2038], abs=2e-3)


@pytest.fixture
def interrupted(release, tmp_path, own_cache, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / release / "interrupted", tmp_path / "stored"))
    shutil.move("imported", own_cache)


@pytest.mark.parametrize("release", ["format-1"])
def test_an_interrupted_model_shows_no_confidence(interrupted, tmp_path):
    deixis.predict("questions.csv", "answers.jsonl", "out")
    first = json.loads((tmp_path / "stored/answers.jsonl").read_text().splitlines()[0])
    assert (first["confidence"], first["unsure"]) == (None, "low confidence")


@pytest.mark.parametrize("release", UNBROKEN_LOSSES)
def test_an_interrupted_run_ends_with_the_losses_of_an_unbroken_one(release, interrupted, capsys):
    settings = {"words": "vectors.txt", "sentence_vectors": False, "precision": "fp32", "batch_size": 8}
    settings |= {"folds": 1} if release == "format-2" else {}
    deixis.train("stcgn", "questions.csv", "out", preset="tiny", epochs=4, features="stored", settings=settings)
    assert "Resuming at step 5" in capsys.readouterr().err
    description = deixis.load("out").description
    losses = [(epoch["loss"], epoch["val_loss"]) for epoch in description.history["answer"]]
    np.testing.assert_allclose(losses, UNBROKEN_LOSSES[release], atol=2e-4)
    assert description.finished and description.calibration


def test_a_run_that_began_from_an_earlier_starter_carries_on_from_that_one(data, tmp_path, capsys):
    options = {"settings": {"folds": 1}, "epochs": 1}
    deixis.train("stcgn", data, tmp_path / "out", start=FIRST_STARTERS / "stcgn", **options)
    record = json.loads((path := tmp_path / "out/run/run.json").read_text())
    path.write_text(json.dumps(record | {"format": 2, "began_with": 2}))
    deixis.train("stcgn", data, tmp_path / "out", start="starter", **options | {"epochs": 2})
    assert "Extending the run" in capsys.readouterr().err
    assert deixis.load(tmp_path / "out").description.network_format == 1
