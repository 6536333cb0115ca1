import copy
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from conftest import ROOT, python
from fit_tiny import QUESTIONS, fit
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch.testing import assert_close

from deixis.models.catalog import CATALOG
from deixis.tasks.batches import batch_order
from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer
from deixis.training.optimizers import build_optimizer, learning_rate
from deixis.training.pemrc import Pemrc, blend
from deixis.types import DeixisError
from deixis.workflows.settings import preset_settings

SCRIPT = ROOT / "tests/fit_tiny.py"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def torchrun(*arguments, processes=1, nodes=1):
    options = [
        "--master-addr",
        "127.0.0.1",
        "--master-port",
        free_port(),
        "--nnodes",
        nodes,
        "--nproc-per-node",
        processes,
    ]

    def node(rank):
        return python(
            "-m", "torch.distributed.run", *options, "--node-rank", rank, *arguments, env={"CUDA_VISIBLE_DEVICES": ""}
        )

    with ThreadPoolExecutor(nodes) as threads:
        results = list(threads.map(node, range(nodes)))
    assert all(result.returncode == 0 for result in results), [result.stderr[-3000:] for result in results]
    return results[0]


def test_pemrc_matches_a_sequence_worked_out_by_hand():
    pemrc, estimate, settings = Pemrc(), torch.tensor([100.0]), TrainingConfig()
    # Of 10 questions: right, right and sure; the raw weight; the estimate after the step.
    for right, sure, weight, expected in [
        (0, 0, 1, 1),  # beta 0, nothing before it: the raw weight, not 0/0
        (5, 5, 2, 2),  # beta 0.5, the first above 0: still the raw weight
        (8, 7, 21, 20),  # over c_batch and better: beta 1, share 9 / 9.5
        (8, 7, 30, 26),  # no better: beta 0.7, share 0.7 * 9 / 10.5 = 0.6
        (0, 0, 99, 26),  # beta 0: unchanged
        (9, 6, 82, 53),  # better, but not over c_batch: beta 0.6, share 0.6 * 9 / 11.2 = 27 / 56
    ]:
        blend([estimate], [torch.tensor([float(weight)])], pemrc.share(10, right, sure, settings))
        assert estimate.item() == pytest.approx(expected)
    assert Pemrc(beta_sum=1e6).share(10, 9, 9, settings) == pytest.approx(1 - 0.9998)


def test_the_papers_schedules():
    stcgn, pptmco = (
        preset_settings("stcgn", "paper").training.suited_to(443_757),
        preset_settings("pptmco", "paper").training.suited_to(212_923),
    )
    assert [learning_rate(stcgn, False, 10 * epoch, 10, 0) for epoch in range(5)] == pytest.approx(
        [1e-3, 2e-3, 3e-3, 4e-3, 4e-3]
    )
    assert learning_rate(stcgn, False, 90, 10, 2) == pytest.approx(1e-3)
    for step in (1, 500, 2000, 9000):
        assert learning_rate(pptmco, True, step - 1, 10, 1) == pytest.approx(
            0.25 * 1024**-0.5 * min(step**-0.5, step * 2000**-1.5)
        )
    assert learning_rate(pptmco, False, 0, 10, 1) == pytest.approx(5e-5)


def test_only_transformer_weights_follow_noam():
    model = tiny.pptmco(preset="small-paper")
    names = {id(weight): name.split(".")[0] for name, weight in model.named_parameters()}
    groups = {
        group["noam"]: {names[id(w)] for w in group["params"]}
        for group in build_optimizer(
            model, preset_settings("pptmco", "paper").training, CATALOG["pptmco"].noam_weights(model)
        ).param_groups
    }
    assert groups == {
        True: {"image_branch", "query_branch", "reasoning"},
        False: {"enhancer", "words", "pooling", "head"},
    }


@given(st.lists(st.integers(0, 9), min_size=1, max_size=60), st.integers(1, 8))
def test_an_epoch_has_every_question_once(images, together):
    assert sorted(batch_order(np.array(images), together, 0, 0)) == list(range(len(images)))


def test_batches_keep_an_images_questions_together_and_change_with_the_epoch():
    images = np.tile(np.arange(20), 3)
    first, second = (images[batch_order(images, 3, 0, epoch)].reshape(20, 3) for epoch in (0, 1))
    assert (first == first[:, :1]).all() and (first != second).any()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return {kind: fit(kind, tmp_path_factory.mktemp(kind)) for kind in tiny.KINDS}


@pytest.mark.parametrize(("processes", "nodes"), [(4, 1), (1, 2)])
def test_several_processes_make_the_same_updates_as_one(alone, tmp_path, processes, nodes):
    torchrun(SCRIPT, tmp_path, "{}", processes=processes, nodes=nodes)
    for kind, expected in alone.items():
        assert expected["rows"].tolist() == list(range(QUESTIONS))
        assert not torch.equal(
            expected[name := next(iter(tiny.KINDS[kind][0]().state_dict()))], expected[f"raw.{name}"]
        )
        assert_close(load_file(tmp_path / f"{kind}.safetensors"), expected, atol=1e-5, rtol=0, check_device=False)


def test_accumulation_makes_the_same_updates(alone, tmp_path):
    assert_close(fit("pptmco", tmp_path, accumulation=3), alone["pptmco"], atol=1e-5, rtol=0)


def test_killed_mid_epoch_and_while_saving_ends_as_an_unbroken_run(tmp_path):
    settings, on_cpu = (
        json.dumps({"dropout": 0.2, "save_seconds": 0, "precision": "auto"}),
        {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert python(SCRIPT, tmp_path / "unbroken", settings, env=on_cpu).returncode == 0
    for death in ("step:4", "save:15"):  # the first dies in STCGN's run, the second in PPTMCO's
        assert python(SCRIPT, tmp_path / "killed", settings, death, env=on_cpu).returncode == -signal.SIGKILL
    assert "Resuming at step" in python(SCRIPT, tmp_path / "killed", settings, env=on_cpu).stderr
    for kind in tiny.KINDS:
        assert_close(
            *(load_file(tmp_path / run / f"{kind}.safetensors") for run in ("killed", "unbroken")), atol=0, rtol=0
        )


def test_the_best_epoch_is_kept_and_a_stalled_run_stops(tmp_path, monkeypatch):
    scores, kept = iter([10, 30, 20, 25, 99]), []
    monkeypatch.setattr(Trainer, "validate", lambda *_: (1.0, next(scores)))
    trainer = Trainer(tiny.stcgn(), task := tiny.open_task(8), TrainingConfig(epochs=9, patience=2, schedule="plateau"))
    history = trainer.fit(task, tmp_path, lambda _, so_far: kept.append(len(so_far)))
    assert (kept, [row["rate"] / trainer.config.rate for row in history]) == ([1, 2], [1, 1, 1, 0.5])
    assert list((tmp_path / "logs").glob("events.out.tfevents.*"))


def test_a_loss_that_is_not_finite_stops_training_and_names_its_rows(tmp_path):
    task = tiny.open_task(8)
    bad = int(task.images[3])
    scenes = {bad: replace(task.scene(bad), features=task.scene(bad).features * np.nan)}
    trainer = Trainer(
        tiny.stcgn(), replace(task, scene=lambda image: scenes.get(image) or task.scene(image)), TrainingConfig()
    )
    before = copy.deepcopy(trainer.network.state_dict())
    with pytest.raises(DeixisError, match=r"not finite.*random, row 3"):
        trainer.fit(None, tmp_path, lambda *_: None)
    assert_close(trainer.network.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize("kind", tiny.KINDS)
def test_a_model_learns_what_it_is_shown(kind, tmp_path):
    build, make_task = tiny.KINDS[kind]
    trainer = Trainer(
        build(), task := make_task(16), TrainingConfig(epochs=60, rate=1e-2, pemrc=True, precision="fp32")
    )
    trainer.fit(None, tmp_path, lambda *_: None)
    assert trainer.validate(task)[1] == 100


def test_training_imports_without_spacy_pydantic_or_transformers():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['spacy', 'pydantic', 'transformers', 'msgspec', 'bs4']))"
    done = python("-c", f"{blocked}; import deixis.training.loop, benchmarks.training_speed")
    assert done.returncode == 0, done.stderr
