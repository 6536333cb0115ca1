"""What the first release stored must open whole, and give the same answers."""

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

STORED = ROOT / "tests/stored/format-1"


def test_a_format_1_folder_still_opens_and_answers_the_same():
    for kind in ("stcgn", "pptmco"):
        stored = load_file(STORED / f"{kind}-outputs.safetensors")["logits"]
        network, task = deixis.load(STORED / kind).networks["answer"].cpu(), tiny.KINDS[kind][1](4)
        assert_close(network(task.inputs(np.arange(4))).logits, stored, atol=1e-4, rtol=1e-4)


def test_the_starters_answer_as_they_did(answerer, chooser):
    scene = synthetic.scene(np.random.default_rng(0), 4, 384, 64)
    scene = replace(scene, labels=("", "dog", "person", "bus"), extractor=answerer.description.extractors.vision)
    for question, text, confidence in [("Is there a dog?", "no", 0.8171), ("¿De qué color es el gato?", "yes", 0.0110)]:
        answer = answerer.ask(scene, question)
        assert (answer.answer, answer.confidence) == (text, pytest.approx(confidence, abs=2e-3))
    rationales = ["its eyes are shut", "it holds the wheel"]
    choice = chooser.choose(scene, "What is [dog1] doing?", ["sleeping", "driving [bus1]"], rationales)
    assert choice.answer_probabilities == pytest.approx([0.5702, 0.4298], abs=2e-3)
    assert choice.rationale_probabilities == pytest.approx([0.7962, 0.2038], abs=2e-3)


@pytest.fixture
def interrupted(tmp_path, own_cache, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "interrupted", tmp_path / "stored"))
    shutil.move("imported", own_cache)


def test_its_interrupted_model_shows_no_confidence(interrupted, tmp_path):
    deixis.predict("questions.csv", "answers.jsonl", "out")
    first = json.loads((tmp_path / "stored/answers.jsonl").read_text().splitlines()[0])
    assert (first["confidence"], first["unsure"]) == (None, "low confidence")


def test_its_interrupted_run_ends_with_the_losses_of_an_unbroken_one(interrupted, capsys):
    settings = {"words": "vectors.txt", "sentence_vectors": False, "precision": "fp32", "batch_size": 8}
    deixis.train("stcgn", "questions.csv", "out", preset="tiny", epochs=4, features="stored", settings=settings)
    assert "Resuming at step 5" in capsys.readouterr().err
    description = deixis.load("out").description
    losses = [(epoch["loss"], epoch["val_loss"]) for epoch in description.history["answer"]]
    np.testing.assert_allclose(
        losses, [(4.58892, 4.26357), (4.15340, 4.17585), (4.00305, 4.14006), (3.89858, 4.13750)], atol=2e-4
    )
    assert description.finished and description.calibration
