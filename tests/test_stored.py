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
from deixis.checkpoint.description import family_of
from deixis.checkpoint.retired import RETIRED_STARTERS
from deixis.workflows.training.start import Start

STORED = ROOT / "tests/stored"
ROUNDED = 0.02  # a retired starter's weights are kept at one byte each
RELEASED_STCGN = {2: "1d159c9fb1bff044b445dfdb2d9c29bf", 3: "7be4009272dd6dffa4c32145f89739bc"}
UNBROKEN_LOSSES = {
    "format-1": [(4.58892, 4.26357), (4.15340, 4.17585), (4.00305, 4.14006), (3.89858, 4.13750)],
    "format-2": [(4.19027, 3.28255), (3.85763, 3.06519), (3.28876, 2.99328), (3.35422, 2.98424)],
    "format-3": [(5.3416, 3.30279), (3.39598, 2.92981), (3.2553, 3.01567), (2.8642, 3.03884)],
}


@pytest.mark.parametrize("release", UNBROKEN_LOSSES)
def test_a_folder_still_opens_and_answers_the_same(release):
    for kind in ("stcgn", "pptmco"):
        stored = load_file(STORED / release / f"{kind}-outputs.safetensors")["logits"]
        network, task = deixis.load(STORED / release / kind).networks["answer"].cpu(), tiny.KINDS[kind][1](4)
        assert_close(network(task.inputs(np.arange(4))).logits, stored, atol=1e-4, rtol=1e-4)


def test_the_first_starters_answer_as_they_did():
    answerer, chooser = (deixis.load(RETIRED_STARTERS[2] / kind) for kind in ("stcgn", "pptmco"))
    scene = synthetic.scene(np.random.default_rng(0), 4, 384, 64)
    scene = replace(scene, labels=("", "dog", "person", "bus"), extractor=answerer.description.extractors.vision)
    for question, text, confidence in [("Is there a dog?", "no", 0.8171), ("¿De qué color es el gato?", "yes", 0.0110)]:
        answer = answerer.ask(scene, question)
        assert (answer.answer, answer.confidence) == (text, pytest.approx(confidence, abs=ROUNDED))
    assert answerer.ask(scene, "Is there no dog?").unsure == "unfamiliar question"
    rationales = ["its eyes are shut", "it holds the wheel"]
    choice = chooser.choose(scene, "What is [dog1] doing?", ["sleeping", "driving [bus1]"], rationales)
    assert choice.answer_probabilities == pytest.approx([0.5702, 0.4298], abs=ROUNDED)
    assert choice.rationale_probabilities == pytest.approx([0.7962, 0.2038], abs=ROUNDED)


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
    settings = {"words": "vectors.txt", "precision": "fp32", "batch_size": 8}
    settings |= {} if release == "format-1" else {"folds": 1}
    settings |= {} if release == "format-3" else {"sentence_vectors": False}
    deixis.train("stcgn", "questions.csv", "out", preset="tiny", epochs=4, features="stored", settings=settings)
    assert "Resuming at step 5" in capsys.readouterr().err
    description = deixis.load("out").description
    losses = [(epoch["loss"], epoch["val_loss"]) for epoch in description.history["answer"]]
    np.testing.assert_allclose(losses, UNBROKEN_LOSSES[release], atol=2e-4)
    assert description.finished and description.calibration


@pytest.mark.parametrize("release", ["format-3"])
def test_a_module_that_stands_in_for_looks_can_be_declined(interrupted):
    settings = {"words": "vectors.txt", "sentence_vectors": False, "folds": 1}
    deixis.train("stcgn", "questions.csv", "new", preset="tiny", epochs=1, features="stored", settings=settings)
    assert deixis.load("new").description.config["sentence_vectors"] is False


@pytest.mark.parametrize("kind", ["stcgn", "pptmco"])
def test_format_3_keeps_its_presets(kind):
    stored = deixis.load(STORED / "format-3" / kind).description.network_config
    dropouts = {name: value for name, value in vars(stored).items() if name.endswith("dropout")}
    assert replace(family_of(kind, 3).presets["tiny"].model, **dropouts) == stored


@pytest.mark.parametrize(("began_with", "design"), [(2, 1), (3, 3)])
def test_a_run_that_began_from_an_earlier_starter_carries_on_from_that_one(began_with, design, data, tmp_path, capsys):
    options, earlier = {"settings": {"folds": 1}, "epochs": 1}, RETIRED_STARTERS[began_with] / "stcgn"
    assert not Start(earlier).is_update
    deixis.train("stcgn", data, tmp_path / "out", start=earlier, **options)
    record = json.loads((path := tmp_path / "out/run/run.json").read_text())
    as_released = {"format": began_with, "began_with": began_with, "start": [RELEASED_STCGN[began_with]]}
    path.write_text(json.dumps(record | as_released))
    deixis.train("stcgn", data, tmp_path / "out", start="starter", **options | {"epochs": 2})
    assert "Extending the run" in capsys.readouterr().err
    assert deixis.load(tmp_path / "out").description.network_format == design
